// The drain ends no match, whatever the games are doing, and however late it is pasted.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, exists, fleetPath } from '../../support/cluster.js';
import { follow, runSteps } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install();

const deny = (namespace) => denied(plane, `kubectl delete namespace ${namespace}`);
const plan = async (namespace) => (await plane.sh(`agones-guard plan ${namespace}`)).stdout;
const games = (namespace, plural) => api.list(`/apis/agones.dev/v1/namespaces/${namespace}/${plural}`);
const roll = (namespace, image) => api.patch(fleetPath(namespace, 'arena'), make.withImage(image));

/** The namespace controller takes five seconds to start, which is not what is under test. */
async function finishes(t, namespace, denial) {
  await follow(plane, denial.replace(/(delete namespace .*) --timeout=\w+/, '$1 --wait=false'));
  t.same(await games(namespace, 'gameservers'), []);
  t.notOk(
    (await exists(api, namespace)) &&
      !(await api.get(`/api/v1/namespaces/${namespace}`)).metadata.deletionTimestamp,
  );
}

t.test('the helper fails a step that ends a match without saying so', async (t) => {
  await agones.addFleet('careless', 'arena');
  const commands = [
    'kubectl annotate namespace careless agones-guard/allow-deletion=true',
    'kubectl delete gameservers --all --namespace careless',
  ];
  await t.rejects(runSteps(plane, [{ text: 'Tidy up:', commands }]), /ended a match without saying so/);
});

t.test('a match that starts after the denial', async (t) => {
  await agones.addFleet('late', 'arena', { buffer: {} });
  const denial = await deny('late');
  await agones.allocate('late', 'arena');
  await finishes(t, 'late', denial);
});

t.test('a Reserved server is a match', async (t) => {
  await agones.addFleet('reserved', 'arena', { replicas: 1 });
  await agones.allocate('reserved', 'arena', 'Reserved');
  const denial = await deny('reserved');
  t.match(denial, 'would end 1 match in progress');
  await finishes(t, 'reserved', denial);
});

/** A locked Fleet cannot be deleted, so its steps are those that scale it to 0. */
const lock = (namespace) =>
  plane.must(`kubectl annotate fleet arena --namespace ${namespace} agones-guard/allow-deletion=false`);

for (const verb of ['delete', 'scale']) {
  t.test(`a rolling update, by ${verb}`, async (t) => {
    const namespace = `rolling-${verb}`;
    await agones.addFleet(namespace, 'arena', { replicas: 8 });
    await agones.allocate(namespace, 'arena');
    if (verb === 'scale') await lock(namespace);
    const steps = await plan(namespace);
    t.match(steps, `kubectl ${verb} fleets`);
    await roll(namespace, 'broken');
    await eventually('it has begun', async () => (await games(namespace, 'gameserversets')).length === 2);
    await finishes(t, namespace, steps);
  });
}

t.test('a rollout that has stalled with nothing Ready', async (t) => {
  await agones.addFleet('stalled', 'arena', { replicas: 0 });
  await api.patch(fleetPath('stalled', 'arena'), {
    spec: { ...make.withImage('broken-1').spec, replicas: 8 },
  });
  await eventually(
    'it has servers',
    async () => (await api.get(fleetPath('stalled', 'arena'))).status.replicas === 8,
  );
  await roll('stalled', 'broken-2');
  await eventually('it has two sets', async () => (await games('stalled', 'gameserversets')).length === 2);
  await lock('stalled');
  await finishes(t, 'stalled', (await plan('stalled')).replaceAll('--timeout=30m', '--timeout=200s'));
});

t.test('servers outside any Fleet, with a match past the first page', async (t) => {
  await agones.addNamespace('loose');
  for (let index = 10; index < 31; index++)
    await agones.addServer('loose', `idle-${index}`, index % 2 ? 'Ready' : 'Error');
  await agones.addServer('loose', 'zzz', 'Allocated');
  t.match(await deny('loose'), /^ +agones-guard plan loose$/m);
  const steps = await plan('loose');
  t.match(steps, 'once nothing creates more');
  const [, shutDown, wait] = stepsIn(steps);

  const racing = pathOf(make.gameServer('loose', 'idle-11'));
  await api.patch(racing, { status: { state: 'Allocated' } });
  t.match(await plane.sh(shutDown), { code: 1, stdout: /idle-29 patched/ });
  t.ok(make.isMatch(await api.get(racing)), 'an allocation since the steps were printed wins');
  t.match(await plane.sh(wait.replace('--timeout=30m', '--timeout=2s')), { code: 1, stderr: /timed out/ });
  await finishes(t, 'loose', steps.replace(shutDown, ''));
});
