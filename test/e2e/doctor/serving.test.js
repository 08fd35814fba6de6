// Can players get a server? `wait` after a deploy, and the repairs of Fleets that give nobody one.
import t from 'tap';
import { DoctorRun } from '../../../dist/doctor/run.js';
import { fleetStates } from '../../../dist/doctor/serving/fleet-states.js';
import { ApiClient } from '../../../dist/kubernetes/client/client.js';
import { findCluster } from '../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { AGONES_BIN } from '../../sandbox/agones/real-agones.js';
import { FaultProxy } from '../../sandbox/fault-proxy.js';
import { pathOf, reportStatus } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { diagnose, fleetPath, TEN_MINUTES_ON } from '../../support/cluster.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
const nodes = await agones.addNodes(1);
await agones.addNamespace('games');
await guard.install();

const proxy = await FaultProxy.start(plane);
t.teardown(() => proxy.stop());
await plane.apply([
  make.clusterRole('reader', [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }]),
  make.roleBinding('games', 'pipeline', 'reader', 'pipeline'),
]);
const kubeconfig = plane.writeKubeconfig('pipeline', { token: plane.token, as: 'pipeline' }, proxy.url);

/** As a pipeline that may only read this namespace. */
const waitCommand = (fleet, flags = '') =>
  `agones-guard wait ${fleet} -n games --kubeconfig ${kubeconfig} ${flags}`;
async function wait(fleet, flags = '') {
  const { code, stdout } = await plane.sh(waitCommand(fleet, `--output json ${flags}`));
  return { code, ...JSON.parse(stdout) };
}

const serversOf = (fleet) =>
  api.list(`/apis/agones.dev/v1/gameservers?labelSelector=agones.dev/fleet=${fleet}`);
const isMatch = async (path) => make.isMatch(await api.get(path));
const about = (fleet, more) => ({ flags: `--fleet ${fleet}`, players: false, ...more });
const change = (fleet, patch) => api.patch(fleetPath('games', fleet), patch);
const withPod = (spec) => ({ spec: { template: { spec: { template: { spec } } } } });

async function autoscale(fleet, policy) {
  const sync = { type: 'FixedInterval', fixedInterval: { seconds: 1 } };
  await api.create({ ...make.autoscaler('games', fleet), spec: { fleetName: fleet, policy, sync } });
  await agones.untilSettled('games', fleet);
}

const client = new ApiClient(
  findCluster({ kubeconfig: plane.writeKubeconfig('admin', { token: plane.token }) }),
);

/** Holds the Fleet's answer to `expected` and, beside the real Agones, to what an allocation gives. */
async function answers(t, fleet, expected, selector = {}) {
  const [{ availability }] = await fleetStates(new DoctorRun(client, 'games', 'games', fleet));
  t.equal(availability.state, expected);
  if (!AGONES_BIN) return;
  const matchLabels = { 'agones.dev/fleet': fleet, ...selector.matchLabels };
  const selectors = [
    ...(selector.counters ? [{ ...selector, matchLabels, gameServerState: 'Allocated' }] : []),
    { matchLabels },
  ];
  const allocation = {
    apiVersion: 'allocation.agones.dev/v1',
    kind: 'GameServerAllocation',
    spec: { selectors },
  };
  const { body } = await api.send(
    'POST',
    '/apis/allocation.agones.dev/v1/namespaces/games/gameserverallocations',
    allocation,
  );
  const { state, gameServerName } = body.status;
  const node = state === 'Allocated' && (await api.get(`/api/v1/nodes/${body.status.nodeName}`));
  t.equal(
    Boolean(node) && node.status.conditions[0].status === 'True',
    expected === 'serving',
    `${state} ${gameServerName}`,
  );
}

