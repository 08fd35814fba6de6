import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { ApiError } from '../../../dist/kubernetes/client/call.js';
import { commandsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  admit,
  controller,
  DELETING,
  fakeGuard,
  fleetWith,
  ownConfiguration,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { property } from '../../support/properties.js';
import { eviction } from '../../support/reviews.js';

const ready = (count) => Array(count).fill('Ready');
const ENFORCE = { timeMs: 10_000 };
const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };

/** A Fleet on a cordoned node. The parts that are named are those of its first server. */
function world(states = ready(8)) {
  const objects = [
    make.namespace('n'),
    { ...make.node('node-1'), spec: { unschedulable: true } },
    ownConfiguration(),
    ...controller('m'),
    ...withPods(fleetWith('n', 'arena', states)),
  ];
  const [namespace, node, configuration, , deployment, fleet, set, server, pod] = objects;
  const servers = objects.filter(({ kind }) => kind === 'GameServer');
  return { objects, namespace, node, configuration, deployment, fleet, set, server, pod, servers };
}
const evict = (changes, fields) => eviction('n', 'arena-1-0', changes, fields);
const mark = ({ metadata }, changes) => Object.assign(metadata, changes);
const become = (state, ...servers) => servers.forEach(({ status }) => (status.state = state));
const taint =
  (key) =>
  ({ node }) =>
    (node.spec = { taints: [{ key, effect: 'NoSchedule' }] });
const CORDON = 'node.kubernetes.io/unschedulable';
const tolerating =
  (toleration) =>
  ({ pod }) =>
    (pod.spec.tolerations = [toleration]);
const uncordon = ({ node }) => (node.spec = {});

