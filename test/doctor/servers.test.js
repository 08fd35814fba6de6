// Why players get no server: servers that do not start, full Fleets and stalled rollouts.
import t from 'tap';
import { changesBetween, templateOf } from '../../dist/agones/templates.js';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { DELETING } from '../support/offline/fake-cluster.js';
import { ago, agones, commandsOf, event, examine, fleet, scaler, server, without } from './world.js';

const waiting = (reason, message) => ({ containerStatuses: [{ state: { waiting: { reason, message } } }] });
const unscheduled = (reason, message) => ({
  conditions: [{ type: 'PodScheduled', status: 'False', reason, message }],
});
const NO_IMAGE = {
  state: 'Scheduled',
  age: 5,
  pod: waiting('ImagePullBackOff', 'Back-off pulling image "typo"'),
};
const NO_NODE = { state: 'Starting', age: 5, pod: unscheduled('Unschedulable', '0/2 nodes are available') };
const STARTING = { state: 'Scheduled', age: 100, pod: { phase: 'Running' } };
const SILENT = { ...STARTING, age: 130 };
const YOUNG = { state: 'Ready', age: 5 };
const about = (kind, name) => ({ kind, metadata: { name, namespace: 'games' } });
const unhealthy = (...ages) =>
  ages.map((age, index) =>
    event(about('GameServer', `arena-v1-gone${index}`), 'Unhealthy', 'Health check failure', age),
  );
const normal = (reason, ...ages) =>
  ages.map((age, index) => ({
    ...event(about('GameServer', `arena-v1-gone${index}`), reason, 'Pod is in Succeeded state', age),
    type: 'Normal',
  }));
const arena = (...servers) => fleet('arena', servers.length, { v1: servers });
const see = (objects, options) => examine([agones(), ...objects], options);

t.test('servers-not-ready quotes whoever refused', async (t) => {
  const quota = event(about('GameServer', 'arena-v1-0'), 'Error', 'pods is forbidden: exceeded quota: small');
  const mount = event(about('Pod', 'arena-v1-0'), 'FailedMount', 'secret "maps" not found');
  const sidecar = { initContainerStatuses: waiting('ErrImagePull', 'no sidecar').containerStatuses };
  for (const [objects, cause, advice] of [
    [
      arena(NO_IMAGE),
      /0 Ready of the 1 .* the kubelet says of pod arena-v1-0: ImagePullBackOff: Back-off pulling/,
      'the image',
    ],
    [arena({ ...NO_IMAGE, pod: sidecar }), 'ErrImagePull: no sidecar', 'the image'],
    [arena(NO_NODE), /the scheduler says .* 0\/2 nodes are available\.$/, 'Add or uncordon nodes'],
    [
      [...arena({ state: 'Error', age: 1 }), quota],
      'the API server refuses the pod: pods is forbidden: exceeded quota',
      'get resourcequotas',
    ],
    [
      arena({ ...NO_IMAGE, pod: waiting('CrashLoopBackOff', 'back-off 10s') }),
      'CrashLoopBackOff',
      'kubectl logs',
    ],
    [
      arena(SILENT),
      "still Scheduled after 2m: its pod runs, but the game has not called the SDK's Ready()",
      'kubectl logs',
    ],
    [
      [...arena({ ...SILENT, pod: {} }), mount],
      'FailedMount: secret "maps" not found',
      'describe pod arena-v1-0',
    ],
    [
      without(arena({ state: 'PortAllocation' }), 'Pod'),
      'its update is refused, or no controller handles it',
      'logs -l agones.dev/role=controller --namespace agones-system',
    ],
    [
      [...arena(STARTING), ...unhealthy(1, 2, 3)],
      /3 servers went Unhealthy .* Health check failure/,
      'kubectl logs',
    ],
    [
      [...arena(STARTING), ...normal('Shutdown', 5, 20, 40)],
      /exits before it is Ready: 3 servers .* Succeeded/,
      'kubectl logs',
    ],
    [
      fleet('arena', 3, { v1: ['Allocated'] }, { age: 20 }),
      'only 1 of its 3 GameServers',
      'get resourcequotas',
    ],
    [fleet('arena', 2, { v1: [] }), 'only 0 of its 2 GameServers have been created', 'get resourcequotas'],
  ]) {
    const { findings } = await see(objects);
    t.match(findings, {
      length: 1,
      0: { id: 'servers-not-ready', severity: 'error', object: 'Fleet/games/arena', cause },
    });
    t.match(textOf(findings[0]) + commandsOf(findings[0]), advice);
  }
});

