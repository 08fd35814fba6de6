// What a deletion gets when the guard is slow.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { Backlog } from '../../../dist/webhook/admission/try-again.js';
import { commandsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  fakeGuard,
  fleetWith,
  hookAccount,
  hookJob,
  ownConfiguration,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { creation, deletion, eviction, removal, write } from '../../support/reviews.js';

const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const busy = withPods(fleetWith('n', 'arena', ['Allocated'], { allocatedReplicas: 1 }));
const [fleet, , match, pod] = busy;
const set = Object.assign(busy[1], { status: fleet.status });
const [account, binding] = make.sdkAccess('n');
const quiet = fleetWith('quiet', 'arena', ['Ready']);
const objects = [
  make.namespace('n'),
  make.namespace('quiet'),
  ...controller('m'),
  ...busy,
  ...quiet,
  activeAutoscaler('n', 'arena'),
];
const node = make.node('node-1');
const crd = make.crd('agones.dev', 'Fleet');
const failingWith = (status) =>
  Object.fromEntries(
    ['gameservers', 'namespaces', 'pods', 'fleetautoscalers'].map((plural) => [plural, status]),
  );
const judge = (review, options) =>
  admit(review, objects, { cached: objects, failing: failingWith(504), ...options });

const AT_STAKE = [make.namespace('n'), make.namespace('m'), set, match, crd, pod, account, binding, node];
const reviewOf = (object) =>
  object.kind === 'Namespace' ? deletion(object.metadata.name, object.metadata) : removal(object);

for (const object of AT_STAKE) {
  t.test(`${object.kind} ${object.metadata.name}`, async (t) => {
    const review = reviewOf(object);
    for (const options of [
      {},
      { failing: failingWith(429) },
      { failing: failingWith(500) },
      { strict: true },
    ]) {
      const { decision, code, status, message } = await judge(review, options);
      t.strictSame(
        [decision, code, status],
        ['waiting', 'too-slow-to-check', { code: 429, reason: 'TooManyRequests', message }],
      );
      t.match(commandsIn(message), [
        new RegExp(`^kubectl annotate \\S+ ${object.metadata.name} .*allow-deletion=true`),
      ]);
    }
    t.has(await judge(review, { mode: 'warn' }), { allowed: true, decision: 'unchecked' });
    const forbidden = await judge(review, { failing: failingWith(403), agonesNamespace: 'm' });
    const failsClosed = [match, crd].includes(object) || object.metadata.name === 'm';
    t.same([forbidden.decision, forbidden.status?.code], ['unchecked', failsClosed ? 429 : undefined]);
    t.match(
      await judge(reviewOf(withMetadata(object, OVERRIDE))),
      { allowed: true },
      'the override needs no read',
    );
  });
}

t.test("the start of Agones's uninstall", async (t) => {
  for (const hook of [hookAccount('m'), hookJob('m')]) {
    const { status, message } = await judge(creation(hook));
    t.same(
      [status.code, commandsIn(message)],
      [429, ['kubectl annotate namespace m agones-guard/allow-deletion=true --overwrite']],
    );
  }
});

t.test('a match that was just read counts, although no cache shows it', async (t) => {
  const lagging = withPods(fleetWith('n', 'arena', ['Allocated']));
  const cluster = [make.namespace('n'), ownConfiguration(), ...lagging];
  for (const object of [lagging[2], pod, account, node])
    t.match(
      await admit(removal(object), cluster, { failing: { namespaces: 504 } }),
      { allowed: false, code: 'too-slow-to-check' },
      object.kind,
    );
});

t.test("the matches of a deleted Fleet's set count too", async (t) => {
  const released = withMetadata(set, { ownerReferences: [], labels: { 'agones-guard/draining': 'true' } });
  t.equal((await judge(deletion('n'), { cached: [released] })).code, 'too-slow-to-check');
});

t.test('where nothing shows a match, and for what is no deletion, it passes', async (t) => {
  for (const review of [
    deletion('quiet'),
    removal(fleet),
    removal(make.serviceAccount('quiet', 'agones-sdk')),
    write('n', 'arena', 1, 5),
    eviction('n', pod.metadata.name),
  ])
    t.has(await judge(review), { allowed: true, decision: 'unchecked' });
  t.match(
    await judge(deletion('n'), { cached: undefined }),
    { allowed: true, decision: 'unchecked' },
    'no cache is current',
  );
});

t.test('an overloaded guard puts off what is at stake with no read, and judges the rest', async (t) => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const before = ({ namespace }) => namespace === 'held' && released;
  const send = await fakeGuard(objects, {
    exemptUser: ['manager'],
    cached: objects,
    before,
    timeMs: 60_000,
  });
  const held = Array.from({ length: 8 }, (_, index) => send(eviction('held', `pod-${index}`)));
  await sleep(1100);

  const { calls } = await send(removal(set));
  for (const object of AT_STAKE)
    t.match(await send(reviewOf(object)), { code: 'too-slow-to-check', message: /too busy/ });
  t.same(
    calls.filter((path) => !path.includes('/held/')),
    [],
  );
  const passing = [
    ...AT_STAKE.flatMap((object) =>
      [OVERRIDE, DELETING].map((metadata) => reviewOf(withMetadata(object, metadata))),
    ),
    ...[set, match, account].map((object) =>
      removal(object, { userInfo: { username: 'system:serviceaccount:m:agones-controller' } }),
    ),
    ...[pod, account].map((object) => removal(object, { userInfo: { username: 'manager' } })),
    removal(set, { options: { propagationPolicy: 'Orphan' } }),
  ];
  for (const review of passing) t.match(await send(review), { allowed: true });

  release();
  await Promise.all(held);
  t.has(await send(removal(set)), { decision: 'deny' }, 'once it has caught up');
});

