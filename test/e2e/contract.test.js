// What the guard's steps assume of Agones. With AGONES_BIN, the same test runs against the real programs.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { GAME_SERVER_CRD } from '../sandbox/agones/agones-manifests.js';
import { pathOf } from '../sandbox/http.js';
import { startSandbox } from '../sandbox/index.js';
import * as make from '../sandbox/objects.js';
import { listenOnLoopback, reservePort } from '../sandbox/ports.js';
import { eventually } from '../sandbox/processes.js';
import { fleetPath } from '../support/cluster.js';

const { plane, api, agones } = await startSandbox(t);
await agones.install({ helm: 'helm' });

const of = (fleet, plural = 'gameservers', namespace = 'games') =>
  api.list(`/apis/agones.dev/v1/namespaces/${namespace}/${plural}?labelSelector=agones.dev/fleet=${fleet}`);
const statesOf = async (...args) => (await of(...args)).map(({ status }) => status.state).sort();
const untilStates = (fleet, states, namespace = undefined) =>
  eventually(`the servers of ${fleet} are: ${states}`, async () => {
    return (await statesOf(fleet, undefined, namespace)).join() === states;
  });
const change = (name, patch) => api.patch(fleetPath('games', name), patch);
const live = (name) => api.get(fleetPath('games', name));
const imagesOf = async (fleet) =>
  (await of(fleet, 'gameserversets'))
    .map(({ spec }) => `${spec.template.spec.template.spec.containers[0].image} ${spec.replicas}`)
    .sort();
/** Long enough for either controller to act, where the point is that it does not. */
const leaveAlone = () => Promise.all([sleep(2500), agones.catchUp(3)]);

t.test('a Fleet owns GameServerSets that own GameServers, so its deletion ends its matches', async (t) => {
  await agones.addFleet('games', 'owner');
  await agones.allocate('games', 'owner');
  const [[set], [server]] = await Promise.all([of('owner', 'gameserversets'), of('owner')]);
  t.match(set.metadata.ownerReferences, [{ kind: 'Fleet', name: 'owner', controller: true }]);
  t.match(server.metadata, {
    ownerReferences: [{ kind: 'GameServerSet', name: set.metadata.name }],
    labels: { 'agones.dev/gameserverset': set.metadata.name },
    finalizers: [make.FINALIZER],
  });
  await api.delete(fleetPath('games', 'owner'));
  await untilStates('owner', '');
});

t.test('a set that has lost its owner drains at 0, beside a new Fleet of the same name', async (t) => {
  await agones.addFleet('games', 'released', { replicas: 3 });
  const match = await agones.allocate('games', 'released');
  const [set] = await of('released', 'gameserversets');
  await plane.must('kubectl delete fleet released --namespace games --cascade=orphan');
  const labels = { 'agones-guard/draining': 'true' };
  await api.patch(pathOf(set), { metadata: { ownerReferences: null, labels }, spec: { replicas: 0 } });
  await untilStates('released', 'Allocated');
  await agones.addFleet('games', 'released');
  await untilStates('released', 'Allocated,Ready,Ready');
  t.has((await api.get(pathOf(set))).status, { replicas: 1, allocatedReplicas: 1 });
  t.equal((await live('released')).status.allocatedReplicas, 0, 'the new Fleet does not count it');

  await api.patch(match, { status: { state: 'Ready' } });
  await untilStates('released', 'Ready,Ready');
  await eventually(
    'it says that it is empty',
    async () => (await api.get(pathOf(set))).status.replicas === 0,
  );
  await leaveAlone();
  t.equal((await api.get(pathOf(set))).metadata.ownerReferences, undefined, 'nothing adopts or deletes it');
});

t.test('scaling down spares Allocated and Reserved servers, and status.replicas counts them', async (t) => {
  await agones.addFleet('games', 'spared', { replicas: 4 });
  const matches = [
    await agones.allocate('games', 'spared'),
    await agones.allocate('games', 'spared', 'Reserved'),
  ];
  await change('spared', { spec: { replicas: 0 } });
  await untilStates('spared', 'Allocated,Reserved');
  await eventually('the status agrees', async () => (await live('spared')).status.replicas === 2);
  t.match((await live('spared')).status, { allocatedReplicas: 1, reservedReplicas: 1 });
  for (const match of matches) await agones.endMatch(match);
  await untilStates('spared', '');
});

