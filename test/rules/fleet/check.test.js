import t from 'tap';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { write } from '../../support/reviews.js';

const scaler = (options) => activeAutoscaler('games', 'arena', options);
const stored = (metadata) => make.fleet('games', 'arena', 2, metadata);
const as = (username) => ({ userInfo: { username } });
const renamed = controller('ops', { account: 'renamed' });
const running = controller('agones-system');
const overridden = (value) => ({ annotations: { 'agones-guard/allow-replica-writes': value } });

const OVERRIDE = overridden('true');

// Each row: the write (from, to, details), what the cluster holds, the decision, and its warning.
const ROWS = [
  ['an unchanged count', [3, 3], [scaler()], 'allow'],
  ['an absent count is 0', [undefined, 0], [scaler()], 'allow'],
  ['a Fleet that is being deleted', [2, 5, { metadata: DELETING }], [scaler()], 'allow'],
  ['the same through scale', [2, 5, { scale: true }], [scaler(), stored(DELETING)], 'allow'],
  [
    'no autoscaler',
    [2, 5],
    [activeAutoscaler('games', 'other'), activeAutoscaler('other', 'arena')],
    'allow',
  ],
  [
    "the controller's account",
    [2, 5, as('system:serviceaccount:ops:renamed')],
    [scaler(), ...renamed],
    'allow',
  ],
  [
    'an account that only has the usual name',
    [2, 5, as('system:serviceaccount:ops:agones-controller')],
    [scaler(), ...renamed],
    'deny',
  ],
  ['an autoscaler that cannot scale', [2, 5], [scaler({ able: false })], 'allow', /may take over/],
  ['one with no status', [2, 5], [make.autoscaler('games', 'arena')], 'allow', /may take over/],
  ['one that is being deleted', [2, 5], [withMetadata(scaler(), DELETING)], 'deny'],
  ['the desired count', [3, 2], [scaler()], 'allow'],
  ["either active autoscaler's count", [2, 4], [scaler(), scaler({ name: 'b', desired: 4 })], 'allow'],
  ["an idle autoscaler's count", [2, 4], [scaler(), scaler({ name: 'a', desired: 4, able: false })], 'deny'],
  ['the override', [2, 5, { metadata: OVERRIDE }], [scaler()], 'override', /will undo it/],
  [
    'the stored override, through scale',
    [2, 5, { scale: true }],
    [scaler(), stored(OVERRIDE)],
    'override',
    /will undo it/,
  ],
  ['the override as True', [2, 5, { metadata: overridden('True') }], [scaler()], 'override', /will undo it/],
  ['a write that takes the override off', [2, 5], [scaler(), stored(OVERRIDE)], 'deny'],
  ['a count within the bounds', [2, 4], [scaler()], 'deny'],
  ['a Scale with no count', [2, 0, { scale: true }], [scaler(), stored()], 'deny'],
];

for (const [name, change, rest, expected, warning] of ROWS) {
  const objects = [...running, ...rest];
  t.test(name, async (t) => {
    for (const cached of [undefined, objects]) {
      const { decision, warnings } = await admit(write('games', 'arena', ...change), objects, { cached });
      t.equal(decision, expected);
      t.match(warnings.join(), warning ?? /^$/);
    }
  });
}

t.test('with no controller available the write passes', async (t) => {
  for (const controllers of [[], controller('agones-system', { available: false })]) {
    for (const cached of [undefined, [scaler(), ...controllers]]) {
      t.match(await admit(write('games', 'arena', 2, 5), [scaler(), ...controllers], { cached }), {
        decision: 'allow',
        warnings: [/^no Agones controller is available/],
      });
    }
  }
});

t.test('with the cache, a Fleet without an autoscaler costs no read, and a denial one', async (t) => {
  const objects = [scaler(), ...running];
  t.same((await admit(write('games', 'free', 2, 5), objects, { cached: objects })).calls, []);
  t.same((await admit(write('games', 'arena', 2, 5), objects, { cached: objects })).calls, [
    '/apis/autoscaling.agones.dev/v1/namespaces/games/fleetautoscalers/arena-scaler',
  ]);
  const pipeline = { ...as('system:serviceaccount:ci:bot'), options: { fieldManager: 'helm' } };
  t.match(await admit(write('games', 'arena', 2, 5, pipeline), objects, { cached: objects }), {
    decision: /^deny$/,
    calls: { length: 1 },
  });
});

t.test('a cache that is behind denies nothing', async (t) => {
  const cached = [scaler()];
  const repointed = activeAutoscaler('games', 'other', { name: 'arena-scaler' });
  for (const objects of [[], [repointed], [scaler({ desired: 5 })]])
    t.ok((await admit(write('games', 'arena', 2, 5), [...objects, ...running], { cached })).allowed);
  t.ok(
    (
      await admit(
        write('games', 'arena', 2, 5, as('system:serviceaccount:ops:renamed')),
        [scaler(), ...renamed],
        { cached },
      )
    ).allowed,
  );
});

t.test('any read that a denial needs makes it unchecked, even with --strict', async (t) => {
  const review = write('games', 'arena', 2, 5, { scale: true, ...as('system:serviceaccount:ops:bot') });
  for (const plural of ['fleetautoscalers', 'fleets', 'deployments']) {
    t.match(await admit(review, [scaler(), stored(), ...running], { failing: [plural], strict: true }), {
      allowed: true,
      decision: 'unchecked',
    });
  }
});

t.test('creating a Fleet, or writing its status, is not ours', async (t) => {
  for (const [fields, code] of [
    [{ operation: 'CREATE', oldObject: null }, 'no-world'],
    [{ subResource: 'status' }, 'no-rule'],
  ])
    t.has(await admit(write('games', 'arena', 2, 5, fields), [scaler(), ...running]), {
      allowed: true,
      code,
      calls: [],
    });
});