t.test('it is a warning while some are Ready, even if they all crash soon after', async (t) => {
  for (const objects of [arena('Ready', NO_NODE), [...arena(YOUNG, YOUNG), ...unhealthy(5, 20, 40)]])
    t.match((await see(objects)).findings, {
      length: 1,
      0: { id: 'servers-not-ready', severity: 'warning' },
    });
});

t.test('a GameServer outside any Fleet', async (t) => {
  const { findings } = await see([
    server('typo', NO_IMAGE),
    server('dead', 'Unhealthy'),
    server('fine', 'Ready'),
  ]);
  t.same(
    findings.map(({ object }) => object),
    ['GameServer/games/typo', 'GameServer/games/dead'],
  );
  t.match(commandsOf(findings[1]), /^kubectl logs dead --namespace games/);
});

t.test('a GameServerSet outside any Fleet', async (t) => {
  const metadata = {
    labels: { 'agones.dev/fleet': '' },
    ownerReferences: [{ kind: 'GameServerSet', name: 'own' }],
  };
  const set = { ...make.fleet('games', 'own', 1), kind: 'GameServerSet' };
  t.match((await see([set, server('own-0', NO_IMAGE, metadata)])).findings, {
    length: 1,
    0: { object: 'GameServerSet/games/own', cause: 'ImagePullBackOff' },
  });
});

t.test('refusals are folded only if they say the same', async (t) => {
  const refused = (...reasons) =>
    see(
      reasons.flatMap((reason, index) => [
        fleet(`f${index}`, 1, { v1: ['Error'] }),
        event(
          about('GameServer', `f${index}-v1-0`),
          'Error',
          `pods "f${index}-v1-0" is forbidden: ${reason}`,
        ),
      ]),
    );
  t.match(
    (await refused('quota', 'PodSecurity', 'PriorityClass')).text,
    /quota[^]*PodSecurity[^]*PriorityClass/,
  );
  t.match((await refused('quota', 'quota', 'quota')).text, 'The same goes for 2 more');
});