t.test('a refusal that the API server no longer waits for is logged as unchecked', async (t) => {
  const hasGivenUp = () => true;
  const kept = { route: 'mutate', keepReplicas: true, failing: [] };
  for (const [review, options] of [
    [removal(set), { failing: [] }],
    [removal(set), {}],
  ])
    t.match(await judge(review, { ...options, hasGivenUp }), {
      decision: 'unchecked',
      code: 'answer-too-late',
    });
  t.has(await judge(removal(quiet[0]), { failing: [], hasGivenUp }), { decision: 'allow' });
  t.has(await judge(removal(set), { failing: [], mode: 'warn', hasGivenUp }), { decision: 'would-deny' });

  const keep = (options) => judge(write('n', 'arena', 1, 5), { ...kept, ...options });
  t.has(await keep(), { decision: 'kept' });
  t.has(await keep({ hasGivenUp }), { decision: 'unchecked', code: 'answer-too-late' });
  for (const status of [403, 504]) {
    const { allowed, patch, decision } = await keep({ failing: failingWith(status) });
    t.same([allowed, patch, decision], [true, undefined, 'unchecked'], 'a failed read keeps no count');
  }
});

t.test("a match anywhere counts for each of Agones's namespaces", async (t) => {
  const cached = [...objects, ...controller('second')];
  t.has(await judge(deletion('m'), { cached }), { code: 'too-slow-to-check' });
});

t.test('neither one slow review nor many new ones make the guard overloaded', async (t) => {
  let now = 0;
  t.capture(performance, 'now', () => now);
  const overloadedWith = (reviews, waitedMs) => {
    const backlog = new Backlog();
    now = 5000;
    for (let count = 0; count < reviews; count++) backlog.track(new Promise(() => {}));
    now += waitedMs;
    return backlog.overloaded;
  };
  t.same([overloadedWith(7, 9000), overloadedWith(50, 900), overloadedWith(8, 1100)], [false, false, true]);
});
