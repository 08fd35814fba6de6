// What holds up a node's drain, and the matches that outlive their Fleet or its count.
import t from 'tap';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { DELETING, withMetadata } from '../support/offline/fake-cluster.js';
import { ago, agones, commandsOf, event, examine, fleet, guard, scaler, server, without } from './world.js';

const see = (objects, options) => examine([agones(), ...objects.flat()], options);
const cordoned = { ...make.node('node-1'), spec: { unschedulable: true } };
const NODES = [cordoned, make.node('node-2')];
const on = (node, state, more) => ({ state, node, ...more });
const arena = (servers, options) => fleet('arena', servers.length, { v1: servers }, options);
const ENFORCING = { modes: { drain: 'enforce' } };

t.test('drain-blocked', async (t) => {
  const mixed = arena([on('node-1', 'Ready'), on('node-1', 'Allocated'), on('node-2', 'Ready')]);
  const { findings } = await see([cordoned, make.node('node-2'), mixed]);
  t.match(findings, {
    length: 1,
    0: {
      id: 'drain-blocked',
      object: 'Node/node-1',
      cause: /1 idle server \(arena-v1-0\).*waits for 1 match/,
    },
  });
  t.match(textOf(findings[0]), 'set drainMode=enforce');

  const evictable = on('node-1', 'Ready', { podLabels: { 'agones.dev/safe-to-evict': 'true' } });
  for (const [objects, options, notes] of [
    [
      arena([on('node-1', 'Allocated'), on('node-2', 'Ready')]),
      {},
      [/waits only for 1 match to end. The oldest began 60m ago/],
    ],
    [[...mixed, ...guard()], ENFORCING, [/The guard moves them while/]],
    [arena([evictable]), {}, []],
    [
      mixed,
      { failing: { nodes: 403 } },
      Array(2).fill(/^Could not tell .* missing permission to list nodes/),
    ],
  ]) {
    const report = await see([cordoned, objects], options);
    t.same([report.ids, report.skipped, report.notes.length], [[], [], notes.length]);
    t.match(report.notes, notes);
  }
  const override = { more: { annotations: { 'agones-guard/allow-deletion': 'true' } } };
  for (const objects of [
    [arena([on('node-1', 'Ready', override)]), guard()],
    [
      mixed,
      make.namespace('tagged', { labels: { a: 'b' } }),
      guard({ namespaceSelector: { matchLabels: { a: 'b' } } }),
    ],
  ])
    t.same((await see([cordoned, ...objects], ENFORCING)).ids, ['drain-blocked'], 'the rule is off for it');

  t.notMatch(textOf(findings[0]), 'First');
  t.match(textOf((await see([cordoned, mixed])).of('drain-blocked')), /^First add or uncordon a node/);
  const failing = arena([on('node-1', 'Ready'), 'Error']);
  t.match(
    textOf((await see([cordoned, make.node('node-2'), failing])).of('drain-blocked')),
    /^First repair servers-not-ready/,
  );
  t.match((await see([{ ...make.node('node-2'), status: {} }, mixed])).notes, [
    /^Node node-2 is not Ready.* 1 Ready server/,
  ]);

  const lone = await see(
    [cordoned, make.node('node-2'), server('solo', on('node-1', 'Ready')), guard()],
    ENFORCING,
  );
  t.match(textOf(lone.of('drain-blocked')), /^No Fleet replaces solo/);
});

t.test(
  'without a budget or the guard nothing holds a drain, and an unknown mode is no finding',
  async (t) => {
    const games = arena([on('node-1', 'Ready'), on('node-1', 'Allocated')]);
    const bare = [without(agones(), 'PodDisruptionBudget'), NODES, games];
    t.match(await examine(bare), {
      ids: { length: 0 },
      notes: { length: 1, 0: /drain does not wait for its matches/ },
    });
    t.match((await examine([...bare, guard()], ENFORCING)).notes, [
      /waits for its matches only while the guard is up/,
      /guard moves them/,
    ]);
    const { ids, skipCodes, notes } = await examine([...bare, guard()], { readOnly: true });
    t.same([ids, skipCodes['drain-blocked']], [[], 'privileged']);
    t.match(notes.join(), "only if the guard's drain rule enforces");
  },
);

