import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { pausedName } from '../../../dist/agones/autoscalers.js';
import { stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { activeAutoscaler, admit, controller } from '../../support/offline/fake-cluster.js';
import { property } from '../../support/properties.js';
import { write } from '../../support/reviews.js';

const KEEP = 'agones-guard/keep-replicas';
const keep = (value) => (value ? { annotations: { [KEEP]: value } } : {});
const scaler = (options) => activeAutoscaler('n', 'arena', options);
const change = (stored, written = stored, fields = {}) =>
  write('n', 'arena', 4, 1, {
    oldObject: make.fleet('n', 'arena', 4, keep(stored)),
    object: make.fleet('n', 'arena', 1, keep(written)),
    ...fields,
  });
const mutate = (review, objects, options) =>
  admit(review, [...objects, ...controller('m')], { route: 'mutate', ...options });
const patchOf = ({ patch }) => patch && JSON.parse(Buffer.from(patch, 'base64'));
const FLAG = { keepReplicas: true };

// Each row: the write, what the cluster holds, the settings, and whether the count is kept.
const ROWS = [
  ['an annotated Fleet', change('true'), [scaler()], {}, true],
  ['annotated by this write', change('', 'True'), [scaler()], {}, true],
  ['annotated only as it is stored', change('true', ''), [scaler()], {}, true],
  ['one that has not opted in', change(''), [scaler()], {}, false],
  ['the same, under the flag', change(''), [scaler()], FLAG, true],
  ['one that has opted out', change('false'), [scaler()], FLAG, false],
  ['no autoscaler', change('true'), [activeAutoscaler('n', 'other')], {}, false],
  ['one that is failing', change('true'), [scaler({ able: false })], {}, true],
  ['one that is paused', change('true'), [activeAutoscaler('n', 'arena.paused', { able: false })], {}, true],
  [
    "the controller's write",
    change('true', 'true', { userInfo: { username: 'system:serviceaccount:m:agones-controller' } }),
    [scaler()],
    {},
    false,
  ],
  [
    'the override',
    write('n', 'arena', 4, 1, { metadata: { annotations: { 'agones-guard/allow-replica-writes': 'true' } } }),
    [scaler()],
    FLAG,
    false,
  ],
  ['through scale', write('n', 'arena', 4, 1, { scale: true }), [scaler()], FLAG, false],
  ['in warn mode', change('true'), [scaler()], { fleetMode: 'warn' }, false],
  ['in dry-run mode', change('true'), [scaler()], { mode: 'dry-run' }, false],
  ['after a failed read', change('true'), [scaler()], { failing: ['fleetautoscalers'] }, false],
];

for (const [name, review, objects, settings, kept] of ROWS) {
  t.test(name, async (t) => {
    for (const cached of [undefined, objects]) {
      const answer = await mutate(review, objects, { ...settings, cached });
      t.same(
        [answer.allowed, patchOf(answer)?.[0]],
        [true, kept ? { op: 'add', path: '/spec/replicas', value: 4 } : undefined],
      );
    }
  });
}

t.test('Fleets whose long names differ only at the end have a paused name each', async (t) => {
  const [blue, green] = ['1', '2'].map((end) => 'a'.repeat(62) + end);
  t.match(pausedName(blue), /^a{47}-[0-9a-f]{8}\.paused$/);
  t.equal(pausedName('a'.repeat(56)), `${'a'.repeat(56)}.paused`);
  const objects = [activeAutoscaler('n', pausedName(blue), { able: false })];
  const isKept = async (name) => Boolean((await mutate(write('n', name, 4, 1), objects, FLAG)).patch);
  t.same([await isKept(blue), await isKept(green)], [true, false]);
});

t.test('it reads the autoscaler live, and nothing else', async (t) => {
  const { calls } = await mutate(change('true'), [scaler()], { cached: [scaler(), ...controller('m')] });
  t.same(calls, ['/apis/autoscaling.agones.dev/v1/namespaces/n/fleetautoscalers/arena-scaler']);
});

t.test('a cache that is behind keeps no count for an autoscaler that has gone', async (t) => {
  t.notOk((await mutate(change('true'), [], { cached: [scaler()] })).patch);
});

t.test(
  'short of enforce, a write that would be kept does not read as one that would be denied',
  async (t) => {
    const objects = [scaler(), ...controller('m')];
    t.match(await admit(change('true'), objects, { mode: 'dry-run' }), {
      decision: 'allow',
      reason: /^in enforce mode, the count stays 4/,
    });
    t.match(
      await admit(change('true'), objects),
      { decision: /^deny$/ },
      'but one that was not kept is denied',
    );
  },
);

t.test('every denial for a deploy tool or an operator offers it first', async (t) => {
  for (const fieldManager of [
    'helm',
    'kubectl-client-side-apply',
    'kubectl-replace',
    'argocd-controller',
    'operator',
  ]) {
    const { message } = await admit(change('', '', { options: { fieldManager } }), [
      scaler(),
      ...controller('m'),
    ]);
    t.equal(stepsIn(message)[0], `kubectl annotate fleets arena --namespace n ${KEEP}=true --overwrite`);
  }
});

const choice = fc.constantFrom('', 'true', 'false');
const count = fc.option(fc.nat(4), { nil: undefined });

property(
  t,
  'no write that it has kept is then denied',
  [choice, choice, count, count, fc.boolean(), fc.boolean()],
  async (stored, written, from, to, able, flagged) => {
    const objects = [scaler({ able }), ...controller('m')];
    const [oldObject, object] = [
      make.fleet('n', 'arena', from, keep(stored)),
      make.fleet('n', 'arena', to, keep(written)),
    ];
    const review = write('n', 'arena', from, to, { oldObject, object });
    const patch = patchOf(await mutate(review, objects, flagged ? FLAG : {}));
    fc.pre(patch !== undefined);
    object.spec.replicas = patch[0].value;
    assert.equal((await admit(review, objects)).reason, 'the count is unchanged');
  },
);