t.test("a Fleet's status lags", async (t) => {
  await agones.addFleet('games', 'lagging', { replicas: 5 });
  const behind = [];
  for (const server of await of('lagging')) {
    await api.patch(pathOf(server), { status: { state: 'Allocated' } });
    behind.push((await live('lagging')).status.allocatedReplicas <= behind.length);
  }
  t.ok(behind.includes(true));
});

t.test('a template change rolls, around a match', async (t) => {
  await agones.addFleet('games', 'rolled', { replicas: 3 });
  const match = await agones.allocate('games', 'rolled');
  await change('rolled', make.withImage('next'));
  await eventually('it has rolled', async () => (await imagesOf('rolled')).join() === 'game 0,next 2');
  t.ok(make.isMatch(await api.get(match)));
  await agones.endMatch(match);
  await eventually('the old set is gone', async () => (await imagesOf('rolled')).join() === 'next 3');
});

t.test('an old set that has only matches goes to 0, and allocationOverflow then marks them', async (t) => {
  const fleet = make.fleet('games', 'marked', 1);
  await api.create({
    ...fleet,
    spec: { ...fleet.spec, allocationOverflow: { labels: { accepting: 'false' } } },
  });
  const match = await agones.allocate('games', 'marked');
  await change('marked', make.withImage('next'));
  await eventually('it is marked', async () => (await api.get(match)).metadata.labels.accepting === 'false');
  t.same(await imagesOf('marked'), ['game 0', 'next 0']);
});

t.test('in a rollout with nothing Ready, only scaling the old GameServerSet empties it', async (t) => {
  await api.create(make.fleet('games', 'stalled', 0));
  await change('stalled', { spec: { ...make.withImage('broken-1').spec, replicas: 8 } });
  await eventually('it has servers', async () => (await live('stalled')).status.replicas === 8);
  await change('stalled', make.withImage('broken-2'));
  await eventually('there are two sets', async () => (await imagesOf('stalled')).length === 2);
  await change('stalled', { spec: { replicas: 0 } });
  await eventually('the new set is empty', async () => (await imagesOf('stalled')).includes('broken-2 0'));
  await leaveAlone();
  t.match(await imagesOf('stalled'), [/^broken-1 [1-8]$/, 'broken-2 0']);

  await plane.must('kubectl scale gameserversets -n games -l agones.dev/fleet=stalled --replicas=0');
  await untilStates('stalled', '');
});

t.test('without the SDK account, every server goes to Error', async (t) => {
  await api.create(make.namespace('bare'));
  await api.create(make.fleet('bare', 'arena', 1));
  await t.resolves(untilStates('arena', 'Error', 'bare'));
});

const scalerPath = (fleet) => pathOf(make.autoscaler('games', fleet));
async function autoscale(fleet, policy) {
  const sync = { type: 'FixedInterval', fixedInterval: { seconds: 1 } };
  await api.create({ ...make.autoscaler('games', fleet), spec: { fleetName: fleet, policy, sync } });
  await agones.untilSettled('games', fleet);
}

t.test('an autoscaler names the Chain entry in force, and pauses while it names no Fleet', async (t) => {
  await agones.addFleet('games', 'paused', { replicas: 1 });
  await autoscale('paused', { type: 'Chain', chain: [{ id: 'usual', ...make.autoscaler().spec.policy }] });
  t.match((await api.get(scalerPath('paused'))).status, { lastAppliedPolicy: 'Chain:usual:Buffer' });

  await api.patch(scalerPath('paused'), { spec: { fleetName: 'paused.paused' } });
  await eventually('it cannot scale', async () => !(await api.get(scalerPath('paused'))).status.ableToScale);
  await change('paused', { spec: { replicas: 0 } });
  await untilStates('paused', '');
  await api.patch(scalerPath('paused'), { spec: { fleetName: 'paused' } });
  await untilStates('paused', 'Ready,Ready');
});

t.test('a Webhook policy that answers scale: false keeps the count in the status, even at 0', async (t) => {
  const server = createServer((_, response) =>
    response.setHeader('content-type', 'application/json').end('{"response":{"scale":false}}'),
  );
  t.teardown(() => server.close().closeAllConnections());
  await agones.addFleet('games', 'asked', { replicas: 0 });
  await autoscale('asked', {
    type: 'Webhook',
    webhook: { url: `http://127.0.0.1:${await listenOnLoopback(server)}` },
  });
  await leaveAlone();
  t.match(await live('asked'), { spec: { replicas: 0 } });
});

