// What a teardown does when the cluster changes between two of its calls.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { eventually } from '../sandbox/processes.js';
import * as make from '../sandbox/objects.js';
import {
  activeAutoscaler,
  controller,
  fleetWith,
  install,
  withMetadata,
} from '../support/offline/fake-cluster.js';
import { released } from '../support/offline/draining.js';
import { FakeCluster } from '../support/offline/fake-teardown.js';

const N = { namespace: 'n' };
const clusterWith = (...objects) => new FakeCluster([make.namespace('n'), ...controller('m'), ...objects]);
const idle = () => [...fleetWith('n', 'arena', []), activeAutoscaler('n', 'arena')];
const busy = () => [...fleetWith('n', 'arena', ['Allocated']), activeAutoscaler('n', 'arena')];
const lone = (state = 'Allocated') => make.gameServer('n', 'lone', state);
const annotated = (object, name, value) =>
  withMetadata(object, { annotations: { [`agones-guard/${name}`]: value } });
const once = (cluster, write, change) => {
  cluster.beforeWrite = (text) => {
    if (text !== write) return;
    cluster.beforeWrite = () => {};
    change();
  };
};

t.test('it pauses, scales, and only then deletes', async (t) => {
  const cluster = clusterWith(make.fleet('n', 'arena', 2), activeAutoscaler('n', 'arena'));
  t.match(await cluster.tearDown(N), { stopped: undefined });
  t.same(cluster.writes, [
    'patch arena-scaler',
    'patch arena',
    'delete arena-scaler',
    'delete arena',
    'delete n',
  ]);
});

const hook = make.webhookConfiguration('Validating', 'hook', {
  name: 'x.agones.dev',
  clientConfig: { service: { namespace: 'n' } },
});
const FLUX = { labels: { 'kustomize.toolkit.fluxcd.io/name': 'games' } };

// Each row: what there is at first, what comes once it has been agreed to, and why it stops.
for (const [name, before, added, reason, options] of [
  ['another Fleet', idle(), [make.fleet('n', 'new', 3), activeAutoscaler('n', 'new')], undefined],
  ["a Fleet of Flux's", idle(), [make.fleet('n', 'new', 3, FLUX)], /^Flux Kustomization games would put/],
  [
    'the same, with --ignore-gitops',
    idle(),
    [make.fleet('n', 'new', 3, FLUX)],
    /^Flux/,
    { ignoreOwners: true },
  ],
  [
    "an operator's",
    idle(),
    [make.fleet('n', 'new', 3, { ownerReferences: [{ kind: 'Game', name: 'x' }] })],
    /^Game x/,
  ],
  ["Agones's controller", idle(), controller('n').slice(1), /^Agones has been installed in the namespace/],
  [
    'a locked Fleet',
    idle(),
    [annotated(make.fleet('n', 'new', 3), 'allow-deletion', 'false')],
    /^Fleet n\/new is locked/,
  ],
  ['a webhook of Agones', idle(), [hook], /^Agones has been installed in the namespace/],
  ['a Fleet, where no game was shown', [], [make.fleet('n', 'new', 3)], /^new games have appeared/],
]) {
  t.test(`after the plan was shown: ${name}`, async (t) => {
    const cluster = clusterWith(...before);
    const agreement = await cluster.agree(N, options);
    for (const object of added) cluster.add(object);
    t.match(await cluster.carryOut(agreement), { stopped: reason });
    t.equal(cluster.writes.length > 0, !reason, cluster.writes.join());
  });
}

t.test('a second install that starts elsewhere keeps its games', async (t) => {
  const cluster = new FakeCluster([...install('n'), make.fleet('games', 'arena', 2)]);
  const agreement = await cluster.agree(N);
  for (const object of controller('m')) cluster.add(object);
  t.match(await cluster.carryOut(agreement), { stopped: /^Agones now also runs in m/ });
  t.same(cluster.writes, []);
});

for (const write of ['patch lone', 'delete lone']) {
  t.test(`--end-matches spares a server that is made again under its name, before: ${write}`, async (t) => {
    const cluster = clusterWith(lone());
    once(cluster, write, () => {
      cluster.change('lone', { gone: true });
      cluster.add(lone());
    });
    t.match(await cluster.tearDown(N, { endMatches: true }), {
      stopped: '1 match still in progress: lone',
      matchesEnded: 0,
    });
    t.equal(cluster.find('lone').metadata.annotations, undefined);
  });

  t.test(`and does not count a match that ends by itself, before: ${write}`, async (t) => {
    const cluster = clusterWith(lone(), make.gameServer('n', 'other', 'Reserved'));
    once(cluster, write, () => cluster.change('lone', { status: { state: 'Ready' } }));
    t.match(await cluster.tearDown(N, { endMatches: true }), { stopped: undefined, matchesEnded: 1 });
  });
}

