// An install of each earlier release, made from git's history, is upgraded to this checkout.
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { CHART, CONFIGURATION, DEPLOYMENT, MUTATIONS, SECRET } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import { isMatch } from '../../sandbox/objects.js';
import { eventually, must, ROOT, run, scratchFolder } from '../../sandbox/processes.js';
import { hookAccount } from '../../support/offline/fake-cluster.js';

const RELEASES = ['012a2c1', 'b542688'];
const skip =
  (await run('git', ['rev-list', '--no-walk', ...RELEASES, '--'], { cwd: ROOT })).code !== 0 &&
  `this checkout's history lacks ${RELEASES.join(' or ')}`;

async function buildRelease(commit) {
  const folder = scratchFolder();
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(folder, 'node_modules'));
  const extract = `git archive ${commit} src manifests package.json tsconfig.json | tar -x -C "$0"`;
  await must('bash', ['-o', 'pipefail', '-c', extract, folder], { cwd: ROOT });
  await must(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { cwd: folder });
  return {
    commit,
    chart: path.join(folder, 'manifests', 'chart'),
    command: [process.execPath, path.join(folder, 'dist', 'cli.js')],
  };
}

t.test('from earlier releases', { skip }, async (t) => {
  const [{ plane, api, agones, guard }, first, second] = await Promise.all([
    startSandbox(t),
    ...RELEASES.map(buildRelease),
  ]);
  await agones.install();
  await agones.addNodes(1);
  await agones.addFleet('games', 'arena', { buffer: {} });
  await agones.allocate('games', 'arena');
  const match = (await api.list('/apis/agones.dev/v1/namespaces/games/gameservers')).find(isMatch).metadata
    .name;

  const DENIED = [
    'delete namespace games',
    'scale fleet arena --namespace games --replicas=7',
    // A count that was kept would let this one through.
    `patch fleet arena --namespace games --type=merge -p '{"spec":{"replicas":7}}'`,
  ];
  const ALLOWED = [
    'delete fleet arena --namespace games',
    'delete crd fleets.agones.dev',
    `create -f ${plane.write('hook.json', hookAccount('agones-system'))}`,
  ];
  // What the rules of this release would deny.
  const NEWLY_JUDGED = [
    `delete pod ${match} --namespace games`,
    'delete node node-1',
    'delete serviceaccount agones-sdk --namespace games',
  ];
  async function judgesAsBefore(t) {
    const send = (request) => plane.sh(`kubectl ${request} --dry-run=server`);
    for (const request of DENIED) t.match(await send(request), { code: 1, stderr: /denied the request/ });
    for (const request of [...ALLOWED, ...NEWLY_JUDGED]) t.match(await send(request), { code: 0 });
  }
  async function stored() {
    const { securityContext, containers } = (await api.get(DEPLOYMENT)).spec.template.spec;
    return [await api.get(SECRET), securityContext, containers[0].securityContext, containers[0].resources];
  }

  for (const [{ commit, ...release }, helm, flags] of [
    [first, 'helm3', '--reuse-values'],
    // The conflicts are with the sandbox's own route to the guard.
    [first, 'helm', '--reuse-values --force-conflicts'],
    [second, 'helm', '--reuse-values --force-conflicts'],
  ]) {
    t.test(`from ${commit}: ${helm} upgrade ${flags}`, async (t) => {
      await guard.install({ helm, ...release });
      await judgesAsBefore(t);
      const before = await stored();
      t.match(before, [
        { data: { 'tls.key': /./ } },
        { runAsNonRoot: true },
        { readOnlyRootFilesystem: true },
      ]);

      t.comment('the new program, under the old chart');
      await guard.restart();
      await judgesAsBefore(t);

      await plane.must(`${helm} upgrade agones-guard '${CHART}' --namespace agones-guard ${flags}`);
      await guard.connect();
      await guard.restart();
      for (const path of [CONFIGURATION, MUTATIONS])
        await eventually('the new webhooks have their caBundle', async () =>
          (await api.get(path)).webhooks.every(({ clientConfig }) => clientConfig.caBundle),
        );
      for (const request of [ALLOWED[0], ...NEWLY_JUDGED])
        await eventually('the new rules warn', async () =>
          /would deny/.test((await plane.sh(`kubectl ${request} --dry-run=server`)).stderr),
        );
      const canDelete =
        'kubectl auth can-i delete gameservers --as=system:serviceaccount:agones-guard:agones-guard';
      t.match(await plane.sh(canDelete), { stdout: /^no/ });
      await judgesAsBefore(t);
      t.strictSame(await stored(), before);

      await guard.stopReplicas();
      await plane.must(`${helm} uninstall agones-guard --namespace agones-guard`);
      await api.delete(SECRET);
    });
  }
});
