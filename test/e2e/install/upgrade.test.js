// An install of the last release, made from git's history, is upgraded to this checkout as the changelog says.
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import t from 'tap';
import { CHART, CONFIGURATION, DEPLOYMENT, MUTATIONS, SECRET } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import { isMatch } from '../../sandbox/objects.js';
import { eventually, must, ROOT, run, scratchFolder } from '../../sandbox/processes.js';

const RELEASE = '0ca938e';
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

t.test('from 0.3 with allRules, during a match', { skip }, async (t) => {
  const [{ plane, api, agones, guard }, release] = await Promise.all([
    startSandbox(t),
    buildRelease(RELEASE),
  ]);
  await agones.install();
  await agones.addFleet('games', 'arena', { buffer: {} });
  const match = await agones.allocate('games', 'arena');
  await guard.install({ helm: 'helm', values: { allRules: true, logLevel: 'info' }, ...release });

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
  t.match(await tryOut('delete fleet arena --namespace games'), { code: 1, stderr: /denied the request/ });
  t.equal((await tryOut(asBackend('unlisted'))).code, 0);

  // The conflicts are with the sandbox's own route to the guard.
  const upgrade = `helm upgrade agones-guard '${CHART}' --namespace agones-guard --force-conflicts`;
  const { resourceVersion } = (await api.get(CONFIGURATION)).metadata;
  for (const flags of ['--reuse-values', ''])
    t.match(await plane.sh(`${upgrade} ${flags}`), { code: 1, stderr: /allRules/ }, `with "${flags}"`);
  t.equal((await api.get(CONFIGURATION)).metadata.resourceVersion, resourceVersion, 'nothing has changed');

  const values = load(
    await plane.must('helm get values agones-guard --namespace agones-guard --output yaml'),
  );
  delete values.allRules;
  values.exemptUsers = ['system:serviceaccount:backend:*'];
  await plane.must(`${upgrade} --values ${plane.write('saved.json', values)}`);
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

  await plane.must('kubectl delete fleet arena --namespace games');
  await guard.logged({ code: 'released' });
  await eventually(
    'only the match is left',
    async () => (await api.list(match.replace(/\/[^/]+$/, ''))).length === 1,
  );
  t.ok(isMatch(await api.get(match)));
});
