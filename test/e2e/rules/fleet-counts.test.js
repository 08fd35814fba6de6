// Someone who wants a certain count gets it, loses no setting, and can give the Fleet back to its autoscaler.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { FaultProxy } from '../../sandbox/fault-proxy.js';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { listenOnLoopback } from '../../sandbox/ports.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose, fleetPath } from '../../support/cluster.js';
import { parseSteps, runSteps } from '../../support/follow.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install();

const SYNC = { type: 'FixedInterval', fixedInterval: { seconds: 1 } };
const scale = (name, count) => `kubectl scale fleet ${name} --namespace games --replicas=${count}`;
const scaler = (name) => api.get(pathOf(make.autoscaler('games', name)));
const boundsOf = async (name) => (await scaler(name)).spec.policy.buffer;
const stepsFor = async (name, count) => parseSteps(await denied(plane, scale(name, count)));

async function autoscaled(name, policy, replicas = 0) {
  await agones.addFleet('games', name, { replicas });
  await api.create({ ...make.autoscaler('games', name), spec: { fleetName: name, policy, sync: SYNC } });
  await agones.untilSettled('games', name);
}

async function runUntil(step, name, count) {
  await runSteps(plane, [step]);
  await eventually(`${name} has ${count} servers`, async () => {
    const { spec, status } = await api.get(fleetPath('games', name));
    return spec.replicas === count && status.replicas === count;
  });
}

t.test('fleet-full: the raise gives players a server, and can be undone', async (t) => {
  const buffer = { type: 'Buffer', buffer: { bufferSize: 1, minReplicas: 1, maxReplicas: 1 } };
  for (const [name, policy] of [
    ['full', buffer],
    ['full-chain', { type: 'Chain', chain: [{ id: 'usual', ...buffer }] }],
  ]) {
    await autoscaled(name, policy, 1);
    const match = await agones.allocate('games', name);
    const { steps } = await clears(t, plane, 'fleet-full', { upTo: 1, players: false });
    await eventually(
      'one is Ready',
      async () => (await api.get(fleetPath('games', name))).status.readyReplicas > 0,
    );
    await runSteps(plane, [steps[1]]);
    t.has((await scaler(name)).spec.policy, policy);
    t.ok(make.isMatch(await api.get(match)));
    await agones.endMatch(match);
  }
});

t.test('autoscalers-overlap keeps the first autoscaler', async (t) => {
  await api.create(make.autoscaler('games', 'full', {}, 'second'));
  t.match((await clears(t, plane, 'autoscalers-overlap')).cause, 'full-scaler and second');
  t.ok(await scaler('full'));
});

t.test('autoscaler-failing names an autoscaler with no Fleet, unless it goes a moment later', async (t) => {
  for (const name of ['renamed', 'leaving']) await api.create(make.autoscaler('games', name));
  const proxy = await FaultProxy.start(plane);
  t.teardown(() => proxy.stop());
  proxy.requests = [];
  const kubeconfig = plane.writeKubeconfig('seen', { token: plane.token }, proxy.url);
  const report = diagnose(plane, `--kubeconfig ${kubeconfig}`);
  await eventually('doctor has read them', () =>
    proxy.requests.some((line) => line.includes('/fleetautoscalers')),
  );
  await sleep(300);
  await api.delete(pathOf(make.autoscaler('games', 'leaving')));
  const named = (await report).findings.filter(({ id }) => id === 'autoscaler-failing');
  t.same(
    named.map(({ object }) => object),
    ['FleetAutoscaler/games/renamed-scaler'],
  );

  t.match((await clears(t, plane, 'autoscaler-failing')).cause, 'names Fleet renamed, which does not exist');
});

t.test('a higher count raises the floor, and the first bounds are remembered', async (t) => {
  const first = { bufferSize: 2, minReplicas: 3, maxReplicas: 20 };
  await autoscaled('raised', { type: 'Buffer', buffer: first });
  await runUntil((await stepsFor('raised', 6))[0], 'raised', 6);
  t.same(await boundsOf('raised'), { ...first, minReplicas: 6 });

  const [raise, restore] = await stepsFor('raised', 9);
  await runUntil(raise, 'raised', 9);
  await runUntil(restore, 'raised', 3);
  t.same([await boundsOf('raised'), (await scaler('raised')).metadata.annotations], [first, undefined]);
});