t.test('a server that could land on the same node again', async (t) => {
  const withPod = (podSpec, state = 'Ready', inTemplate = podSpec) => {
    const [own, ...rest] = arena([on('node-1', state, { podSpec }), 'Ready']);
    Object.assign(own.spec.template.spec.template.spec, inTemplate);
    return see([NODES, guard(), own, rest], ENFORCING);
  };
  const tolerations = [{ key: 'games', operator: 'Exists' }, { operator: 'Exists' }];
  for (const state of ['Ready', 'Allocated'])
    for (const [podSpec, why, removed] of [
      [{ tolerations }, 'tolerates', 'tolerations/1'],
      [{ nodeName: 'node-1' }, 'has a nodeName', 'nodeName'],
    ]) {
      const { findings, notes } = await withPod(podSpec, state);
      t.match(findings, {
        length: 1,
        0: { id: 'drain-blocked', cause: new RegExp(`arena-v1-0.*again.*${why}`) },
      });
      t.same(
        commandsOf(findings[0]).match(/(?<="remove","path":"\/spec\/template\/spec\/template\/spec\/)[^"]*/g),
        [removed],
      );
      t.same(notes, []);
    }
  t.same((await withPod({ tolerations: tolerations.slice(0, 1) })).ids, []);
  t.same((await withPod({ tolerations }, 'Allocated', {})).ids, [], 'its replacement has the new template');
  t.equal(commandsOf((await withPod({ tolerations }, 'Ready', {})).of('drain-blocked')), '');
});

t.test("a budget that refuses another pod's eviction", async (t) => {
  const extensions = agones().find(
    ({ kind, metadata }) => kind === 'Deployment' && metadata.name === 'agones-extensions',
  );
  const withBudget = ({
    labels = extensions.spec.template.metadata.labels,
    age = 0,
    owner,
    ...status
  } = {}) => {
    const metadata = {
      namespace: 'agones-system',
      name: 'it',
      labels,
      ownerReferences: owner && [{ kind: owner }],
    };
    return see([
      NODES,
      { kind: 'Pod', metadata, spec: { nodeName: 'node-1' }, status: { phase: 'Running' } },
      {
        kind: 'PodDisruptionBudget',
        metadata: { name: 'one', namespace: 'agones-system' },
        spec: { minAvailable: 1, selector: { matchLabels: labels } },
        status: {
          disruptionsAllowed: 0,
          expectedPods: 1,
          currentHealthy: 1,
          desiredHealthy: 1,
          conditions: [{ lastTransitionTime: ago(age) }],
          ...status,
        },
      },
    ]);
  };
  const { findings } = await withBudget();
  t.match(findings, {
    length: 1,
    0: { object: 'Node/node-1', cause: 'PodDisruptionBudget agones-system/one refuses to evict pod it' },
  });
  t.equal(
    commandsOf(findings[0]),
    'kubectl scale deployment agones-extensions --namespace agones-system --replicas=2',
  );
  for (const other of [{ labels: { app: 'database' } }, { expectedPods: 2, age: 200 }])
    t.match(
      commandsOf((await withBudget(other)).of('drain-blocked')),
      /^kubectl describe poddisruptionbudget one [^\n]*$/,
    );
  for (const fine of [{ disruptionsAllowed: 1 }, { expectedPods: 2 }, { owner: 'DaemonSet' }])
    t.same((await withBudget(fine)).ids, []);
});

const allocated = (seconds, more) =>
  on('node-1', 'Allocated', {
    more: { annotations: { 'agones.dev/last-allocated': ago(seconds) } },
    ...more,
  });

/** The set and servers of a Fleet, scaled to 0 a minute ago. */
function drained(servers, metadata) {
  const [, set, ...rest] = arena(servers);
  const managedFields = [{ time: ago(60), fieldsV1: { 'f:spec': {} } }];
  return [
    { ...withMetadata(set, { managedFields, ...metadata }), spec: { ...set.spec, replicas: 0 } },
    ...rest,
  ];
}
const RELEASED = { ownerReferences: [], labels: { 'agones-guard/draining': 'true' } };