t.test(
  'wait ends when the new build is Ready, through a broken watch, and reads only its namespace',
  async (t) => {
    await agones.addFleet('games', 'arena', { replicas: 3 });
    const match = await agones.allocate('games', 'arena');
    nodes.startMs = Infinity;
    await agones.pause(async () => {
      await change('arena', make.withImage('game-2'));
      t.match(
        await wait('arena', '--timeout 0'),
        { code: 1, result: 'timeout', ready: 0 },
        'not on the old build',
      );
    });
    proxy.requests = [];
    const waiting = wait('arena');
    // A failure of the first read ends the command, as it should. The pods are read only after that.
    await eventually(
      'it watches, and has begun to look for causes',
      () =>
        proxy.requests.filter((line) => line.includes('watch=true')).length >= 4 &&
        proxy.requests.some((line) => line.includes('/pods')),
    );
    proxy.inject('reset');
    proxy.cutConnections();
    const before = proxy.requests.length;
    await eventually('it has tried again', () => proxy.requests.length > before + 20);
    proxy.inject(undefined);
    nodes.startMs = 300;
    t.match(await waiting, { code: 0, result: 'ready', ready: 2, wanted: 2, oldMatches: 1 });
    t.same(
      proxy.requests.filter((line) => !/^GET \S*\/namespaces\/games\b/.test(line)),
      [],
    );
    t.ok(await isMatch(match));
    await answers(t, 'arena', 'serving');
  },
);

t.test('wait says why a Fleet is parked, what it waits for, and what it cannot find or read', async (t) => {
  await api.create(make.fleet('games', 'parked', 0));
  t.match(await plane.sh(waitCommand('parked')), {
    code: 0,
    stdout: /is parked: .* no autoscaler scales it/,
    stderr: /^$/,
  });
  await answers(t, 'parked', 'parked');

  await agones.addFleet('games', 'world', { replicas: 1 });
  await agones.allocate('games', 'world');
  t.match(await wait('world'), { code: 0, reason: /runs 1 match/ });
  await change('world', make.withImage('game-2'));
  const command = waitCommand('world', '--timeout 10s');
  const script =
    process.platform === 'linux' ? `script -qec '${command}' /dev/null` : `script -q /dev/null ${command}`;
  t.match(await plane.sh(script, { env: { TERM: 'xterm' } }), {
    code: 1,
    stdout: /Waiting for room[^]*The time is up.*filled by 1 match on older builds/,
  });
  await answers(t, 'world', 'full');

  t.match(await plane.sh(waitCommand('typo')), {
    code: 2,
    stderr: /there is no Fleet games\/typo in context/,
  });
  t.match(await plane.sh('agones-guard wait arena -n typo'), {
    code: 2,
    stderr: /there is no Fleet typo\/arena/,
  });
  t.match(await plane.sh(waitCommand('arena', '-n default')), {
    code: 2,
    stderr: /missing permission to list/,
  });
});

function helmDeploy(name, image) {
  plane.write(`${name}/Chart.yaml`, { apiVersion: 'v2', name, version: '1.0.0' });
  plane.write(`${name}/templates/fleet.yaml`, {
    ...make.fleet('games', name),
    spec: { ...make.withImage(image).spec, replicas: 4 },
  });
  return plane.must(`helm upgrade --install ${name} ./${name} --namespace games`);
}

t.test(
  'a bad image or a misspelt account ends wait while the old build serves, and the rollback works',
  async (t) => {
    await helmDeploy('chart', 'game');
    await agones.addFleet('games', 'misspelt', { replicas: 4 });
    t.match(await wait('chart'), { code: 0 });
    const match = await agones.allocate('games', 'chart');
    await helmDeploy('chart', 'broken-2');
    await change('misspelt', withPod({ serviceAccountName: 'agones-skd' }));
    const [image, account] = await Promise.all(
      ['chart', 'misspelt'].map((fleet) => wait(fleet, '--timeout 1m')),
    );
    t.match(image, {
      code: 1,
      result: 'failed',
      findings: [{ id: 'rollout-stalled', cause: /ImagePullBackOff.*old build/ }],
    });
    t.match(account, {
      code: 1,
      result: 'failed',
      findings: [{ object: 'ServiceAccount/games/agones-skd' }, { id: 'rollout-stalled' }],
    });
    for (const fleet of ['chart', 'misspelt']) await answers(t, fleet, 'serving');

    const { steps } = await clears(t, plane, 'rollout-stalled', about('chart'));
    t.match(steps.at(-1).commands, [/^helm rollback chart 1 /]);
    await change('misspelt', withPod({ serviceAccountName: null }));
    for (const fleet of ['chart', 'misspelt']) t.match(await wait(fleet), { code: 0 });
    t.ok(await isMatch(match));
  },
);