// Each row: how the cluster differs, the decision and its code.
const ROWS = [
  ['an idle server on a cordoned node', () => {}, 'moved', 'moved'],
  ...[
    [
      'a Counter that has risen',
      { counters: { players: { count: 0 } } },
      { counters: { players: { count: 40 } } },
      true,
    ],
    [
      'a Counter of free slots that has fallen',
      { counters: { free: { count: 9 } } },
      { counters: { free: { count: 0 } } },
      true,
    ],
    [
      'a Counter at its starting value',
      { counters: { free: { count: 9 } } },
      { counters: { free: { count: 9 } } },
      false,
    ],
    ['a List with a new value', { lists: { players: {} } }, { lists: { players: { values: ['a'] } } }, true],
    [
      'a List with its starting values',
      { lists: { maps: { values: ['a', 'b'] } } },
      { lists: { maps: { values: ['b', 'a'] } } },
      false,
    ],
    ['an empty List', { lists: { players: {} } }, { lists: { players: { values: [] } } }, false],
    ['tracked players', { players: {} }, { players: { count: 1 } }, true],
    ['no tracked player', { players: {} }, { players: { count: 0 } }, false],
  ].map(([name, spec, status, isBusy]) => [
    `a Ready server with ${name}`,
    ({ server }) =>
      Object.assign(server, { spec: { ...server.spec, ...spec }, status: { ...server.status, ...status } }),
    ...(isBusy ? ['waiting', 'has-players'] : ['moved', 'moved']),
  ]),
  ['a pod that has gone', ({ pod }) => (pod.gone = true), 'allow', 'not-a-game'],
  [
    "a pod that only shares a server's name",
    ({ pod }) => mark(pod, { ownerReferences: [] }),
    'allow',
    'not-a-game',
  ],
  [
    'the pod of an earlier server of that name',
    ({ server }) => mark(server, { uid: 'later' }),
    'allow',
    'not-a-game',
  ],
  ['a pod whose server has gone', ({ server }) => (server.gone = true), 'allow', 'not-a-game'],
  ['a pod that is being deleted', ({ pod }) => mark(pod, DELETING), 'allow', 'being-deleted'],
  ['a server that is being deleted', ({ server }) => mark(server, DELETING), 'allow', 'being-deleted'],
  [
    'a match that is safe to evict',
    ({ server, pod }) => [
      become('Allocated', server),
      mark(pod, { labels: { 'agones.dev/safe-to-evict': 'true' } }),
    ],
    'allow',
    'safe-to-evict',
  ],
  ['an Allocated server', ({ server }) => become('Allocated', server), 'waiting', 'match-in-progress'],
  [
    'a Reserved server, on any node',
    (w) => [become('Reserved', w.server), uncordon(w)],
    'waiting',
    'match-in-progress',
  ],
  ['a node that is not being drained', uncordon, 'allow', 'node-not-drained'],
  ['a node that has gone', ({ node }) => (node.gone = true), 'allow', 'node-not-drained'],
  [
    'a node that is only a candidate',
    taint('DeletionCandidateOfClusterAutoscaler'),
    'allow',
    'node-not-drained',
  ],
  ["Karpenter's taint", taint('karpenter.sh/disrupted'), 'moved', 'moved'],
  ["the cluster autoscaler's taint", taint('ToBeDeletedByClusterAutoscaler'), 'moved', 'moved'],
  [
    'a server that no set owns',
    ({ server }) => mark(server, { ownerReferences: [] }),
    'waiting',
    'not-replaced',
  ],
  ['a set that is being deleted', ({ set }) => mark(set, DELETING), 'waiting', 'not-replaced'],
  [
    'a set without a Fleet',
    ({ set, fleet }) => [mark(set, { ownerReferences: [] }), (fleet.gone = true)],
    'moved',
    'moved',
  ],
  ['a pod that tolerates everything', tolerating({ operator: 'Exists' }), 'waiting', 'would-return'],
  [
    'a pod that tolerates the cordon',
    tolerating({ key: CORDON, operator: 'Exists' }),
    'waiting',
    'would-return',
  ],
  [
    'a pod that tolerates only NoExecute',
    tolerating({ operator: 'Exists', effect: 'NoExecute' }),
    'moved',
    'moved',
  ],
  [
    "a pod that tolerates the cordon, but not Karpenter's taint",
    (w) => [tolerating({ key: CORDON, operator: 'Exists' })(w), taint('karpenter.sh/disrupted')(w)],
    'moved',
    'moved',
  ],
  [
    'a server with a nodeName',
    ({ server }) => (server.spec = { template: { spec: { nodeName: 'node-1' } } }),
    'waiting',
    'would-return',
  ],
  ['no available controller', ({ deployment }) => (deployment.status = {}), 'waiting', 'no-controller'],
  [
    'a controller that was just scaled to 0',
    ({ deployment }) => (deployment.spec.replicas = 0),
    'waiting',
    'no-controller',
  ],
  ['one of 8 missing', ({ servers }) => become('Scheduled', servers[1]), 'moved', 'moved'],
  [
    'two of 8 missing',
    ({ servers }) => become('Scheduled', servers[1], servers[2]),
    'waiting',
    'too-few-ready',
  ],
  [
    'two of 8 being deleted, which still say Ready',
    ({ servers }) => servers.slice(1, 3).forEach((each) => mark(each, DELETING)),
    'waiting',
    'too-few-ready',
  ],
  [
    'matches, which are not missing',
    ({ servers }) => become('Allocated', ...servers.slice(1)),
    'moved',
    'moved',
  ],
  [
    "a match that has lost the Fleet's label, and is not missing",
    ({ servers }) =>
      servers
        .slice(1)
        .forEach((each) => [
          become('Allocated', each),
          mark(each, { labels: { 'agones.dev/gameserverset': 'arena-1' } }),
        ]),
    'moved',
    'moved',
  ],
  [
    "two of 8 missing, beside the matches of an orphaned set with the Fleet's label",
    ({ objects, servers }) => {
      become('Scheduled', servers[1], servers[2]);
      for (const each of fleetWith('n', 'old', Array(8).fill('Allocated')).slice(2))
        objects.push(
          withMetadata(each, { labels: { ...each.metadata.labels, 'agones.dev/fleet': 'arena' } }),
        );
    },
    'waiting',
    'too-few-ready',
  ],
  [
    'a server that is not Ready yet, however many are missing',
    ({ servers }) => become('Scheduled', ...servers),
    'moved',
    'moved',
  ],
  ['the override on the server', ({ server }) => mark(server, OVERRIDE), 'override', 'override'],
  [
    'the override on the namespace of a match',
    ({ server, namespace }) => [become('Allocated', server), mark(namespace, OVERRIDE)],
    'override',
    'override',
  ],
  [
    'a namespace that the selector leaves out',
    ({ configuration }) => (configuration.webhooks[0].namespaceSelector = { matchLabels: { a: 'b' } }),
    'allow',
    'not-selected',
  ],
  [
    "no configuration under the guard's name",
    ({ configuration }) => (configuration.gone = true),
    'unchecked',
    'read-error',
  ],
];

