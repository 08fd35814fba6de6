// Can players get a server? The four answers, and the one finding that explains a Fleet that is not serving.
import t from 'tap';
import { hasTraceOfFleet } from '../../dist/commands/doctor.js';
import { DoctorRun } from '../../dist/doctor/run.js';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { DELETING, fakeApi, releasedBy, withMetadata } from '../support/offline/fake-cluster.js';
import {
  ago,
  agones,
  commandsOf,
  event,
  examine,
  fleet,
  helmRecord,
  scaler,
  server,
  without,
} from './world.js';

const see = (objects, options) => examine([agones(), ...objects], options);
const arena = (servers, options) => fleet('arena', servers.length, { v1: servers }, options);
const STARTING = { state: 'Scheduled', age: 20, pod: { phase: 'Running' } };
const NO_IMAGE = {
  state: 'Scheduled',
  age: 5,
  pod: { containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull', message: 'not found' } } }] },
};
const EXITED = {
  containerStatuses: [
    { name: 'game', state: { terminated: { exitCode: 0, finishedAt: ago(30) } } },
    { name: 'logs', state: { running: {} } },
  ],
};
const lostNode = { ...make.node('lost'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };
const buffer = (fields) => ({ type: 'Buffer', buffer: { bufferSize: 1, maxReplicas: 9, ...fields } });
const WEBHOOK = { type: 'Webhook', webhook: { url: 'http://scaler.invalid' } };
const nightly = { type: 'Schedule', schedule: { activePeriod: { startCron: '0 2 * * *', duration: '1h' } } };
const chain = (...policies) => ({ type: 'Chain', chain: policies });
const CLOSED = { labels: { accepting: 'false' } };

/** A Fleet that is scaled on a Counter or a List of 10. Each server is its state, its players, and any marks. */
function shared(servers, { type = 'Counter', policy, overflow = CLOSED, age = 3 } = {}) {
  const of = type === 'Counter' ? 'counters' : 'lists';
  const objects = structuredClone(
    arena(
      servers.map(([state]) => ({ state, age })),
      { age },
    ),
  );
  for (const { spec } of objects.slice(0, 2)) {
    spec.template.metadata = { labels: { accepting: 'true' } };
    spec.template.spec[of] = { players: { capacity: 10 } };
    spec.allocationOverflow = overflow;
  }
  const count = servers.reduce((sum, [, players]) => sum + players, 0);
  objects[0].status = { [of]: { players: { count, capacity: 10 * servers.length } } };
  for (const [index, { metadata, status }] of objects.filter(({ kind }) => kind === 'GameServer').entries()) {
    const [, players, marks] = servers[index];
    status[of] = { players: { capacity: 10, count: players, values: Array(players).fill('a') } };
    metadata.labels = { ...metadata.labels, ...marks?.labels };
    metadata.annotations = { 'agones.dev/last-allocated': ago(age), ...marks?.annotations };
  }
  const fields = { key: 'players', bufferSize: 5, maxCapacity: 100, ...policy };
  return [...objects, scaler('arena', { type, [type.toLowerCase()]: fields })];
}

t.test("each Fleet's answer, and its findings", async (t) => {
  const byAnnotation = { annotations: { closed: 'yes' } };
  const justMade = (object) => withMetadata(object, { creationTimestamp: ago(1) });
  const cases = {
    'a Ready server': [arena(['Ready', 'Allocated']), 'serving'],
    'a Ready server of an old build': [fleet('arena', 2, { v1: ['Ready'], v2: [STARTING] }), 'serving'],
    'a shared server with room': [shared([['Allocated', 9]]), 'serving'],
    'in a List': [shared([['Allocated', 9]], { type: 'List' }), 'serving'],
    'at its ceiling': [shared([['Allocated', 9]], { policy: { maxCapacity: 10 }, age: 3600 }), 'serving'],
    'with no allocationOverflow': [shared([['Allocated', 9]], { overflow: null }), 'serving'],
    'beside a closed one': [
      shared([
        ['Allocated', 1, CLOSED],
        ['Allocated', 9],
      ]),
      'serving',
    ],
    'a Ready server with a mark that hides nothing': [
      shared([['Ready', 0, byAnnotation]], { overflow: byAnnotation }),
      'serving',
    ],
    'one of two nodes is lost': [
      [...arena([{ state: 'Ready', node: 'lost' }, 'Ready']), lostNode],
      'serving',
    ],

    'matches fill it': [arena(['Allocated', 'Reserved']), 'full'],
    'a Counter that no autoscaler works on': [shared([['Allocated', 1]]).slice(0, -1), 'full'],

    'at 0': [arena([]), 'parked'],
    'at 0, with a match left': [fleet('arena', 0, { v1: ['Allocated'] }), 'parked'],
    'its autoscaler agrees': [[...arena([]), scaler('arena', WEBHOOK, { desiredReplicas: 0 })], 'parked'],
    'before its Schedule': [
      [...arena([]), justMade(scaler('arena', make.schedule(1, 2), { able: false }))],
      'parked',
    ],
    'after its Schedule': [
      [...arena([]), justMade(scaler('arena', make.schedule(-2, -1), { able: false }))],
      'parked',
    ],
    'outside its cron period': [[...arena([]), scaler('arena', nightly, { able: false })], 'parked'],

    starting: [arena([STARTING], { age: 20 }), 'not-serving'],
    'its cron period has not been evaluated': [
      [...arena([]), justMade(scaler('arena', nightly, { able: false }))],
      'not-serving',
    ],
    'one of its Schedules is open': [
      [
        ...arena([]),
        justMade(scaler('arena', chain(make.schedule(1, 2), make.schedule(-1, 1)), { able: false })),
      ],
      'not-serving',
    ],
    'its autoscaler has just asked for servers': [
      [...arena([]), justMade(scaler('arena', WEBHOOK, { desiredReplicas: 2 }))],
      'not-serving',
    ],
    'a shared server that is starting': [shared([['Scheduled', 0]]), 'not-serving'],
    'its autoscaler has not run': [
      [...arena([]), justMade(scaler('arena', buffer(), { able: false }))],
      'not-serving',
    ],
    'a new reservation': [[...arena(['Reserved'], { age: 20 }), scaler('arena', buffer())], 'not-serving'],
    'its shared server has just filled': [shared([['Allocated', 10]]), 'not-serving'],
    'or its List': [shared([['Allocated', 10]], { type: 'List' }), 'not-serving'],
    'a closed server whose room is below the buffer': [shared([['Allocated', 6, CLOSED]]), 'not-serving'],

    'a closed server whose room fills the buffer': [
      shared([['Allocated', 5, CLOSED]]),
      'not-serving',
      'buffer-unusable',
    ],
    "closed by its set's allocationOverflow, which the Fleet has dropped since": [
      shared([['Allocated', 5, CLOSED]]).map((each) =>
        each.kind === 'Fleet' ? { ...each, spec: { ...each.spec, allocationOverflow: undefined } } : each,
      ),
      'not-serving',
      'buffer-unusable',
    ],
    'closed by an annotation': [
      shared([['Allocated', 1, byAnnotation]], { overflow: byAnnotation }),
      'not-serving',
      'buffer-unusable',
    ],
    'with a percentage': [
      shared([['Allocated', 1, CLOSED]], { policy: { bufferSize: '50%' } }),
      'not-serving',
      'buffer-unusable',
    ],
    'reservations that last': [
      [...arena(['Allocated', 'Reserved']), scaler('arena', buffer())],
      'not-serving',
      'buffer-unusable',
    ],
    'full shared servers at the ceiling': [
      shared([['Allocated', 10]], { policy: { maxCapacity: 10 } }),
      'not-serving',
      'fleet-full',
    ],
    'its only node is lost': [
      [...arena([{ state: 'Ready', node: 'lost' }]), lostNode],
      'not-serving',
      'fleet-not-serving',
    ],
    'its server returned to Ready with its mark': [
      shared([['Ready', 0, CLOSED]]),
      'not-serving',
      'fleet-not-serving',
    ],
    'its server is stuck in RequestReady': [arena(['RequestReady']), 'not-serving', 'fleet-not-serving'],
    'or in its deletion': [arena([{ state: 'Ready', more: DELETING }]), 'not-serving', 'fleet-not-serving'],
    'its autoscaler never runs': [
      [...arena([]), scaler('arena', buffer(), { able: false })],
      'not-serving',
      'fleet-not-serving',
    ],
    'its webhook asks for no more': [
      [...arena(['Allocated']), scaler('arena', WEBHOOK)],
      'not-serving',
      'fleet-not-serving',
    ],
  };
  for (const [name, [objects, answer, id]] of Object.entries(cases)) {
    const { answers, ids, skipped } = await see(objects);
    t.same([answers, ids, skipped], [[answer], id ? [id] : [], []], name);
  }
});

t.test('a cause on another object is the one finding, and the Fleet its symptom', async (t) => {
  const failing = scaler('arena', WEBHOOK, { able: false });
  for (const [objects, cause] of [
    [[agones(), arena([{ state: 'Ready', pod: EXITED }])], 'game-exited'],
    [[agones(), arena([]), failing, event(failing, 'FleetAutoscaler', 'refused')], 'autoscaler-failing'],
    [[agones({ available: false }), fleet('arena', 2, { v1: [] })], 'controller-down'],
  ]) {
    const { ids, text } = await examine(objects);
    t.same(ids, [cause, 'fleet-not-serving']);
    t.match(text, /It causes fleet-not-serving: Fleet\/games\/arena[^]*1 finding, with 1 symptom\.$/);
  }
});

t.test('where no check knows why, the finding says what it sees', async (t) => {
  const [finding] = (await see(arena(['RequestReady', 'Allocated']))).findings;
  t.match(
    finding.cause,
    /nothing has changed for 60m\. It wants 2 servers, and has 1 match\. Its other servers are RequestReady\.$/,
  );
});

t.test('the larger buffer keeps to the bounds that Agones accepts', async (t) => {
  const valuesIn = ({ findings: [{ steps }] }) =>
    steps.slice(0, 2).map(({ commands }) =>
      commands[0]
        .match(/(?<="replace","path":"[^"]*\/)\w+","value":[^}]*/g)
        .join()
        .replaceAll('","value":', '='),
    );
  t.same(valuesIn(await see(shared([['Allocated', 1, CLOSED]], { policy: { minCapacity: 10 } }))), [
    'bufferSize=15,maxCapacity=110,minCapacity=15',
    'bufferSize=5,maxCapacity=100,minCapacity=10',
  ]);
  t.same(
    valuesIn(
      await see([
        arena(['Reserved', 'Reserved']),
        scaler('arena', buffer({ bufferSize: '30%', minReplicas: 2 })),
      ]),
    ),
    ['bufferSize=3,maxReplicas=11,minReplicas=3', 'bufferSize="30%",maxReplicas=9,minReplicas=2'],
  );
});

t.test(
  'the last line counts the Fleets that give no server, and a parked one is a note only with --fleet',
  async (t) => {
    const objects = [
      fleet('a', 1, { v1: ['Allocated'] }),
      fleet('b', 1, { v1: [STARTING] }),
      fleet('c', 0, {}),
    ];
    const { text, notes } = await see(objects);
    t.match(
      text,
      /\nNo findings\. 1 Fleet is full\. 1 Fleet has no server for players yet, and may be starting\.$/,
    );
    t.match(notes, { length: 1, 0: /^Fleet games\/a is full/ });
    t.match((await see(objects, { fleet: 'c' })).notes, [
      /^Fleet games\/c is parked.*no autoscaler scales it\.$/,
    ]);
  },
);

t.test('a read that fails gives no answer', async (t) => {
  for (const plural of ['gameservers', 'fleetautoscalers', 'pods', 'nodes']) {
    const { answers, skipCodes } = await see(arena([{ state: 'Ready', node: 'a' }]), {
      failing: { [plural]: 500 },
    });
    t.same([answers, skipCodes['fleet-not-serving']], [[], 'error'], plural);
  }
});

t.test(
  'a build that cannot start is one finding with a rollback, whatever is left of the old one',
  async (t) => {
    const [own, ...oldHasGone] = fleet('arena', 2, { v2: [NO_IMAGE] }, { age: 60 });
    for (const [objects, severity, rollback] of [
      [fleet('arena', 2, { v1: ['Ready'], v2: [NO_IMAGE] }), 'warning', '"value":"v1"'],
      [fleet('arena', 2, { v1: ['Allocated'], v2: [NO_IMAGE] }), 'error', '"value":"v1"'],
      [
        [withMetadata(own, { creationTimestamp: ago(3600) }), ...oldHasGone],
        'error',
        'put the old template back',
      ],
    ]) {
      const { findings, notes } = await see(objects);
      t.match(findings, { length: 1, 0: { id: 'rollout-stalled', severity, cause: 'ErrImagePull' } });
      t.match(textOf(findings[0]) + commandsOf(findings[0]), rollback);
      t.same(notes, []);
    }
    t.same(
      (await see(fleet('arena', 2, { v1: ['Allocated'], v2: [STARTING] }))).notes,
      [],
      'nor does it wait only for matches',
    );
    t.same((await see(fleet('arena', 3, { v1: ['Allocated'], v2: ['Ready', NO_IMAGE] }))).ids, [
      'servers-not-ready',
    ]);
  },
);

t.test('under Helm it is a rollback of one revision, or else a change to the chart', async (t) => {
  const metadata = { annotations: releasedBy('game', 'games') };
  const broken = fleet('arena', 2, { v1: ['Ready'], v2: [NO_IMAGE] }, { metadata });
  const chart = [make.fleet(undefined, 'arena', 2)];
  const records = [
    helmRecord('games', 'game', chart, { status: 'superseded' }),
    helmRecord('games', 'game', chart, { revision: 2 }),
  ];
  const lastStep = async (options) =>
    (await see([broken, records], options)).of('rollout-stalled').steps.at(-1);
  t.same((await lastStep()).commands, ['helm rollback game 1 --namespace games']);
  t.match(await lastStep({ readOnly: true }), {
    commands: { length: 0 },
    text: /old template, with v1, back in the chart of Helm release game/,
  });
});

t.test('so is a build that crashes soon after it is Ready', async (t) => {
  const crashes = [5, 20, 40].map((age) =>
    event(
      { kind: 'GameServer', metadata: { name: `arena-v2-${age}`, namespace: 'games' } },
      'Unhealthy',
      'crashed',
      age,
    ),
  );
  for (const state of ['Ready', 'Scheduled']) {
    const { findings } = await see([
      fleet('arena', 2, { v1: ['Allocated'], v2: [{ state, age: 5 }] }),
      crashes,
    ]);
    t.match(findings, { length: 1, 0: { id: 'rollout-stalled' } }, state);
    t.match(commandsOf(findings[0]), '"value":"v1"');
  }
});

t.test('a missing ConfigMap or Secret counts early, but not the disk of a claim', async (t) => {
  const mount = {
    ...event(
      { kind: 'Pod', metadata: { name: 'arena-v1-0', namespace: 'games' } },
      'FailedMount',
      'not found',
    ),
    count: 5,
  };
  const withVolume = (volume) =>
    see([arena([{ state: 'Scheduled', age: 25, podSpec: { volumes: [volume] } }]), mount]);
  t.match((await withVolume({ configMap: {} })).findings, [
    { id: 'servers-not-ready', cause: 'FailedMount: not found' },
  ]);
  t.same((await withVolume({ persistentVolumeClaim: {} })).ids, []);
});

t.test('fleet-missing', async (t) => {
  const record = (options) => helmRecord('games', 'game', [make.fleet(undefined, 'arena', 1)], options);
  const { findings } = await see([record()]);
  t.match(findings, { length: 1, 0: { id: 'fleet-missing', object: 'Fleet/games/arena' } });
  t.equal(commandsOf(findings[0]), 'helm rollback game 1 --namespace games');
  t.equal(
    commandsOf((await see([record({ storedIn: 'flux' })])).findings[0]),
    '',
    'Helm would put it where Flux keeps the record',
  );
  for (const [objects, options] of [
    [[record(), arena(['Ready'])]],
    [[record(), record({ revision: 2, status: 'pending-upgrade' })]],
    [[record({ status: 'uninstalled' })]],
    [[record()], { fleet: 'other' }],
  ])
    t.same((await see(objects, options)).ids, []);
  t.match(
    (await see([record()], { readOnly: true })).notes.join(),
    'Could not tell whether a Helm release has lost a Fleet',
  );
});

t.test('a match that is older than a day is a note by name, unless it is a world', async (t) => {
  const since = (hours) => ({
    state: 'Allocated',
    age: 9e6,
    more: { annotations: { 'agones.dev/last-allocated': ago(hours * 3600) } },
  });
  const objects = structuredClone(arena(['Ready', since(23), since(25), since(100)]));
  const { notes } = await see(objects);
  t.match(notes, {
    length: 1,
    0: /has 2 matches older than a day: GameServer arena-v1-3 and arena-v1-2\. The oldest began 4d ago/,
  });
  t.notMatch(notes[0], 'kubectl');
  const { spec } = objects[1].spec.template.spec.template;
  spec.volumes = [{ name: 'save', persistentVolumeClaim: { claimName: 'save' } }];
  spec.containers[0].volumeMounts = [{ name: 'save', mountPath: '/save' }];
  t.same((await see(objects)).notes, []);
});

t.test('a lone GameServer whose pod runs another image is a note', async (t) => {
  const notesWith = async (image) =>
    (await see([server('solo', { state: 'Ready', podSpec: { containers: [{ name: 'game', image }] } })]))
      .notes;
  t.match(await notesWith('game:old'), [
    /^GameServer games\/solo names the image game, but its pod still runs game:old\./,
  ]);
  for (const image of ['game', 'mirror.invalid/game', 'game@sha256:abc'])
    t.same(await notesWith(image), [], image);
});

t.test('--fleet takes the name that an alert gives for an autoscaler whose Fleet is missing', async (t) => {
  const knows = (name) => hasTraceOfFleet(new DoctorRun(fakeApi([scaler('arena')]), 'games', 'games', name));
  t.same([await knows('arena'), await knows('typo')], [true, false]);
});

t.test('a missing account that only old matches run as is a warning about those matches', async (t) => {
  const withAccount = (objects, ...names) => {
    const copy = structuredClone(objects);
    for (const { spec } of copy.filter(({ metadata }) => names.includes(metadata.name)))
      spec.template.spec.template.spec.serviceAccountName = 'old';
    return copy;
  };
  const rolled = fleet('arena', 3, { v1: ['Allocated', 'Allocated'], v2: ['Ready'] });
  const deleted = without(arena(['Allocated', 'Allocated']), 'Fleet');
  for (const objects of [rolled, deleted]) {
    const { findings } = await see(withAccount(objects, 'arena-v1'));
    t.match(findings, {
      length: 1,
      0: { id: 'sdk-account-missing', severity: 'warning', cause: '2 matches cannot tell Agones' },
    });
    t.match(textOf(findings[0]), /once its players have left.*kubectl patch gameservers\S* arena-v1-0/);
    t.equal(commandsOf(findings[0]), '');
  }
  const inUse = withAccount(arena(['Allocated']), 'arena', 'arena-v1');
  t.match((await see(inUse)).findings, [{ severity: 'error', cause: 'goes to Error' }]);
  const twoUsers = withAccount([...deleted, ...fleet('other', 0, {})], 'arena-v1', 'other');
  t.match(
    (await see(twoUsers, { fleet: 'arena' })).findings,
    [{ severity: 'error' }],
    'another Fleet needs it',
  );
});

t.test('a sync of Argo CD that the guard has refused is a note, with the way back', async (t) => {
  const argo = 'system:serviceaccount:argocd:argocd-application-controller';
  const message = `${'Denied. '.repeat(100)}To go back, revert the commit.`;
  const notesOn = async (reason, user, age) => {
    const denial = event(make.fleet('games', 'world', 1), reason, message, age);
    return (await see([withMetadata(denial, { annotations: { 'agones-guard/user': user } })])).notes;
  };
  for (const reason of ['DeletionDenied', 'CreationDenied'])
    t.match(await notesOn(reason, argo, 1200), [
      /^The guard refused a sync of Argo CD 20m ago, at Fleet games\/world\..*revert the commit\.$/,
    ]);
  t.same(await notesOn('DeletionDenied', 'alice', 5), []);
  t.same(await notesOn('DeletionWouldBeDenied', argo, 5), []);
  t.same(await notesOn('DeletionDenied', argo, 4000), []);
});
