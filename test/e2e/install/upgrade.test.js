// An install of the last release, made from git's history, is upgraded to this checkout as the changelog says.
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { CHART, CONFIGURATION, DEPLOYMENT, MUTATIONS, SECRET } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import { pathOf } from '../../sandbox/http.js';
import { isMatch } from '../../sandbox/objects.js';
import { eventually, must, ROOT, run, scratchFolder } from '../../sandbox/processes.js';

const RELEASE = 'edd8c61';
const skip =
  (await run('git', ['rev-list', '--no-walk', RELEASE, '--'], { cwd: ROOT })).code !== 0 &&
  `this checkout's history lacks ${RELEASE}`;

async function buildRelease(commit) {
  const folder = scratchFolder();
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(folder, 'node_modules'));
  const extract = `git archive ${commit} src manifests package.json tsconfig.json | tar -x -C "$0"`;
  await must('bash', ['-o', 'pipefail', '-c', extract, folder], { cwd: ROOT });
  await must(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { cwd: folder });
  return {
    chart: path.join(folder, 'manifests', 'chart'),
    command: [process.execPath, path.join(folder, 'dist', 'cli.js')],
  };
}

t.test('from 0.4, during a match on a deleted Fleet', { skip }, async (t) => {
  const [{ plane, api, agones, guard }, release] = await Promise.all([
    startSandbox(t),
    buildRelease(RELEASE),
  ]);
  await agones.install();
  await agones.addFleet('games', 'arena', { buffer: {} });
  const match = await agones.allocate('games', 'arena');
  await guard.install({
    helm: 'helm',
    values: { exemptUsers: ['system:serviceaccount:backend:*'] },
    ...release,
  });
  await agones.addFleet('games', 'retired');
  const lastMatch = await agones.allocate('games', 'retired');
  const [owner] = (await api.get(lastMatch)).metadata.ownerReferences;
  const releasedSet = pathOf({ ...owner, metadata: { name: owner.name, namespace: 'games' } });
  await plane.must('kubectl delete fleet retired --namespace games');
  await guard.logged({ code: 'released' });

  const tryOut = (request) => plane.sh(`kubectl ${request} --dry-run=server`);
  const asBackend = (namespace) =>
    `delete gameserver ${match.split('/').at(-1)} --namespace games --as=system:serviceaccount:${namespace}:rooms --as-group=system:masters`;
  async function stored() {
    const { securityContext, affinity, containers } = (await api.get(DEPLOYMENT)).spec.template.spec;
    return [
      await api.get(SECRET),
      securityContext,
      affinity,
      containers[0].securityContext,
      containers[0].resources,
    ];
  }
  const before = await stored();
  t.match(before, [{ data: { 'tls.key': /./ } }, { runAsNonRoot: true }]);

  // The conflicts are with the sandbox's own route to the guard.
  const upgrade = `helm upgrade agones-guard '${CHART}' --namespace agones-guard --force-conflicts`;
  await plane.must(`${upgrade} --reuse-values`);
  await guard.connect();
  await guard.restart();
  for (const path of [CONFIGURATION, MUTATIONS])
    await eventually('the new webhooks have their caBundle', async () =>
      (await api.get(path)).webhooks.every(({ clientConfig }) => clientConfig.caBundle),
    );
  t.strictSame(await stored(), before);
  for (const request of [
    asBackend('unlisted'),
    'delete namespace games',
    'scale fleet arena --namespace games --replicas=7',
  ])
    await eventually(`it denies: ${request}`, async () =>
      /denied the request/.test((await tryOut(request)).stderr),
    );
  t.equal((await tryOut(asBackend('backend'))).code, 0);

  t.ok(isMatch(await api.get(lastMatch)));
  await agones.endMatch(lastMatch);
  await eventually('the set that 0.4 released has gone', async () => !(await api.get(releasedSet)));

  await plane.must('kubectl delete fleet arena --namespace games');
  await guard.logged({ code: 'released' });
  await eventually(
    'only the match is left',
    async () => (await api.list(match.replace(/\/[^/]+$/, ''))).length === 1,
  );
  t.ok(isMatch(await api.get(match)));
});
