import t from 'tap';
import { commandsIn, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { admit, controller, DELETING, fleetWith, withMetadata } from '../../support/offline/fake-cluster.js';
import { removal } from '../../support/reviews.js';

const PLAYED = { replicas: 2, allocatedReplicas: 1 };
const [fleet, quietSet, ready, match] = fleetWith('n', 'arena', ['Ready', 'Allocated'], PLAYED);
const set = { ...quietSet, status: PLAYED };
const base = [make.namespace('n'), fleet, ...controller('m', { account: 'renamed' })];
const as = (username) => ({ userInfo: { username } });
const override = (value = 'true') => ({ annotations: { 'agones-guard/allow-deletion': value } });
const withTemplate = (object, metadata) => ({ ...object, spec: { ...object.spec, template: { metadata } } });
const locked = withMetadata(fleet, override(' False'));
const ORPHAN = { options: { propagationPolicy: 'Orphan' } };
const CONTROLLER = as('system:serviceaccount:m:renamed');
const overriding = make.namespace('n', override());
// The first of a name is the one that is read.
const judge = (review, objects = [], options = {}) =>
  admit(review, [...objects, ...base], {
    exemptUser: ['system:serviceaccount:backend:*', 'manager'],
    ...options,
  });

// Each row: the deletion, its code, and how the cluster differs.
const ROWS = [
  ['a Fleet with a match', removal(fleet), 'drains'],
  ['one of a collection, which has no name', removal(fleet, { name: '' }), 'drains'],
  ['an idle Fleet', removal({ ...fleet, status: { replicas: 2 } }), 'no-match'],
  ['a Fleet that orphans its set', removal(fleet, ORPHAN), 'orphans'],
  ['a Fleet with the override, which ends no match', removal(withMetadata(fleet, override())), 'drains'],
  ['a Fleet whose template has it', removal(withTemplate(fleet, override())), 'override'],
  ['a Fleet whose namespace has it', removal(fleet), 'override', [overriding]],
  ['a locked Fleet', removal(locked), 'locked'],
  ['a locked Fleet that is idle', removal({ ...locked, status: {} }), 'locked'],
  ['a locked Fleet that orphans its set', removal(locked, ORPHAN), 'locked'],
  ['a locked Fleet whose namespace has the override', removal(locked), 'locked', [overriding]],
  ['a locked Fleet that is being deleted', removal(withMetadata(locked, DELETING)), 'being-deleted'],

  ['a set whose status shows a match', removal(set), 'ends-match'],
  ['a set with a Reserved server', removal({ ...set, status: { reservedReplicas: 1 } }), 'ends-match'],
  ['a set whose status shows none', removal(quietSet), 'no-match'],
  ['a set that orphans its servers', removal(set, { options: { orphanDependents: true } }), 'orphans'],
  ['a set with the override', removal(withMetadata(set, override())), 'override'],
  ['a set whose template has it', removal(withTemplate(set, override())), 'override'],
  ['a set whose namespace has it', removal(set), 'override', [overriding]],
  ["a set, by Agones's controller", removal(set, CONTROLLER), 'by-controller'],

  ['a match', removal(match), 'ends-match'],
  ['a Reserved server', removal({ ...ready, status: { state: 'Reserved' } }), 'ends-match'],
  ['a Ready server', removal(ready), 'no-match'],
  ['a match, with nothing to orphan', removal(match, ORPHAN), 'ends-match'],
  ['a match that is being deleted', removal(withMetadata(match, DELETING)), 'being-deleted'],
  ['a match with the override', removal(withMetadata(match, override())), 'override'],
  ['a match whose namespace has it', removal(match), 'override', [overriding]],
  [
    '"when-idle", which is for namespaces alone',
    removal(match),
    'ends-match',
    [make.namespace('n', override('when-idle'))],
  ],
  ["a match, by Agones's controller", removal(match, CONTROLLER), 'by-controller'],
  [
    'a match, by the hook of an uninstall that has the override',
    removal(match, as('system:serviceaccount:m:helm-hook-cleanup')),
    'override',
    [make.namespace('m', override())],
  ],
  [
    "a match, by an account of the hook's name where Agones does not run",
    removal(match, as('system:serviceaccount:sandbox:helm-hook-cleanup')),
    'ends-match',
    [make.namespace('sandbox', override())],
  ],
  [
    'a match, by another account of that namespace',
    removal(match, as('system:serviceaccount:m:other')),
    'ends-match',
    [make.namespace('m', override())],
  ],
  ['no oldObject', removal(fleet, { oldObject: null }), 'no-rule'],
  ['no name', removal(fleet, { name: '', oldObject: {} }), 'no-rule'],

  ...Object.entries({
    'system:serviceaccount:kube-system:generic-garbage-collector': 'by-kubernetes',
    'system:serviceaccount:kube-system:namespace-controller': 'by-kubernetes',
    'system:kube-controller-manager': 'by-kubernetes',
    'system:serviceaccount:backend:rooms': 'by-exempt-user',
    manager: 'by-exempt-user',
    'manager-2': undefined,
    'system:serviceaccount:backend-2:rooms': undefined,
    'system:serviceaccount:kube-system:argocd-manager': undefined,
    'system:serviceaccount:m:helm-hook-cleanup': undefined,
    'eks:node-manager': undefined,
  }).flatMap(([user, code]) => [
    [`a match, by ${user}`, removal(match, as(user)), code ?? 'ends-match'],
    [`a locked Fleet, by ${user}`, removal(locked, as(user)), code ?? 'locked'],
  ]),
];

for (const [name, review, code, objects] of ROWS) {
  t.test(name, async (t) => {
    for (const cached of [undefined, base]) {
      const answer = await judge(review, objects, { cached });
      t.same(
        [answer.code, answer.status?.code],
        [code, ['locked', 'ends-match'].includes(code) ? 403 : undefined],
      );
    }
  });
}

t.test("a Fleet's deletion costs one read with matches, and none without", async (t) => {
  t.same((await judge(removal(fleet), [], { cached: [...base, set] })).calls, ['/api/v1/namespaces/n']);
  t.same((await judge(removal({ ...fleet, status: {} }))).calls, []);
});

t.test("a Fleet's warning says what becomes of its matches, in each mode", async (t) => {
  const told = async (mode) => {
    const { decision, warnings } = await judge(removal(fleet), [], { mode });
    return [decision, ...warnings];
  };
  t.same(await told('enforce'), [
    'allow',
    'agones-guard: 1 match in progress will run to the end. Idle servers go, so no new one can start',
    'agones-guard: to see the matches that are left, run: agones-guard doctor',
  ]);
  t.same(await told('warn'), [
    'allow',
    'agones-guard: this ends 1 match in progress, which enforce mode would have let finish',
  ]);
  t.same(await told('dry-run'), ['allow']);
});

t.test("a read that is not permitted allows, even with --strict, but for a match's GameServer", async (t) => {
  for (const object of [fleet, set, match])
    t.has(await judge(removal(object), [], { failing: { namespaces: 403 }, strict: true }), {
      allowed: object !== match,
      decision: 'unchecked',
    });
});

t.test("a Fleet's warning follows the templates that its matches were started with", async (t) => {
  const second = { ...withMetadata(set, { name: 'arena-2' }), spec: withTemplate(set, override()).spec };
  const twoMatches = { ...fleet, status: { allocatedReplicas: 2 } };
  for (const [deleted, sets, warnings] of [
    [fleet, [second], [/allowed by the override .* which ends 1 match/]],
    [withTemplate(fleet, override()), [set], [/1 match in progress will run to the end/]],
    [
      twoMatches,
      [set, second],
      [/this ends 1 match whose template had/, /1 match in progress will run to the end/],
    ],
  ])
    for (const cached of [undefined, [...base, ...sets]])
      t.match((await judge(removal(deleted), sets, { cached })).warnings, warnings);
});

t.test("while Agones's controller is down, a Fleet's warning says that new matches can start", async (t) => {
  const { warnings } = await judge(removal(fleet), [], { cached: controller('m', { available: false }) });
  t.match(warnings[0], /will run to the end\. While Agones's controller is down, new ones can start$/);
});

t.test(
  'a denial speaks only of its own object, since the same command may have deleted others',
  async (t) => {
    for (const object of [locked, set, match])
      t.match((await judge(removal(object))).message, `\nThis ${object.kind} was not deleted.`);
  },
);

t.test("a set's steps delete its Fleet only where that drains it, and is not refused", async (t) => {
  const steps = async (...given) => stepsIn((await judge(removal(set), ...given)).message);
  t.same(await steps(), ['kubectl delete fleets arena --namespace n --ignore-not-found --timeout=5m']);
  t.same(await steps([locked]), []);
  t.same((await judge(removal(set), [], { mode: 'warn' })).denial.steps[0].commands, []);
  t.same(await steps([withTemplate(fleet, override())]), []);
  t.same(await steps([], { failing: ['fleets'] }), []);
});

t.test("for a set at 0, the wait is for its servers, since a Fleet's current set never goes", async (t) => {
  t.same(stepsIn((await judge(removal({ ...set, spec: {} }))).message), [
    'kubectl wait gameservers --namespace n --selector=agones.dev/gameserverset=arena-1 --for=delete --timeout=30m',
  ]);
});

t.test("the lock's denial takes the lock off, and sets no override", async (t) => {
  t.same(commandsIn((await judge(removal(locked))).message), [
    'kubectl annotate fleets arena --namespace n agones-guard/allow-deletion- --overwrite',
  ]);
  t.match((await judge(removal(locked))).message, 'which lets its matches finish');
  t.match((await judge(removal(locked), [overriding])).message, 'which may end its matches');
  t.match(
    (await judge(removal(locked), [], { failing: { namespaces: 504 } })).message,
    'which may end its matches',
  );
});

t.test("Agones's controller may delete a locked Fleet", async (t) => {
  t.has(await judge(removal(locked, CONTROLLER), [], { cached: base }), { code: 'by-controller' });
});

t.test("a Fleet's warning and lock heed only its own sets that have a match", async (t) => {
  const overridingSet = (changes, status = PLAYED) => ({
    ...withMetadata(withTemplate(set, override()), { name: 'arena-2', ...changes }),
    status,
  });
  for (const other of [overridingSet({ ownerReferences: [] }), overridingSet({}, {})]) {
    t.has(await judge(removal(fleet), [set, other]), { code: 'drains' });
    t.match(await judge(removal(locked), [set, other]), { message: /lets its matches finish/ });
  }
  t.match(await judge(removal(locked), [set, overridingSet()]), { message: /may end its matches/ });
});

t.test("a set's steps fit its owner", async (t) => {
  const steps = async (deleted, objects) => stepsIn((await judge(removal(deleted), objects)).message);
  const orphaned = withMetadata(set, { ownerReferences: [] });
  t.match(await steps(orphaned), {
    length: 3,
    0: 'kubectl scale gameserversets arena-1 --namespace n --replicas=0',
    1: 'kubectl wait gameserversets arena-1 ',
    2: 'kubectl delete gameserversets arena-1 ',
  });
  const onlyTheWait = { length: 1, 0: 'kubectl wait gameservers ' };
  t.match(await steps(withMetadata(orphaned, { labels: { 'agones-guard/draining': 'true' } })), onlyTheWait);
  t.match(await steps(set, [withMetadata(fleet, DELETING)]), onlyTheWait);
  t.notMatch((await judge(removal(set))).message, 'two games', 'it hosts no world');
});

t.test("another API group's kind of the same name is not judged", async (t) => {
  const resource = { group: 'example.com', version: 'v1', resource: 'gameservers' };
  t.has(await judge(removal(match, { resource })), { allowed: true, code: 'no-rule' });
});