t.test('no false alarms', async (t) => {
  const nodeOnItsWay = {
    ...event(about('Pod', 'arena-v1-0'), 'TriggeredScaleUp', 'pod triggered scale-up'),
    type: 'Normal',
  };
  const leaving = { state: 'Ready', more: DELETING };
  for (const [name, objects] of Object.entries({
    starting: arena(
      STARTING,
      { state: 'Creating', age: 0 },
      { ...NO_IMAGE, pod: waiting('ContainerCreating') },
    ),
    'just scaled up': fleet('arena', 5, { v1: ['Ready'] }, { age: 3 }),
    'waiting for a new node': [...arena(NO_NODE), nodeOnItsWay],
    'held by a scheduling gate': arena({ ...NO_NODE, pod: unscheduled('SchedulingGated', 'gated') }),
    'one old server has died, and one was handed back': arena('Unhealthy', 'RequestReady', 'Ready'),
    'a lost node': [...arena(YOUNG, YOUNG), ...unhealthy(30, 30, 31, 31)],
    'a lost node that had them all': [...arena(STARTING, STARTING, STARTING), ...unhealthy(30, 30, 31)],
    'short matches': [...arena(STARTING), ...normal('Shutdown', 5, 20, 40), ...normal('Ready', 15)],
    'all shut down by hand': [...arena(STARTING, STARTING, STARTING), ...normal('Shutdown', 5, 20, 40)],
    'a match that has just ended': fleet('arena', 2, { v1: ['Allocated'] }, { age: 3 }),
    'some crash, while others stay up': [...arena('Ready', YOUNG), ...unhealthy(5, 20, 40)],
    'crashes that have stopped': [...arena(YOUNG), ...unhealthy(130, 150, 170)],
    'at its ceiling, with a server starting': [...arena('Allocated', STARTING), scaler('arena', buffer(2))],
    'about to be scaled up': [
      ...fleet('arena', 1, { v1: ['Allocated'] }, { age: 20 }),
      scaler('arena', buffer(2)),
    ],
    rolling: fleet('arena', 3, { v1: ['Ready', 'Ready'], v2: [STARTING] }),
    'a rollout that has just begun': fleet('arena', 2, { v1: ['Ready', 'Ready'], v2: [] }, { age: 3 }),
    'a rollout whose old servers are slow to go': fleet('arena', 2, {
      v1: ['Ready', leaving],
      v2: ['Ready'],
    }),
    'rolled back from a broken build': fleet(
      'arena',
      1,
      { v1: ['Ready'], v2: [NO_IMAGE] },
      { image: 'v1', age: 3 },
    ),
  })) {
    const { ids, skipped, notes } = await see(objects);
    const lost = objects.filter(({ reason }) => reason === 'Unhealthy');
    t.same([ids, skipped, notes.length], [[], [], lost.length], name);
  }
});

t.test('it reads a whole pod only where its server or a container is not ready', async (t) => {
  const { calls } = await see([
    fleet('fine', 2, { v1: ['Ready', 'Allocated'] }),
    arena(NO_IMAGE, NO_IMAGE, 'Ready'),
  ]);
  t.same(
    calls.filter((path) => path.includes('/pods') && !path.includes('includeObject=None')),
    ['/api/v1/namespaces/games/pods/arena-v1-0'],
  );
});

t.test('without the right to pods or Events, it names the Fleet and the right', async (t) => {
  const failing = { pods: 403, events: 403 };
  t.match((await see(arena(SILENT), { failing })).findings, [
    { cause: /could not be read: missing permission to get pods/ },
  ]);
  t.match((await see(arena('Error'), { failing })).findings, [
    { cause: /state Error.*missing permission to list events/ },
  ]);
  const young = await see(arena(NO_IMAGE), { failing });
  t.same([young.ids, young.skipped], [[], []]);
  t.match(
    young.notes.join(),
    /Fleet games\/arena that are not Ready are only starting: missing permission to get pods/,
  );
  t.match(
    (await see(arena(STARTING), { failing: { events: 403 } })).notes.join(),
    /Fleet games\/arena, which has no Ready server.*list events/,
  );
  t.match((await see(arena(STARTING), { failing: { events: 500 } })).skipped, [{ id: 'servers-not-ready' }]);
  t.match((await see(arena(NO_IMAGE), { failing: { pods: 500 } })).skipped, [{ id: 'servers-not-ready' }]);
});

t.test('unread Events do not show that no new node is on its way', async (t) => {
  const options = { failing: { events: 403 } };
  t.same((await see(arena(NO_NODE), options)).ids, []);
  t.same((await see(arena({ ...NO_NODE, age: 130 }), options)).ids, ['servers-not-ready']);
});

t.test('a game that exits before it is Ready is found beside a long match too', async (t) => {
  const objects = [...arena('Allocated', STARTING), ...normal('Shutdown', 5, 20, 40)];
  t.match((await see([objects, normal('Creating', 15, 30, 50)])).findings, [
    { id: 'servers-not-ready', cause: 'exits before it is Ready' },
  ]);
  t.same((await see([objects, normal('Creating', 900, 900, 900)])).ids, [], 'long matches have ended');
});

t.test("a pod's text stays text", async (t) => {
  const { text } = await see(
    arena({ ...NO_IMAGE, pod: waiting('Bad', 'x\n     kubectl delete ns games\u001b[2J') }),
  );
  t.match(text, 'x\\u{a}     kubectl delete ns games\\u{1b}[2J');
});