for (const [name, change, decision, code] of ROWS) {
  t.test(name, async (t) => {
    const judge = (review, options) => {
      const cluster = world();
      change(cluster);
      return admit(review, cluster.objects, { ...ENFORCE, ...options });
    };
    const status = ['moved', 'waiting'].includes(decision) ? 429 : undefined;
    const answer = await judge(evict({}, { userInfo: { username: 'system:kube-controller-manager' } }));
    t.same([answer.decision, answer.code, answer.status?.code], [decision, code, status]);
    t.same(answer.deleted, decision === 'moved' ? ['arena-1-0'] : []);
    t.equal(answer.status?.details, undefined, 'no retryAfterSeconds');

    for (const review of [evict({ deleteOptions: { dryRun: ['All'] } }), evict({}, { dryRun: true })]) {
      const dry = await judge(review);
      t.same([dry.status?.code, dry.dryRun, dry.deleted], [status, true, []], 'a dry run');
    }
    for (const drainMode of ['warn', 'dry-run']) {
      const mild = await judge(evict(), { drainMode });
      t.same(
        [mild.allowed, mild.deleted, mild.warnings.length],
        [true, [], (status || decision === 'unchecked') && drainMode === 'warn' ? 1 : 0],
        drainMode,
      );
    }
  });
}

t.test('what kubectl prints', async (t) => {
  const told = async (states, options) => admit(evict(), world(states).objects, { ...ENFORCE, ...options });
  t.equal(
    (await told(['Allocated'])).message,
    'GameServer n/arena-1-0 has a match in progress. The drain goes on when it ends. To call the drain off, stop it and uncordon the node',
  );
  t.equal(
    (await told(['Ready', 'Starting'])).message,
    'Fleet n/arena has 1 server Ready, and wants 2. The drain waits for replacements before it moves more',
  );
  t.equal(
    (await told(['Ready'])).message,
    'GameServer n/arena-1-0 was idle, and is being moved off node node-1',
  );
  t.same((await told(['Ready'], { mode: 'warn' })).warnings, [
    "Agones's disruption budget holds up the drain until this idle server has been played; agones-guard can move it",
  ]);
  const stuck = world();
  tolerating({ operator: 'Exists' })(stuck);
  t.equal(
    (await admit(evict(), stuck.objects, ENFORCE)).message,
    "GameServer n/arena-1-0 is idle, but its replacement could land on this node again: its pod tolerates the node's cordon and taints. Take that out of the template of Fleet arena",
  );

  const { objects, server } = world();
  mark(server, { ownerReferences: [] });
  t.match(commandsIn((await admit(evict(), objects, ENFORCE)).message), [
    /^kubectl patch gameservers arena-1-0 .*"op":"test","path":"\/status\/state","value":"Ready"/,
  ]);
});

t.test('the command for a server whose set is being deleted does not skip it', async (t) => {
  const { objects, set } = world();
  mark(set, DELETING);
  t.notMatch(commandsIn((await admit(evict(), objects, ENFORCE)).message)[0], 'GameServerSet');
});

t.test("another pod's eviction costs one read", async (t) => {
  const { objects, pod } = world();
  mark(pod, { ownerReferences: [] });
  t.same((await admit(evict(), objects, ENFORCE)).calls, ['/api/v1/namespaces/n/pods/arena-1-0']);
});

t.test('an allocation in the instant before the deletion wins', async (t) => {
  const { objects, server } = world();
  const before = ({ verb }) =>
    verb === 'delete' && [become('Allocated', server), mark(server, { resourceVersion: '2' })];
  const { code, status, deleted } = await admit(evict(), objects, { ...ENFORCE, before });
  t.same([code, status.code, deleted], ['server-changed', 429, []]);
});

