import t from 'tap';
import * as make from '../../sandbox/objects.js';
import {
  admit,
  controller,
  DELETING,
  hookAccount,
  hookJob,
  install,
  releasedBy,
  servers,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { creation, removal } from '../../support/reviews.js';

const HELM = { annotations: releasedBy('agones', 'n') };
const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const crd = make.crd('agones.dev', 'Fleet');
const idle = install('n', HELM);
const busy = [...idle, ...servers('games', 1, 'Allocated')];
const judge = (review, objects, options) => admit(review, objects, options);

const two = (overridden) => [
  ...overridden.map((name) => make.namespace(name, OVERRIDE)),
  ...busy,
  ...controller('m'),
];

const ROWS = [
  ['a CRD, with a server anywhere', removal(crd), busy, 'deny'],
  ['of a subgroup', removal(make.crd('autoscaling.agones.dev', 'FleetAutoscaler')), busy, 'deny'],
  ['of a look-alike group', removal(make.crd('notagones.dev', 'Fleet')), busy, 'allow'],
  ['with no server', removal(crd), idle, 'allow'],
  [
    'with one that is being deleted',
    removal(crd),
    [...idle, ...servers('games', 1, 'Ready', DELETING)],
    'deny',
  ],
  ['with the override', removal(withMetadata(crd, OVERRIDE)), busy, 'override'],
  ["with that of Agones's namespace", removal(crd), [make.namespace('n', OVERRIDE), ...busy], 'override'],
  ["with that of the games' namespace", removal(crd), [make.namespace('games', OVERRIDE), ...busy], 'deny'],
  ['that two installs share, with the override of one', removal(crd), two(['m']), 'deny'],
  ['with the override of both', removal(crd), two(['m', 'n']), 'override'],
  ["the hook, with the other install's override", creation(hookAccount('n')), two(['m']), 'deny'],
  ['the hook, with that of its own of two', creation(hookAccount('n')), two(['n']), 'override'],
  ['with no oldObject', removal(crd, { oldObject: null }), busy, 'allow'],
  ['the hook', creation(hookAccount('n')), busy, 'deny'],
  ["the hook's Job", creation(hookJob('n')), busy, 'deny'],
  ["the hook's Job, with no server", creation(hookJob('n')), idle, 'allow'],
  [
    'a Job of that name that is no hook',
    creation(withMetadata(hookJob('n'), { annotations: {} })),
    busy,
    'allow',
  ],
  [
    'under another release name and nameOverride',
    creation(hookAccount('n', { release: 'x', app: 'y' })),
    busy,
    'deny',
  ],
  [
    'of Agones as a subchart with an alias',
    creation(hookAccount('n', { chart: 'games-1.56.0' })),
    busy,
    'deny',
  ],
  [
    "another chart's hook of that name",
    creation(hookAccount('n', { chart: 'db-1.0.0', release: 'db' })),
    busy,
    'allow',
  ],
  [
    'an account of that name that is no hook',
    creation(make.serviceAccount('n', 'helm-hook-cleanup')),
    busy,
    'allow',
  ],
  ['the hook, with no server', creation(hookAccount('n')), idle, 'allow'],
  [
    "the hook, with its namespace's override",
    creation(hookAccount('n')),
    [make.namespace('n', OVERRIDE), ...busy],
    'override',
  ],
];

for (const [name, review, objects, expected] of ROWS)
  t.test(name, async (t) => t.equal((await judge(review, objects)).decision, expected));

t.test("a CRD's deletion that cannot be checked is put off, as it is while the guard is down", async (t) => {
  for (const plural of ['gameservers', 'deployments', 'namespaces'])
    t.match(await judge(removal(crd), busy, { failing: { [plural]: 403 } }), {
      status: { code: 429 },
      decision: 'unchecked',
    });
});

t.test('the hook waits for servers that are leaving, and then says to retry', async (t) => {
  const [leaving] = servers('games', 1, 'Ready', DELETING);
  t.match(
    (await judge(creation(hookAccount('n')), [...idle, leaving])).message,
    /still releasing[^]*helm rollback[^]*retry in a moment/,
  );
  const waiting = judge(creation(hookAccount('n')), [...idle, leaving], { timeMs: 60_000 });
  setTimeout(() => (leaving.gone = true), 50);
  t.has(await waiting, { decision: 'allow' });
});

t.test("a CRD's denial is short, and says how to restore the controller", async (t) => {
  const mistaken = { labels: OVERRIDE.annotations };
  for (const [metadata, restore] of [
    [HELM, /agones-guard doctor[^]*helm history agones --namespace n/],
    [{}, /apply --server-side -f/],
  ]) {
    const { message } = await judge(removal(withMetadata(crd, { ...metadata, ...mistaken })), busy);
    t.ok(message.split('\n').length <= 10, message);
    t.match(message, /1 GameServer \(1 match\)[^]*may be gone[^]*agones-guard teardown n --keep-namespace/);
    t.match(message, restore);
  }
});

t.test('a denial that has no steps names the read that failed', async (t) => {
  const { message } = await judge(creation(hookAccount('n')), busy, { failing: ['apiservices'] });
  t.match(message, /No steps are safe to give, since a read failed: cannot list apiservices/);
});

t.test('with a match in sight, a read that may work next time gets "try again"', async (t) => {
  for (const plural of ['deployments', 'namespaces'])
    t.equal((await judge(removal(crd), busy, { failing: { [plural]: 429 } })).status?.code, 429, plural);
});
