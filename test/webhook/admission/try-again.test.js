// What a deletion gets when the guard is slow.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { commandsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  ALL_ENFORCE,
  controller,
  DELETING,
  fakeGuard,
  fleetWith,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { deletion, eviction, removal, write } from '../../support/reviews.js';

const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const busy = withPods(fleetWith('n', 'arena', ['Allocated'], { allocatedReplicas: 1 }));
const [fleet, , match, pod] = busy;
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
  admit(review, objects, { allRules: true, cached: objects, failing: failingWith(504), ...options });

const AT_STAKE = [make.namespace('n'), make.namespace('m'), fleet, match, crd, pod, account, binding, node];
const reviewOf = (object) =>
  object.kind === 'Namespace' ? deletion(object.metadata.name, object.metadata) : removal(object);

for (const object of AT_STAKE) {
  t.test(`${object.kind} ${object.metadata.name}`, async (t) => {
    const review = reviewOf(object);
    for (const options of [
      {},
      { failing: failingWith(429) },
      { allRules: false, onError: 'retry', ...ALL_ENFORCE },
      { onError: 'deny' },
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
    for (const options of [
      { onError: 'allow' },
      { allRules: false, ...ALL_ENFORCE },
      { mode: 'warn' },
      { failing: failingWith(403) },
      { failing: failingWith(500) },
    ])
      t.match(
        await judge(review, options),
        { allowed: true, decision: 'unchecked' },
        JSON.stringify(options),
      );
    t.match(
      await judge(reviewOf(withMetadata(object, OVERRIDE))),
      { allowed: true },
      'the override needs no read',
    );
  });
}

t.test('a match that was just read counts, although no cache shows it', async (t) => {
  const lagging = withPods(fleetWith('n', 'arena', ['Allocated']));
  const cluster = [make.namespace('n'), ...lagging];
  for (const object of [lagging[0], pod, account, node])
    t.match(
      await admit(removal(object), cluster, { allRules: true, failing: { namespaces: 504 } }),
      { allowed: false, code: 'too-slow-to-check' },
      object.kind,
    );
});

t.test('where nothing shows a match, and for what is no deletion, it passes', async (t) => {
  for (const review of [
    deletion('quiet'),
    removal(quiet[0]),
    removal(make.serviceAccount('n', 'other')),
    write('n', 'arena', 1, 5),
    eviction('n', pod.metadata.name),
  ])
    t.match(await judge(review), { allowed: true, decision: 'unchecked' });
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
    allRules: true,
    exemptUser: ['manager'],
    cached: objects,
    before,
    timeMs: 60_000,
  });
  const held = Array.from({ length: 8 }, (_, index) => send(eviction('held', `pod-${index}`)));
  await sleep(1100);

  const { calls } = await send(removal(fleet));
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
    ...[fleet, match, account].map((object) =>
      removal(object, { userInfo: { username: 'system:serviceaccount:m:agones-controller' } }),
    ),
    ...[pod, account].map((object) => removal(object, { userInfo: { username: 'manager' } })),
    removal(fleet, { options: { propagationPolicy: 'Orphan' } }),
  ];
  for (const review of passing) t.match(await send(review), { allowed: true });

  release();
  await Promise.all(held);
  t.match(await send(removal(fleet)), { decision: 'deny' }, 'once it has caught up');
});

t.test('a refusal that the API server no longer waits for is logged as unchecked', async (t) => {
  const hasGivenUp = () => true;
  const kept = { route: 'mutate', keepReplicas: true, failing: [] };
  for (const [review, options] of [
    [removal(fleet), { failing: [] }],
    [removal(fleet), {}],
  ])
    t.match(await judge(review, { ...options, hasGivenUp }), {
      decision: 'unchecked',
      code: 'answer-too-late',
    });
  t.match(await judge(removal(quiet[0]), { failing: [], hasGivenUp }), { decision: 'allow' });
  t.match(await judge(removal(fleet), { failing: [], mode: 'warn', hasGivenUp }), { decision: 'would-deny' });

  const withMutation = [
    ...objects,
    make.webhookConfiguration('Mutating', 'agones-guard', {
      name: 'keep.agones-guard.internal',
      clientConfig: {},
    }),
  ];
  const keep = (options) =>
    admit(write('n', 'arena', 1, 5), withMutation, {
      allRules: true,
      cached: withMutation,
      ...kept,
      ...options,
    });
  t.match(await keep(), { decision: 'kept' });
  t.match(await keep({ hasGivenUp }), { decision: 'unchecked', code: 'answer-too-late' });
  for (const status of [403, 504]) {
    const { allowed, patch, decision } = await keep({ failing: failingWith(status) });
    t.same([allowed, patch, decision], [true, undefined, 'unchecked'], 'a failed read keeps no count');
  }
});