t.test('a policy that fails, and a Schedule outside its window, each leave an Event', async (t) => {
  const failing = { type: 'Webhook', webhook: { url: `http://127.0.0.1:${await reservePort()}` } };
  for (const [name, policy] of Object.entries({ failing, closed: make.schedule(1, 2) })) {
    await agones.addFleet('games', name, { replicas: 0 });
    await api.create({ ...make.autoscaler('games', name), spec: { fleetName: name, policy } });
    const selector = `involvedObject.name=${name}-scaler,reason=FleetAutoscaler,type=Warning`;
    const { message } = await eventually(
      'there is an Event',
      async () => (await api.list(`/api/v1/events?fieldSelector=${selector}`))[0],
    );
    t.equal(message.includes('inactive schedule'), name === 'closed');
    t.notOk((await api.get(scalerPath(name))).status?.ableToScale);
  }
});

t.test(
  'an autoscaler whose Schedule has ended can be neither made nor changed, also in a Chain',
  async (t) => {
    const inChain = (policy) => ({ type: 'Chain', chain: [{ id: 'event', ...policy }] });
    const scaler = (name, policy) => ({
      ...make.autoscaler('games', name),
      spec: { fleetName: name, policy },
    });
    const ending = make.schedule(-1, 6 / 86_400);
    const scalers = [scaler('ended', ending), scaler('chained', inChain(ending))];
    for (const each of scalers) await api.create(each);
    await sleep(Date.parse(ending.schedule.between.end) + 100 - Date.now());

    const refused = { status: 422, message: /end time/ };
    for (const each of scalers) {
      await t.rejects(api.patch(pathOf(each), { metadata: { annotations: { any: 'thing' } } }), refused);
      await t.rejects(api.create(scaler('late', each.spec.policy)), refused);
      await t.resolves(
        api.patch(pathOf(each), {
          spec: { policy: { schedule: null, chain: null, ...make.autoscaler().spec.policy } },
        }),
      );
    }
  },
);