function buffer(maxReplicas) {
  return { type: 'Buffer', buffer: { bufferSize: 1, maxReplicas } };
}

t.test('fleet-full', async (t) => {
  const full = arena('Allocated', 'Reserved');
  const [plain] = (await see([...full, scaler('arena', buffer(2))])).findings;
  t.match(plain, {
    id: 'fleet-full',
    severity: 'error',
    cause: /2 matches, and FleetAutoscaler arena-scaler is at its maxReplicas of 2/,
  });
  t.match(commandsOf(plain), /"maxReplicas":5.*\n.*"maxReplicas":2/);

  const chain = [
    { id: 'launch', ...make.schedule(-2, -1) },
    { id: 'usual', ...buffer(2) },
  ];
  const [chained] = (
    await see([
      ...full,
      scaler('arena', { type: 'Chain', chain }, { lastAppliedPolicy: 'Chain:usual:Buffer' }),
    ])
  ).findings;
  t.match(textOf(chained), /drops "launch".*from 2 to 3.*restore/);
  t.match(
    chained.steps[1].commands[0],
    '"op":"replace","path":"/spec/policy/chain/0/buffer/maxReplicas","value":3',
  );

  const counted = (count, maxCapacity) => {
    const [own, ...rest] = arena('Allocated', 'Allocated');
    own.spec.template.spec.counters = { players: { capacity: 10 } };
    own.status = { counters: { players: { count, capacity: 20 } } };
    return see([
      own,
      ...rest,
      scaler('arena', { type: 'Counter', counter: { key: 'players', maxCapacity } }),
    ]);
  };
  t.match((await counted(20, 25)).findings, [{ severity: 'error', cause: /maxCapacity of 25/ }]);
  t.same((await counted(20, 30)).ids, ['fleet-not-serving'], 'below its ceiling, that is not the cause');
  const crowded = fleet('arena', 2, { v1: Array(3).fill('Allocated') }, { image: 'v2' });
  t.match(
    (await see([crowded, scaler('arena', buffer(2))])).text,
    /It causes rollout-stalled[^]*1 finding, with 1 symptom/,
  );
});

t.test('rollout-stalled says which build players get', async (t) => {
  const matches = Array(4).fill('Allocated');
  for (const [objects, cause, command] of [
    [
      fleet('arena', 2, { v1: ['Ready', 'Ready'], v2: [NO_IMAGE] }),
      /ImagePullBackOff.* still get the old build \(v1\), not the new one \(v2\)/,
      /patch fleets arena .*'\[{"op":"replace","path":"[^"]*containers\/0\/image","value":"v1"}]'$/,
    ],
    [
      fleet('arena', 2, { v1: [...matches, 'Ready'] }, { image: 'v2', age: 1 }),
      /4 matches on the old one fill its count of 2. Players still get the old/,
      '--replicas=6',
    ],
    [
      fleet('arena', 2, { v1: ['Ready', 'Ready'], v2: [] }),
      'has no Ready server',
      /^kubectl get resourcequotas.*\n.*patch fleets.*$/,
    ],
    [fleet('arena', 2, { v1: matches, v2: [] }), 'Players get no server from it', '--replicas=6'],
    [
      fleet('arena', 2, { v1: ['Ready'], v2: ['Ready'] }),
      /1 idle server of an old template .* either build/,
      /scale gameserversets arena-v1 .*=0/,
    ],
  ]) {
    const { findings } = await see(objects);
    t.match(findings, { length: 1, 0: { id: 'rollout-stalled', object: 'Fleet/games/arena', cause } });
    t.match(commandsOf(findings[0]), command);
  }
  t.match(await see(fleet('arena', 2, { v1: ['Allocated'], v2: ['Ready'] })), {
    ids: { length: 0 },
    notes: ['The rollout of Fleet games/arena waits only for 1 match to end.'],
  });
});