t.test("fleet-missing: the release's Fleet comes back, beside the old one's match", async (t) => {
  const matches = (await serversOf('chart')).filter(make.isMatch).map(pathOf);
  await plane.must('kubectl delete fleet chart --namespace games');
  t.same(
    (await diagnose(plane, '--fleet chart')).ids.filter((id) => id !== 'guard-inactive'),
    ['fleet-missing'],
  );
  await clears(t, plane, 'fleet-missing', about('chart'));
  t.match(await wait('chart'), { code: 0, ready: 4 });
  t.same([...new Set(await Promise.all(matches.map(isMatch)))], [true]);
});

t.test('buffer-unusable: a closed server counts as room, until the buffer is raised', async (t) => {
  const fleet = structuredClone(make.fleet('games', 'shared', 1));
  fleet.spec.allocationOverflow = { labels: { accepting: 'false' } };
  fleet.spec.template.metadata = { labels: { accepting: 'true' } };
  fleet.spec.template.spec.counters = { players: { count: 0, capacity: 10 } };
  await api.create(fleet);
  const counter = { key: 'players', bufferSize: 5, maxCapacity: 100 };
  await autoscale('shared', { type: 'Counter', counter });
  const match = await agones.allocate('games', 'shared');
  const withRoom = { matchLabels: { accepting: 'true' }, counters: { players: { minAvailable: 1 } } };
  await answers(t, 'shared', 'serving', withRoom);

  await change('shared', withPod(make.withImage('game-2').spec.template.spec.template.spec));
  await eventually('it is closed', async () => (await api.get(match)).metadata.labels.accepting === 'false');
  await answers(t, 'shared', 'not-serving', withRoom);
  t.same((await diagnose(plane, '--fleet shared')).ids, ['buffer-unusable']);
  const { steps } = await clears(t, plane, 'buffer-unusable', about('shared', { upTo: 1 }));
  t.match(await wait('shared'), { code: 0, oldMatches: 1 });
  await answers(t, 'shared', 'serving', withRoom);
  await plane.must(steps[1].commands[0]);
  t.has((await api.get(pathOf(make.autoscaler('games', 'shared')))).spec.policy, { counter });
  t.ok(await isMatch(match));
});

t.test('buffer-unusable: Reserved servers, once that lasts', async (t) => {
  await agones.addFleet('games', 'reserved', { replicas: 1 });
  await autoscale('reserved', { type: 'Buffer', buffer: { bufferSize: 1, minReplicas: 1, maxReplicas: 5 } });
  const match = await agones.allocate('games', 'reserved', 'Reserved');
  t.same((await diagnose(plane, '--fleet reserved')).ids, []);
  await answers(t, 'reserved', 'not-serving');
  await clears(t, plane, 'buffer-unusable', about('reserved', { upTo: 1, variables: TEN_MINUTES_ON }));
  t.match(await wait('reserved'), { code: 0, ready: 1 });
  await answers(t, 'reserved', 'serving');
  t.ok(await isMatch(match));
});

t.test('fleet-not-serving: Ready servers on a lost node are replaced, and its match stays', async (t) => {
  await agones.addFleet('games', 'stranded', { replicas: 4 });
  const match = await agones.allocate('games', 'stranded');
  await nodes.add(2);
  const node = await api.patch('/api/v1/nodes/node-1', {
    spec: { taints: [{ key: 'lost', effect: 'NoSchedule' }] },
  });
  await reportStatus(api, node, { conditions: [{ type: 'Ready', status: 'Unknown' }] });
  await answers(t, 'stranded', 'not-serving');
  t.match((await clears(t, plane, 'fleet-not-serving', about('stranded'))).cause, 'Node node-1 is not Ready');
  t.match(await wait('stranded'), { code: 0 });
  await answers(t, 'stranded', 'serving');
  t.ok(await isMatch(match));
});