t.test("a Table shows each server's state, and only a newer CRD can select by it", async (t) => {
  await agones.addFleet('listed', 'listed');
  const match = await agones.allocate('listed', 'listed');
  const servers = '/apis/agones.dev/v1/namespaces/listed/gameservers';
  const tables = plane.client(plane.token, { accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' });
  const { columnDefinitions, rows } = await tables.get(`${servers}?includeObject=None`);
  const column = columnDefinitions.findIndex(({ name }) => name === 'State');
  t.same(rows.map(({ cells }) => cells[column]).sort(), ['Allocated', 'Ready']);

  const crd = await api.get(`/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${GAME_SERVER_CRD}`);
  const [, minor] = crd.metadata.labels.chart.split('.');
  const selected = api.list(`${servers}?fieldSelector=status.state=Allocated`);
  if (!process.env.AGONES_INSTALL_YAML || minor >= 58) t.same((await selected).map(pathOf), [match]);
  else await t.rejects(selected, { status: 400 });
});

t.test('a stopped controller leaves every status as it was', async (t) => {
  await agones.addFleet('games', 'stale', { buffer: {} });
  const match = await agones.allocate('games', 'stale');
  await agones.kill('agones-controller');
  await agones.endMatch(match);
  await leaveAlone();
  t.match((await live('stale')).status, { allocatedReplicas: 1 });
  t.match((await api.get(scalerPath('stale'))).status, { ableToScale: true });
  await plane.must('kubectl scale deployment agones-controller --namespace agones-system --replicas=1');
  await untilStates('stale', 'Ready,Ready');
});

t.test('the garbage collector and the namespace controller have accounts of their own', async (t) => {
  const accounts = await api.list('/api/v1/namespaces/kube-system/serviceaccounts');
  t.same(
    accounts.map(({ metadata }) => metadata.name),
    ['generic-garbage-collector', 'namespace-controller'],
  );
});

t.test('with nodes', async (t) => {
  const nodes = await agones.addNodes();
  const podPath = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
  const evict = (server) =>
    api.send('POST', `${podPath(server)}/eviction`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: server.metadata.name },
    });
  const untilGone = (server) =>
    eventually(`${server.metadata.name} is gone`, async () => !(await api.get(pathOf(server))));
  const servers = () => of('housed', undefined, 'housed');
  await agones.addFleet('housed', 'housed');

  await t.test('a game pod is named, labelled and owned by its server', async (t) => {
    const [server] = await servers();
    const { name, uid } = server.metadata;
    const { metadata, spec } = await api.get(podPath(server));
    t.same(metadata.labels, {
      'agones.dev/role': 'gameserver',
      'agones.dev/gameserver': name,
      'agones.dev/safe-to-evict': 'false',
    });
    t.match(metadata, {
      annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' },
      ownerReferences: [{ apiVersion: 'agones.dev/v1', kind: 'GameServer', name, uid, controller: true }],
    });
    t.match(spec, { serviceAccountName: 'agones-sdk', nodeName: /^node-[12]$/ });
    t.equal(server.status.nodeName, spec.nodeName);
    t.ok(spec.volumes.some(({ emptyDir }) => emptyDir));
  });

  await t.test('the budget refuses to evict even an idle server, unless its owner allows it', async (t) => {
    await eventually('the budget counts both', async () => {
      const { status } = await api.get(pathOf(make.disruptionBudget('housed')));
      return status.expectedPods === 2 && status.currentHealthy === 2;
    });
    t.match(await evict((await servers())[0]), { status: 429, text: /disruption budget/ });

    const fleet = make.fleet('housed', 'evictable', 1);
    await api.create({
      ...fleet,
      spec: {
        ...fleet.spec,
        template: { spec: { ...fleet.spec.template.spec, eviction: { safe: 'OnUpgrade' } } },
      },
    });
    await untilStates('evictable', 'Ready', 'housed');
    const [server] = await of('evictable', undefined, 'housed');
    t.equal((await api.get(podPath(server))).metadata.labels['agones.dev/safe-to-evict'], 'true');
    t.equal((await evict(server)).status, 201);
    await untilGone(server);
  });

  await t.test('deleting its pod ends a match, and the Fleet gets a new server', async (t) => {
    const match = await api.get(await agones.allocate('housed', 'housed'));
    await api.delete(podPath(match));
    await untilGone(match);
    await t.resolves(untilStates('housed', 'Ready,Ready', 'housed'));
  });

  await t.test(
    'a deleted server says Ready until its pod has gone, and only then is it replaced',
    async (t) => {
      await agones.untilSettled('housed', 'housed', false);
      await plane.must('kubectl cordon node-1 node-2');
      nodes.stopMs = Infinity;
      const [server] = await servers();
      await api.delete(pathOf(server));
      await eventually(
        'its pod is going',
        async () => (await api.get(podPath(server))).metadata.deletionTimestamp,
      );
      t.same(await statesOf('housed', undefined, 'housed'), ['Ready', 'Ready']);
      t.match((await api.get(fleetPath('housed', 'housed'))).status, { readyReplicas: 2 });
      nodes.stopMs = 0;
      await untilStates('housed', 'Ready,Starting', 'housed');
    },
  );

  await t.test('a new server waits for a node that is not cordoned, and then for its game', async (t) => {
    const server = (await servers()).find(({ status }) => status.state === 'Starting');
    nodes.startMs = Infinity;
    await plane.must('kubectl uncordon node-2');
    await untilStates('housed', 'Ready,Scheduled', 'housed');
    nodes.startMs = 0;
    await untilStates('housed', 'Ready,Ready', 'housed');
    t.equal((await api.get(pathOf(server))).status.nodeName, 'node-2');
  });

  await t.test("a pod that is refused leaves its server in Error, with the API server's words", async (t) => {
    await api.create(make.fleet('bare', 'refused', 1));
    await untilStates('refused', 'Error', 'bare');
    const [{ metadata }] = await of('refused', undefined, 'bare');
    t.ok(Date.parse(metadata.annotations['agones.dev/errored-at']));
    const selector = `involvedObject.name=${metadata.name},reason=Error,type=Warning`;
    const { message } = await eventually(
      'there is an Event',
      async () => (await api.list(`/api/v1/events?fieldSelector=${selector}`))[0],
    );
    t.match(message, /forbidden.*agones-sdk/);
  });
});

t.test("the chart's hook ends every match, even when it is only rendered and applied", async (t) => {
  await agones.allocate('games', 'stale');
  const render = 'helm template agones agones/agones --namespace agones-system';
  await plane.must(`${render} --show-only templates/hooks.yaml | kubectl apply -f -`);
  await untilStates('stale', '');
  t.notOk(await live('stale'));
});