t.test('bad input passes, deletes nothing, and says why', async (t) => {
  const passes = async (review, options, reason) => {
    const answer = await admit(review, world().objects, { ...ENFORCE, ...options });
    t.same([answer.allowed, answer.deleted], [true, []]);
    t.equal(answer.decision, 'unchecked');
    t.match(answer.reason, reason);
  };
  for (const object of [
    undefined,
    null,
    'text',
    {},
    { metadata: { name: 'arena-1-1' } },
    { metadata: { name: 'arena-1-0', namespace: 'm' } },
  ])
    await passes(evict({}, { object }), {}, /malformed/);
  await passes(evict({ deleteOptions: { dryRun: 'All' } }), {}, /malformed: deleteOptions.dryRun/);
  await passes(evict({}, { namespace: undefined }), {}, /malformed/);
  await passes(eviction('n', '../x'), {}, /is not a Kubernetes name/);
  for (const plural of 'pods gameservers nodes namespaces validatingwebhookconfigurations gameserversets deployments fleets'.split(
    ' ',
  ))
    for (const status of [403, 504])
      await passes(evict(), { failing: { [plural]: status } }, new RegExp(plural));
  const before = (call) => {
    if (call.verb === 'delete')
      throw ApiError.fromResponse(call, 403, 'it cannot delete resource "gameservers"');
  };
  await passes(evict(), { before }, /could not be moved: missing permission to delete gameservers/);
  t.same(
    (await admit(evict({ deleteOptions: { preconditions: { uid: 'other' } } }), world().objects, ENFORCE))
      .deleted,
    [],
  );
});

t.test('a burst shares its count, and stops when a quarter is missing', async (t) => {
  const { objects, servers } = world([...ready(950), ...Array(250).fill('Starting')]);
  const send = await fakeGuard(objects, ENFORCE);
  const answers = await Promise.all(
    servers.slice(0, 110).map(({ metadata }) => send(eviction('n', metadata.name))),
  );
  t.equal(answers[0].deleted.length, 50);
  t.equal(answers.filter(({ code }) => code === 'too-few-ready').length, 60);
  t.ok(
    answers[0].calls.filter((path) => path.includes('includeObject')).length <= 10,
    'two counts at most, of five pages each',
  );
});

t.test('servers that are not Ready are moved a quarter at a time too, and all in the end', async (t) => {
  const { objects, servers } = world(Array(8).fill('Scheduled'));
  let late = 0;
  const now = performance.now.bind(performance);
  t.capture(performance, 'now', () => now() + late);
  const send = await fakeGuard(objects, ENFORCE);
  const round = async () =>
    (await Promise.all(servers.map(({ metadata }) => send(eviction('n', metadata.name)))))[0].deleted.length;
  const moved = [await round(), await round()];
  for (let left = 3; left > 0; left--) {
    late += 5000;
    moved.push(await round());
  }
  t.same(moved, [2, 2, 4, 6, 8]);
});

property(
  t,
  'however the calls of two replicas interleave, half stays Ready, and no match goes',
  [fc.integer({ min: 4, max: 14 }), fc.nat(3), fc.infiniteStream(fc.nat(6))],
  async (idle, matches, delays) => {
    const { objects, servers } = world([...ready(idle), ...Array(matches).fill('Allocated')]);
    const pause = async (turns) => {
      for (let left = turns; left > 0; left--) await new Promise(setImmediate);
    };
    const before = () => pause(delays.next().value);
    const replicas = await Promise.all([1, 2].map(() => fakeGuard(objects, { ...ENFORCE, before })));
    await Promise.all(
      [...servers, ...servers].map(async ({ metadata }) => {
        await pause(8 * delays.next().value);
        await replicas[delays.next().value % 2](eviction('n', metadata.name));
      }),
    );
    const gone = servers.filter(({ metadata }) => metadata.deletionTimestamp);
    assert.ok(gone.length >= Math.floor(idle / 4) && gone.length <= idle / 2, `${gone.length} of ${idle}`);
    assert.ok(gone.every(({ status }) => status.state === 'Ready'));
  },
  40,
);

t.test('a dry run of an eviction is told of too few Ready servers too', async (t) => {
  const { objects } = world(['Ready', 'Starting']);
  t.has(await admit(evict({}, { dryRun: true }), objects, ENFORCE), { code: 'too-few-ready', deleted: [] });
});