t.test('a lower count says that it caps the Fleet', async (t) => {
  const first = { bufferSize: 3, maxReplicas: 6 };
  await autoscaled('capped', { type: 'Buffer', buffer: first });
  const before = await boundsOf('capped');
  const [cap, restore] = await stepsFor('capped', 1);
  t.match(cap.text, 'This caps the Fleet at 1 replica');
  await runUntil(cap, 'capped', 1);
  await runUntil(restore, 'capped', 3);
  t.same(await boundsOf('capped'), before);
});

t.test('an autoscaler that is deployed from elsewhere says where to change it', async (t) => {
  await agones.addFleet('games', 'charted');
  plane.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'chart', version: '1.0.0' });
  plane.write('chart/templates/scaler.yaml', make.autoscaler('games', 'charted'));
  await plane.must('helm install scalers ./chart --namespace games');
  await agones.untilSettled('games', 'charted');
  const [raise, restore] = await stepsFor('charted', 3);
  t.match(
    raise.text,
    /kubectl patch .*\s+The next deploy undoes this patch.* so change minReplicas in spec.policy.buffer in Helm release scalers/,
  );

  await runUntil(raise, 'charted', 3);
  t.match(await plane.sh('helm upgrade scalers ./chart --namespace games'), { code: 1, stderr: /conflict/ });
  await runUntil(restore, 'charted', 2);
  await plane.must('helm upgrade scalers ./chart --namespace games');
});

t.test('0, for maintenance, pauses the autoscaler and spares the match', async (t) => {
  await autoscaled('rested', make.autoscaler().spec.policy);
  const before = (await scaler('rested')).spec;
  const match = await agones.allocate('games', 'rested');
  const [pause, resume] = await stepsFor('rested', 0);
  await runSteps(plane, [pause]);
  await agones.endMatch(match);
  await eventually(
    'it is empty',
    async () => (await api.get(fleetPath('games', 'rested'))).status.replicas === 0,
  );
  await runUntil(resume, 'rested', 2);
  t.same((await scaler('rested')).spec, before);
});

t.test('a Chain names its entry in force, and is paused for any count', async (t) => {
  await autoscaled('chained', {
    type: 'Chain',
    chain: [{ id: 'weekday', ...make.autoscaler().spec.policy }],
  });
  const [pause, resume, lasting] = await stepsFor('chained', 4);
  t.match(lasting.text, 'the entry "weekday" of spec.policy.chain');
  await runUntil(pause, 'chained', 4);
  await runUntil(resume, 'chained', 2);
});

t.test('a Fleet at 0 under a Webhook policy that never scales it', async (t) => {
  const server = createServer((_, response) =>
    response.setHeader('content-type', 'application/json').end('{"response":{"scale":false}}'),
  );
  t.teardown(() => server.close().closeAllConnections());
  await autoscaled('asleep', {
    type: 'Webhook',
    webhook: { url: `http://127.0.0.1:${await listenOnLoopback(server)}` },
  });
  const desired = async () => {
    await agones.untilSettled('games', 'asleep');
    return (await scaler('asleep')).status.desiredReplicas;
  };
  await runSteps(plane, await stepsFor('asleep', 3));
  t.equal(await desired(), 3);

  const [pause, resume] = await stepsFor('asleep', 0);
  await runUntil(pause, 'asleep', 0);
  await runUntil(resume, 'asleep', 3);
  t.equal(await desired(), 3, 'and maintenance does not leave it there');
});

t.test('with no controller available, nothing would undo the write', async (t) => {
  await agones.kill('agones-controller');
  t.match((await scaler('raised')).status, { ableToScale: true });
  t.match(await plane.sh(scale('raised', 5)), {
    code: 0,
    stderr: /^Warning: no Agones controller is available/,
  });
});
