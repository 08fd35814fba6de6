// An install of the first release, made from git's history, is upgraded to this checkout.
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { CHART, DEPLOYMENT, MUTATIONS, SECRET } from '../sandbox/guard.js';
import { startSandbox } from '../sandbox/index.js';
import { eventually, must, ROOT, run, scratchFolder } from '../sandbox/processes.js';
import { hookAccount } from '../support/fake-cluster.js';

const RELEASE = '012a2c1';
const skip =
  (await run('git', ['cat-file', '-e', RELEASE], { cwd: ROOT })).code !== 0 &&
  `this checkout's history lacks ${RELEASE}`;

async function buildRelease() {
  const folder = scratchFolder();
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(folder, 'node_modules'));
  const extract = `git archive ${RELEASE} src manifests package.json tsconfig.json | tar -x -C "$0"`;
  await must('bash', ['-o', 'pipefail', '-c', extract, folder], { cwd: ROOT });
  await must(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { cwd: folder });
  return {
    chart: path.join(folder, 'manifests', 'chart'),
    command: [process.execPath, path.join(folder, 'dist', 'cli.js')],
  };
}

t.test(`from ${RELEASE}`, { skip }, async (t) => {
  const [release, { plane, api, agones, guard }] = await Promise.all([buildRelease(), startSandbox(t)]);
  await agones.install();
  await agones.addFleet('games', 'arena', { buffer: {} });
  await agones.allocate('games', 'arena');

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
  async function judgesAsBefore(t) {
    const send = (request) => plane.sh(`kubectl ${request} --dry-run=server`);
    for (const request of DENIED) t.match(await send(request), { code: 1, stderr: /denied the request/ });
    for (const request of ALLOWED) t.match(await send(request), { code: 0 });
  }
  async function stored() {
    const { securityContext, containers } = (await api.get(DEPLOYMENT)).spec.template.spec;
    return [await api.get(SECRET), securityContext, containers[0].securityContext, containers[0].resources];
  }

  for (const [helm, flags] of [
    ['helm3', '--reuse-values'],
    // The conflicts are with the sandbox's own route to the guard.
    ['helm', '--reuse-values --force-conflicts'],
  ]) {
    t.test(`${helm} upgrade ${flags}`, async (t) => {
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
      await eventually(
        'the new webhook has its caBundle',
        async () => (await api.get(MUTATIONS)).webhooks[0].clientConfig.caBundle,
      );
      await eventually('the new rules warn', async () =>
        /would deny/.test(
          (await plane.sh('kubectl delete fleet arena --namespace games --dry-run=server')).stderr,
        ),
      );
      await judgesAsBefore(t);
      t.strictSame(await stored(), before);

      await guard.stopReplicas();
      await plane.must(`${helm} uninstall agones-guard --namespace agones-guard`);
      await api.delete(SECRET);
    });
  }
});
