// Each deploy tool ships a new image to an autoscaled Fleet in mid-match, with `replicas` still in its manifest.
import t from 'tap';
import { startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { denied, fleetPath } from '../../support/cluster.js';
import { parseSteps, runSteps } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addNamespace('games');
await guard.install();

const manifest = (name, image, replicas = 0) => ({
  ...make.fleet('games', name),
  spec: { ...make.withImage(image).spec, replicas, scheduling: 'Packed', strategy: { type: 'Recreate' } },
});
const file = (...args) => plane.write(`${args[0]}/templates/fleet.json`, manifest(...args));
const live = (name) => api.get(fleetPath('games', name));
const stateOf = ({ spec }) => [spec.replicas, spec.template.spec.template.spec.containers[0].image];

async function playing(name) {
  await api.create(make.autoscaler('games', name));
  await agones.untilSettled('games', name);
  return agones.allocate('games', name);
}

const helm = (program, flags) => (name, image, replicas) => {
  plane.write(`${name}/Chart.yaml`, { apiVersion: 'v2', name, version: '1.0.0' });
  file(name, image, replicas);
  return `${program} upgrade --install ${name} ./${name} --namespace games ${flags}`;
};
const TOOLS = {
  apply: (...args) => `kubectl apply -f ${file(...args)}`,
  kustomize: (...args) => {
    file(...args);
    plane.write('kustomize/kustomization.yaml', { resources: ['templates/fleet.json'] });
    return 'kubectl apply -k kustomize';
  },
  replace: (name, image, replicas) =>
    `kubectl ${image === 'v1' ? 'create' : 'replace'} -f ${file(name, image, replicas)}`,
  helm3: helm('helm3', ''),
  helm4: helm('helm', '--force-conflicts'),
};

for (const [name, deploy] of Object.entries(TOOLS)) {
  t.test(name, async (t) => {
    await plane.must(deploy(name, 'v1', 1));
    const match = await playing(name);
    await runSteps(plane, parseSteps(await denied(plane, deploy(name, 'v2', 5))).slice(0, 1));

    for (const [image, replicas] of [
      ['v2', 5],
      ['v3', 0],
    ]) {
      t.match(await plane.sh(deploy(name, image, replicas)), {
        code: 0,
        stderr: /agones-guard kept replicas at 2/,
      });
      t.same(stateOf(await live(name)), [2, image]);
    }
    if (name.startsWith('helm')) {
      const [program, force] = name === 'helm3' ? ['helm3', ''] : ['helm', '--force-conflicts'];
      await plane.must(`${program} rollback ${name} 1 --namespace games ${force}`);
      t.same(stateOf(await live(name)), [2, 'v1']);

      // The upgrade lands, its hook is refused, and --atomic rolls back.
      const hook = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'Not Valid', annotations: { 'helm.sh/hook': 'post-upgrade' } },
      };
      plane.write(`${name}/templates/hook.json`, hook);
      t.match(await plane.sh(`${deploy(name, 'v4', 6)} --atomic`), {
        code: 1,
        stderr: /has been rolled back/,
      });
      t.same(stateOf(await live(name)), [2, 'v1']);
    }
    t.ok(make.isMatch(await api.get(match)));
  });
}

const apply = (name, image, query) =>
  api.send(
    'PATCH',
    `${fleetPath('games', name)}?force=true&${query}`,
    manifest(name, image),
    'application/apply-patch+yaml',
  );

t.test('an operator that repeats itself causes no new resourceVersion, and no Event', async (t) => {
  await api.delete('/api/v1/namespaces/games/events');
  await apply('apply', 'v4', 'fieldManager=operator');
  await agones.untilSettled('games', 'apply');
  agones.idle = true;
  await agones.catchUp();
  const before = await live('apply');
  for (let round = 0; round < 5; round++) await apply('apply', 'v4', 'fieldManager=operator');
  t.same(
    [stateOf(before), (await live('apply')).metadata.resourceVersion],
    [[2, 'v4'], before.metadata.resourceVersion],
  );
  agones.idle = false;
  t.same(await api.list('/api/v1/namespaces/games/events?fieldSelector=source=agones-guard'), []);
  await guard.logged({ decision: 'kept', object: 'Fleet/games/apply', reason: /"operator" wrote 0/ });
  t.ok((await guard.replicas[0].metric('agones_guard_decisions_total{rule="fleet",decision="kept"}')) >= 6);
});

t.test(
  "the forced dry runs of Argo CD's diff and Flux's drift detection are denied until it is kept",
  async (t) => {
    await agones.addFleet('games', 'synced', { buffer: {} });
    const dryRuns = () =>
      Promise.all(
        ['argocd-controller', 'helm-controller', 'kustomize-controller'].map((manager) =>
          apply('synced', 'v2', `fieldManager=${manager}&dryRun=All`),
        ),
      );
    t.same(
      (await dryRuns()).map(({ status }) => status),
      [403, 403, 403],
    );
    await plane.must('kubectl annotate fleet synced --namespace games agones-guard/keep-replicas=true');
    for (const { body } of await dryRuns()) t.same(stateOf(body), [2, 'v2']);
  },
);

t.test('kubectl scale is still denied', () =>
  denied(plane, 'kubectl scale fleet apply --namespace games --replicas=5'),
);

t.test(
  'in warn and dry-run modes nothing is changed, and the report says what enforcing would do',
  async (t) => {
    for (const mode of ['warn', 'dry-run']) {
      await guard.restart({ args: [`--mode=${mode}`] });
      t.same(stateOf((await apply('apply', 'v5', 'fieldManager=operator&dryRun=All')).body), [0, 'v5']);
    }
    const report = () =>
      plane.sh('agones-guard report', { input: guard.lines.map((line) => JSON.stringify(line)).join('\n') });
    await guard.logged({ reason: /^in enforce mode/ });
    t.match(await report(), { code: 0, stdout: /^No denial so far/ });

    await agones.addFleet('games', 'plain', { buffer: {} });
    await apply('plain', 'v2', 'fieldManager=operator&dryRun=All');
    await guard.logged({ decision: 'would-deny' });
    const { code, stdout } = await report();
    t.equal(code, 1);
    await runSteps(plane, [{ text: stdout, commands: stepsIn(stdout) }]);
    await guard.restart();
    t.match(await apply('plain', 'v2', 'fieldManager=operator'), { status: 200 });
  },
);

t.test('the value that the report gives lets a backend end its match, and nobody else', async (t) => {
  const match = await agones.allocate('games', 'plain');
  await plane.must(
    'kubectl create rolebinding ci -n games --clusterrole=cluster-admin --group=system:serviceaccounts:ci',
  );
  const end = (account) =>
    `kubectl delete gameserver ${match.split('/').at(-1)} -n games --dry-run=server --as=system:serviceaccount:ci:${account}`;
  await denied(plane, end('matchmaker'));
  const input = JSON.stringify(await guard.logged({ rule: 'match', decision: 'deny' }));
  const [, users] = /exemptUsers: (.*)/.exec((await plane.sh('agones-guard report', { input })).stdout);
  t.same(JSON.parse(users), ['system:serviceaccount:ci:matchmaker']);

  await guard.restart({ args: JSON.parse(users).map((user) => `--exempt-user=${user}`) });
  await plane.must(end('matchmaker'));
  await denied(plane, end('deploy'));
});