t.test('a server that is still being allocated', async (t) => {
  const BUSY = 'GameServer arena-v1-0 is still being allocated, so waiting will not end it';
  const [empty] = fleet('arena', 0, { v1: [] });
  t.match((await see([empty, drained([allocated(3), allocated(70)])])).notes, [BUSY]);
  t.match((await see([drained([allocated(3)], RELEASED)])).notes.join(), BUSY);
  for (const servers of [[allocated(58)], [allocated(3), 'Ready']])
    t.same((await see([empty, drained(servers)])).notes, []);

  const games = arena([allocated(3), on('node-2', 'Ready')]);
  const twice = (reason) => ({ ...event(games[2], reason, reason), type: 'Normal', count: 2 });
  t.match((await see([NODES, games, twice('Allocated')])).notes, { length: 1, 0: BUSY });
  t.match((await see([NODES, games, twice('Allocated'), twice('Ready')])).notes, {
    length: 1,
    0: 'waits only for',
  });
});

t.test("a deleted Fleet's matches are a note, and no part of a new Fleet of that name", async (t) => {
  const released = drained([allocated(1500), allocated(300)], RELEASED);
  const held = without(released, 'GameServerSet');
  const renewed = [
    ...fleet('arena', 1, { v2: ['Ready'] }),
    scaler('arena', { type: 'Buffer', buffer: { bufferSize: 1, maxReplicas: 2 } }),
  ];
  for (const [left, fate] of [
    [released, /ago\.$/],
    [[...held, ...guard()], /Only the admission policy agones-guard-matches holds its servers/],
    [held, /no admission policy holds them/],
  ])
    for (const beside of [[], renewed, fleet('arena', 1, { v2: [] }, { age: 1 })]) {
      const { ids, notes, text } = await see([left, beside]);
      t.same([ids, notes.length], [[], 1]);
      t.match(notes[0], /^Fleet games\/arena was deleted, and still has 2 matches. The oldest began 25m ago/);
      t.match(notes[0], fate);
      t.notMatch(text, /This ends|kubectl delete/);
      t.notMatch(text, /^games\/arena +\d+ +2 /m);
    }
  const [, ...twoSets] = fleet('arena', 2, { v1: ['Allocated'], v2: ['Allocated'] });
  t.match((await see([twoSets])).notes, {
    length: 1,
    0: /still has 2 matches.*has not released GameServerSet arena-v1 and arena-v2/,
  });
  for (const [left, options] of [
    [drained([allocated(300)])],
    [released, { failing: { gameserversets: 403 } }],
  ]) {
    const notes = (await see([left], options)).notes.join();
    t.same([/was deleted/.test(notes), /policy/.test(notes)], [true, false], 'nothing shows that it is held');
  }
  const [stuck] = arena([], { metadata: DELETING });
  t.match((await see([stuck, drained([allocated(300)], DELETING)])).notes, [
    /stays in Terminating behind 1 match.*ends no match: `kubectl delete fleets arena .*--cascade=background/,
  ]);
});

t.test('an empty released set is a note only where no guard will remove it', async (t) => {
  const empty = drained([], RELEASED);
  t.match((await see([empty])).notes, [
    /arena-v1 in games is empty.*`kubectl delete gameserversets arena-v1 /,
  ]);
  t.same((await see([empty, guard()])).notes, []);
});

t.test('a Ready server with players is named as what holds the drain', async (t) => {
  const proxy = (count) =>
    structuredClone(arena([on('node-1', 'Ready')])).map((object) => {
      const counters = { players: { count: 0 } };
      if (object.kind === 'GameServer') object.status.counters = { players: { count } };
      else if (object.kind !== 'Pod') object.spec.template.spec.counters = counters;
      return object;
    });
  for (const beside of [[], guard()]) {
    const { findings } = await see([NODES, proxy(40), beside], ENFORCING);
    t.match(findings, {
      length: 1,
      0: { id: 'drain-blocked', cause: /1 Ready server with players \(arena-v1-0\)/ },
    });
    t.notMatch(findings[0].cause, 'idle');
    t.match(textOf(findings[0]), 'This ends the sessions');
  }
  t.same((await see([NODES, proxy(0), guard()], ENFORCING)).ids, []);
});