t.test('an idle server that is allocated in that instant stays', async (t) => {
  const cluster = clusterWith(lone('Ready'));
  once(cluster, 'delete lone', () => cluster.change('lone', { status: { state: 'Allocated' } }));
  t.match(await cluster.tearDown(N), { stopped: /1 match still in progress/ });
  t.same(cluster.writes, []);
});

t.test(
  'stopped after the autoscalers have gone, it says so, and does not offer to resume them',
  async (t) => {
    const [cluster, interrupt] = [
      clusterWith(make.fleet('n', 'arena', 2), activeAutoscaler('n', 'arena')),
      new AbortController(),
    ];
    once(cluster, 'delete arena-scaler', () => interrupt.abort());
    const { undo } = await cluster.carryOut(await cluster.agree(N), interrupt.signal);
    t.match(undo, /^These have gone for good.*\n +- fleetautoscalers: n\/arena-scaler\n[^]*--replicas=2/);
    t.notMatch(undo, 'kubectl patch');
  },
);

const [fleet, set, match] = fleetWith('n', 'arena', ['Allocated']);
const at = (replicas) => annotated({ ...fleet, spec: { ...fleet.spec, replicas } }, 'drained-from', '7');
const scaler = (fleetName, pausedFor) =>
  annotated(activeAutoscaler('n', fleetName, { name: 'arena-scaler' }), 'paused-for', pausedFor);

// Each row: what an earlier run has left, and the count and the fleetName that the undo restores.
for (const [name, objects, count, fleetName] of [
  ['a run that was killed', [at(0), scaler('arena.paused', 'arena')], 7, 'arena'],
  ['and a deploy since', [at(1), scaler('arena.paused', 'arena')], 7, 'arena'],
  ['both applied again', [at(3), scaler('arena', 'arena')], 3, 'arena'],
  ['an autoscaler applied again for this Fleet', [at(3), scaler('arena', 'old')], 3, 'arena'],
  ['and then paused by hand', [at(3), scaler('arena.paused', 'old')], 3, undefined],
  ['one applied again for another Fleet', [at(0), scaler('green', 'arena')], 7, undefined],
]) {
  t.test(`the undo after ${name}`, async (t) => {
    const { undo } = await clusterWith(...objects, set, match).tearDown({ ...N, fleet: 'arena' });
    t.same(
      [/--replicas=(\d+)/.exec(undo)[1], /"fleetName":"(.*?)"/.exec(undo)?.[1]],
      [String(count), fleetName],
    );
  });
}

t.test('an autoscaler whose only Schedule has ended is not paused, which Agones would refuse', async (t) => {
  const cluster = clusterWith(...busy());
  cluster.find('arena-scaler').spec.policy = make.schedule(-2, -1);
  await cluster.tearDown(N);
  t.same(cluster.writes, ['patch arena', 'patch arena-1']);
});

t.test("an idle server of Flux's stays, even past the servers that the plan has named", async (t) => {
  const others = Array.from({ length: 25 }, (_, index) => make.gameServer('n', `idle-${index}`));
  const cluster = clusterWith(...others, make.gameServer('n', 'synced', 'Ready', FLUX));
  t.match(await cluster.tearDown(N), { stopped: /^Flux Kustomization games would put/ });
  t.same(cluster.writes, []);
});

t.test('a controller that has come back stops it from ending matches at once', async (t) => {
  const cluster = new FakeCluster([make.namespace('n'), ...controller('m', { available: false }), lone()]);
  const agreement = await cluster.agree(N, { endMatches: true });
  cluster.change('agones-controller', { status: { availableReplicas: 1 } });
  t.match(await cluster.carryOut(agreement), { stopped: /controller is back/ });
  t.same(cluster.writes, []);
});

t.test("--fleet leaves alone an orphaned set that has the Fleet's label", async (t) => {
  const cluster = clusterWith(fleet, withMetadata(set, { ownerReferences: [] }), match);
  t.match(await cluster.tearDown({ ...N, fleet: 'arena' }, { endMatches: true }), {
    stopped: undefined,
    matchesEnded: 0,
  });
  t.same(cluster.writes, ['patch arena', 'delete arena']);
});

t.test('if someone else deletes the Fleet, its paused autoscaler still goes', async (t) => {
  const cluster = clusterWith(make.fleet('n', 'arena', 2), activeAutoscaler('n', 'arena'));
  once(cluster, 'patch arena', () => cluster.change('arena', { gone: true }));
  t.match(await cluster.tearDown({ ...N, fleet: 'arena' }), { stopped: undefined });
  t.same(cluster.writes, ['patch arena-scaler', 'delete arena-scaler']);
});

t.test('the undo drops a Schedule that has ended since the pause', async (t) => {
  const paused = scaler('arena.paused', 'arena');
  paused.spec.policy = {
    type: 'Chain',
    chain: [{ id: 'launch', ...make.schedule(-2, -1) }, paused.spec.policy],
  };
  const { undo } = await clusterWith(at(0), paused, set, match).tearDown(N);
  t.match(undo, /drops "launch"[^]*"op":"remove"[^]*"fleetName":"arena"/);
});