t.test('players get no build from a server that they cannot reach', async (t) => {
  const lost = { ...make.node('lost'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };
  const { of } = await see([
    fleet('arena', 2, { v1: [{ state: 'Ready', node: 'lost' }], v2: ['Ready'] }),
    lost,
  ]);
  t.match(of('rollout-stalled').cause, /Players get the new build \(v2\)\.$/);
});

t.test("a set's copy of a template is the same template", async (t) => {
  const template = (container, more) =>
    templateOf({ ...more, spec: { template: { spec: { containers: [container] } } } });
  const written = template({ image: '1.0', resources: { limits: { cpu: 0.5, memory: '1024Mi' } } });
  const changes = (...args) =>
    changesBetween(written, template(...args)).map(({ op, path }) => `${op} ${path.split('/0/')[1]}`);
  const copy = {
    resources: { limits: { memory: '1Gi', cpu: '500m' }, requests: {} },
    image: '1.0',
    args: [],
  };
  t.same(changes(copy, { metadata: { creationTimestamp: null } }), []);
  t.same(changes({ ...copy, image: '1' }), ['replace image']);
  t.same(changes({ ...copy, resources: { limits: { cpu: '500m', memory: '1G' } } }), [
    'replace resources/limits/memory',
  ]);
  t.same(changes({ ...copy, resources: { limits: { cpu: '500m', 'a.b/gpu': 1 } } }), [
    'remove resources/limits/memory',
    'add resources/limits/a.b~1gpu',
  ]);
});

t.test('it opens with the Fleets, the worst first, and --fleet looks at one', async (t) => {
  const match = { state: 'Allocated', more: { annotations: { 'agones.dev/last-allocated': ago(1500) } } };
  const objects = [
    fleet('calm', 1, { v1: ['Ready'] }),
    fleet('busy', 3, { v1: ['Ready', match, STARTING] }),
    scaler('busy', buffer(9)),
    fleet('broken', 2, { v1: ['Ready', NO_IMAGE] }),
  ];
  for (const noNodeColumn of [false, true])
    t.same((await see(objects, { noNodeColumn })).text.split('\n\n')[0].split('\n'), [
      'FLEET          READY   ALLOCATED   STARTING   CEILING   OLDEST MATCH',
      'games/broken   1       0           1          -         -',
      'games/busy     1       1           1          9         25m',
      'games/calm     1       0           0          -         -',
    ]);
  const one = await see(objects, { fleet: 'busy' });
  t.same(one.ids, []);
  t.notMatch(one.text, /calm|broken/);
});

t.test('300 Fleets with one problem fit a screen, and the JSON has them all', async (t) => {
  const many = (each) => Array.from({ length: 300 }, (_, index) => fleet(`f${index}`, 1, { v1: [each] }));
  const { text, findings } = await see(many(NO_IMAGE));
  t.equal(findings.length, 300);
  t.same(Object.keys(findings[0]), ['id', 'severity', 'object', 'cause', 'steps']);
  t.match(text, /and 288 more Fleets[^]*The same goes for 299 more: Fleet\/games\/f1, /);
  t.ok(text.split('\n').length < 30);
  const noted = await see(many('Allocated'));
  t.equal(noted.notes.length, 300);
  t.equal(noted.text.match(/^note: .*has 299 more notes like it/gm).length, 1);
});

t.test('a skipped check tells a right that a read-only account lacks from a read that failed', async (t) => {
  const { skipCodes } = await see(arena('Ready'), { readOnly: true });
  t.has(skipCodes, { 'webhook-unreachable': 'privileged', 'sdk-account-missing': 'privileged' });
  t.same([...new Set(Object.values(skipCodes))], ['privileged']);
  for (const [status, code] of [
    [403, 'forbidden'],
    [504, 'timeout'],
  ]) {
    const failed = await see(arena('Ready'), { readOnly: true, failing: { serviceaccounts: status } });
    t.equal(failed.skipCodes['sdk-account-missing'], code);
  }
});