t.test('a deletion that got no answer may have landed', async (t) => {
  const cluster = clusterWith(...idle());
  once(cluster, 'delete arena-scaler', () => {
    throw new Error('lost');
  });
  t.match(await cluster.tearDown(N), {
    undo: /gone for good.*\n +- perhaps deleted: fleetautoscalers n\/arena-scaler/,
  });
});

t.test('an object that never stops changing stops it', async (t) => {
  const cluster = clusterWith(make.fleet('n', 'arena', 2));
  cluster.beforeWrite = () => cluster.change('arena', {});
  t.match(await cluster.tearDown(N), { stopped: 'fleets arena keeps changing' });
});

/** Lets `count` more reads of a kind go by. */
async function reads(cluster, plural, count) {
  const send = cluster.send.bind(cluster);
  cluster.send = (call) => {
    count -= Number(call.resource.plural === plural);
    return send(call);
  };
  await eventually(`it reads the ${plural} again`, () => count <= 0);
}

t.test(
  "it waits for a released set's match, and then for its status, by which the guard judges",
  async (t) => {
    const cluster = clusterWith(...released('n', 'old', 1));
    t.match(await cluster.tearDown(N), { stopped: /^1 match still in progress/, undo: /^$/ });
    cluster.change('old-1-0', { gone: true });
    const running = cluster.tearDown(N);
    await reads(cluster, 'gameserversets', 12);
    t.same(cluster.writes, []);
    cluster.change('old-1', { status: { replicas: 0, allocatedReplicas: 0 } });
    t.match(await running, { stopped: undefined });
    t.same(cluster.writes, ['delete old-1', 'delete n']);
  },
);

t.test('--fleet does not take a broken watch for "none left"', async (t) => {
  const leaving = {
    ...withMetadata(match, { finalizers: ['agones.dev/controller'] }),
    status: { state: 'Shutdown' },
  };
  const cluster = clusterWith(fleet, set, leaving);
  const send = cluster.send.bind(cluster);
  const [agreement, order] = [await cluster.agree({ ...N, fleet: 'arena' }), []];
  cluster.send = async (call) => {
    if (call.name === 'arena' && call.verb === 'get' && !cluster.find('arena') && !cluster.brokenWatch) {
      cluster.brokenWatch = true;
      await sleep(50);
    }
    return send(call);
  };
  const running = cluster.carryOut(agreement).then(() => order.push('reported'));
  await eventually('the watch has broken', () => cluster.brokenWatch);
  await Promise.race([running, reads(cluster, 'gameservers', 3)]);
  order.push('released');
  cluster.change(match.metadata.name, { gone: true });
  await running;
  t.same(order, ['released', 'reported']);
});

t.test(
  'it says when a server is still being allocated, and not for a reservation that is taken up',
  async (t) => {
    const cluster = clusterWith(...fleetWith('n', 'arena', ['Allocated', 'Reserved', 'Allocated']));
    const allocate = (name, minute) =>
      cluster.change(name, {
        metadata: { annotations: { 'agones.dev/last-allocated': new Date(minute * 60_000).toISOString() } },
        status: { state: 'Allocated' },
      });
    for (const index of [0, 1, 2])
      cluster.change(`arena-1-${index}`, { metadata: { creationTimestamp: '1970-01-01T00:00:01Z' } });
    const interrupt = new AbortController();
    const running = cluster.carryOut(await cluster.agree(N, { timeoutMs: 60_000 }), interrupt.signal);
    let minute = 1;
    await eventually('it waits', () => cluster.waitingFor === 3);
    allocate('arena-1-1', minute);
    await eventually('it says so', () => allocate('arena-1-0', ++minute) && cluster.notes.length > 0);
    interrupt.abort();
    await running;
    t.match(cluster.notes, {
      length: 1,
      0: /^GameServer arena-1-0 is still being allocated, so waiting will not end it/,
    });
  },
);

t.test(
  'with no controller, a dead webhook goes first, and a frozen status is cleared for the guard',
  async (t) => {
    const objects = install('n', { available: false });
    const mutating = objects.find(({ kind }) => kind.startsWith('Mutating'));
    mutating.webhooks[0].rules = [{ operations: ['*'], resources: ['gameservers'] }];
    const cluster = new FakeCluster([...objects, ...released('n', 'old', 1)]);
    once(cluster, 'delete old-1', () => t.equal(cluster.find('old-1').status.allocatedReplicas, 0));
    t.match(await cluster.tearDown(N, { endMatches: true }), { stopped: undefined, matchesEnded: 1 });
    t.same(cluster.writes.slice(0, 5), [
      `delete ${mutating.metadata.name}`,
      'patch old-1-0',
      'delete old-1-0',
      'patch old-1',
      'delete old-1',
    ]);
  },
);
