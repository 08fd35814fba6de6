import t from 'tap';
import { stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  fakeGuard,
  fleetWith,
  releasedBy,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { released, releasing } from '../../support/offline/draining.js';
import { removal } from '../../support/reviews.js';

const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const busy = withPods(fleetWith('n', 'arena', ['Allocated', 'Ready']));
const [, , match, pod, , idlePod] = busy;
const [account, binding] = make.sdkAccess('n');
const as = (username) => ({ userInfo: { username } });
const naming = (...subjects) => removal({ ...binding, subjects });
const ofRole = (name) => removal({ ...binding, roleRef: { ...binding.roleRef, name } });
const renamed = controller('m', { account: 'renamed' });
renamed[1].spec.template.spec.containers = [
  { name: 'c', env: [{ name: 'SDK_SERVICE_ACCOUNT', value: 'my-sdk' }] },
];
// The first of a name is the one that is read.
const judge = (review, objects, options) =>
  admit(review, [...objects, make.namespace('n'), ...controller('agones-system')], {
    exemptUser: ['manager'],
    ...options,
  });

// Each row: the deletion, what the cluster holds, and the code.
const ROWS = [
  ["a match's pod", removal(pod), busy, 'ends-match'],
  ['by system:admin', removal(pod, as('system:admin')), busy, 'ends-match'],
  ["an idle server's pod", removal(idlePod), busy, 'no-match'],
  ['a pod whose server has gone', removal(pod), [], 'no-match'],
  ['a pod whose server is being deleted', removal(pod), [withMetadata(match, DELETING)], 'no-match'],
  [
    'the pod of an earlier server of that name',
    removal(pod),
    [withMetadata(match, { uid: 'later' })],
    'no-match',
  ],
  [
    "a pod that only shares a match's name",
    removal(withMetadata(pod, { ownerReferences: [] })),
    busy,
    'no-rule',
  ],
  ['a pod that is being deleted', removal(withMetadata(pod, DELETING)), busy, 'being-deleted'],
  ['a pod, by a backend', removal(pod, as('system:serviceaccount:n:backend')), busy, 'ends-match'],
  [
    "a pod, by Agones's controller",
    removal(pod, as('system:serviceaccount:m:renamed')),
    [...busy, ...renamed],
    'by-controller',
  ],
  ['a pod, by a node manager', removal(pod, as('eks:node-manager')), busy, 'by-provider'],
  ['a pod, by EKS Auto Mode', removal(pod, as('eks:managed')), busy, 'by-provider'],
  [
    'a pod, by Karpenter',
    removal(pod, as('system:serviceaccount:karpenter:karpenter')),
    busy,
    'by-kubernetes',
  ],
  ...['lke-admin', 'kubeconfig-sa', 'argocd-application-controller', 'helm-game'].map((name) => [
    `a pod, by ${name} of kube-system`,
    removal(pod, as(`system:serviceaccount:kube-system:${name}`)),
    busy,
    'ends-match',
  ]),
  ['a pod, by the scheduler', removal(pod, as('system:kube-scheduler')), busy, 'by-kubernetes'],
  ['a pod, by an exempt user', removal(pod, as('manager')), busy, 'by-exempt-user'],
  ['the override on the pod', removal(withMetadata(pod, OVERRIDE)), busy, 'override'],
  ['the override on its server', removal(pod), [withMetadata(match, OVERRIDE)], 'override'],
  ['the override on its namespace', removal(pod), [...busy, make.namespace('n', OVERRIDE)], 'override'],

  ["a match's account", removal(account), busy, 'cuts-off-match'],
  [
    'an account, by a pipeline',
    removal(account, as('system:serviceaccount:ci:deploy')),
    busy,
    'cuts-off-match',
  ],
  [
    'an account, by the namespace controller',
    removal(account, as('system:serviceaccount:kube-system:namespace-controller')),
    busy,
    'by-kubernetes',
  ],
  [
    "an account, by Agones's controller",
    removal(account, as('system:serviceaccount:m:renamed')),
    [...busy, ...renamed],
    'by-controller',
  ],
  [
    'an account, by Argo CD',
    removal(account, as('system:serviceaccount:kube-system:argocd-manager')),
    busy,
    'cuts-off-match',
  ],
  ['an account, by an exempt user', removal(account, as('manager')), busy, 'by-exempt-user'],
  ['another account', removal(make.serviceAccount('n', 'other')), busy, 'no-match'],
  [
    'the same account in another namespace',
    removal(make.serviceAccount('m', 'agones-sdk')),
    busy,
    'no-match',
  ],
  [
    'an account of idle servers only',
    removal(account),
    withPods(fleetWith('n', 'arena', ['Ready'])),
    'no-match',
  ],
  [
    "a lone match's own account",
    removal(make.serviceAccount('n', 'own')),
    [...busy, ...withPods([make.gameServer('n', 'lone', 'Reserved')], { account: 'own' })],
    'cuts-off-match',
  ],
  [
    "the override in its Fleet's template",
    removal(account),
    [withMetadata(match, OVERRIDE), pod],
    'override',
  ],
  [
    'the override on only one of its matches',
    removal(account),
    [withMetadata(match, OVERRIDE), pod, ...withPods([make.gameServer('n', 'lone', 'Allocated')])],
    'cuts-off-match',
  ],
  ['the override on the account', removal(withMetadata(account, OVERRIDE)), busy, 'override'],
  [
    "the override on the account's namespace",
    removal(account),
    [...busy, make.namespace('n', OVERRIDE)],
    'override',
  ],

  ["Agones's binding, which names a user", removal(binding), busy, 'cuts-off-match'],
  [
    'a binding that names the account',
    naming({ kind: 'ServiceAccount', name: 'agones-sdk' }),
    busy,
    'cuts-off-match',
  ],
  [
    "a binding for the namespace's accounts",
    naming({ kind: 'Group', name: 'system:serviceaccounts:n' }),
    busy,
    'cuts-off-match',
  ],
  [
    "a binding for another namespace's account",
    naming({ kind: 'ServiceAccount', name: 'agones-sdk', namespace: 'm' }),
    busy,
    'no-match',
  ],
  ['a binding of another role', ofRole('view'), busy, 'no-match'],
  ['a binding of a renamed SDK role', ofRole('my-sdk'), [...busy, ...renamed], 'cuts-off-match'],
];

for (const [name, review, objects, code] of ROWS) {
  t.test(name, async (t) => {
    const denies = ['ends-match', 'cuts-off-match'].includes(code);
    for (const selectable of [true, false]) {
      const answer = await judge(review, objects, { selectable });
      t.same([answer.code, answer.status?.code], [code, denies ? 403 : undefined]);
    }
    t.has(
      await judge(review, objects, { podMode: 'warn' }),
      { allowed: true, ...(denies && { decision: 'would-deny' }) },
      'in warn mode',
    );
  });
}

t.test('a read that is not permitted lets it pass', async (t) => {
  for (const [object, ...plurals] of [
    [pod, 'gameservers', 'namespaces'],
    [account, 'gameservers', 'namespaces', 'pods'],
  ])
    for (const plural of plurals)
      t.has(await judge(removal(object), busy, { failing: { [plural]: 403 } }), {
        allowed: true,
        decision: 'unchecked',
      });
});

t.test('the steps drain every Fleet that uses the account, and no other', async (t) => {
  const own = make.fleet('n', 'own', 1);
  own.spec.template = { spec: { template: { spec: { serviceAccountName: 'own' } } } };
  const others = [own, make.fleet('n', 'quiet', 1), make.fleet('m', 'far', 1)];
  const scalers = [
    activeAutoscaler('n', 'arena'),
    activeAutoscaler('n', 'own'),
    activeAutoscaler('m', 'arena', { name: 'far' }),
  ];
  const objects = [...busy, ...others, ...scalers, ...withPods([make.gameServer('n', 'lone', 'Allocated')])];
  t.match(stepsIn((await judge(removal(account), [...releasing(), ...objects])).message), {
    length: 4,
    0: 'delete fleets arena quiet --namespace n',
    1: "wait gameservers --namespace n --selector='agones.dev/fleet in (arena,quiet)' --for=delete",
    2: 'wait gameservers lone --namespace n --for=delete',
    3: 'delete serviceaccounts agones-sdk --namespace n --ignore-not-found',
  });
  t.match(stepsIn((await judge(removal(account), [...busy, ...others, ...scalers])).message), {
    length: 4,
    0: 'delete fleetautoscalers arena-scaler --namespace n',
    1: 'scale fleets arena quiet --namespace n --replicas=0',
    2: 'wait fleets arena quiet --namespace n',
  });
  const unread = (await judge(removal(account), objects, { failing: ['fleets'] })).message;
  t.match(unread, /The Fleets could not be read[^]*Scale the Fleets that use it to 0/);
  t.same(stepsIn(unread), []);
});

t.test("a deleted Fleet's released set is only waited for", async (t) => {
  const { message } = await judge(removal(account), withPods(released('n', 'arena', 1)));
  t.match(stepsIn(message), {
    length: 2,
    0: /^kubectl wait gameservers .*gameserverset=arena-1 --for=delete/,
  });
});

t.test('a Fleet that has moved on to another account is only waited for', async (t) => {
  const objects = [
    ...withPods(fleetWith('n', 'arena', ['Allocated']), { account: 'old' }),
    activeAutoscaler('n', 'arena'),
  ];
  const steps = async (some) =>
    stepsIn((await judge(removal(make.serviceAccount('n', 'old')), some)).message);
  const wait = /^kubectl wait gameservers .*gameserverset=arena-1 --for=delete/;
  t.match(await steps(objects), [wait, 'delete serviceaccounts old']);
  t.match(
    await steps(objects.slice(1)),
    [wait, 'delete serviceaccounts old'],
    'as is the set of a Fleet that the same command has just deleted',
  );
  t.match(
    await steps([withMetadata(objects[1], { ownerReferences: [] }), ...objects.slice(2)]),
    ['scale gameserversets arena-1', wait],
    'but a set with no Fleet is drained',
  );
});

t.test('among many matches, it reads two pods for each set', async (t) => {
  const { reason, calls } = await judge(
    removal(account),
    withPods(fleetWith('n', 'arena', Array(150).fill('Allocated'))),
  );
  t.match(reason, 'cuts 150 matches off');
  t.equal(calls.filter((path) => path.includes('/pods/')).length, 2);
});

t.test("a set whose oldest or newest pod runs as the account, after the SDK's was renamed", async (t) => {
  for (const others of [(pods) => pods.slice(1), (pods) => pods.slice(0, -1)]) {
    const objects = withPods(fleetWith('n', 'arena', Array(101).fill('Allocated')));
    for (const { spec } of others(objects.filter(({ kind }) => kind === 'Pod')))
      spec.serviceAccountName = 'my-sdk';
    t.equal((await judge(removal(account), objects)).code, 'cuts-off-match');
  }
});

t.test("a renamed SDK's binding is known without a controller", async (t) => {
  const own = {
    ...binding,
    roleRef: { name: 'my-sdk' },
    subjects: [{ kind: 'ServiceAccount', name: 'my-sdk' }],
  };
  const objects = [
    make.namespace('n'),
    ...withPods(fleetWith('n', 'arena', ['Allocated']), { account: 'my-sdk' }),
  ];
  t.equal((await admit(removal(own), objects)).code, 'cuts-off-match');
  t.equal((await judge(removal(own), objects)).code, 'no-match', 'a controller that names another SDK');
});

t.test("a reservation may end without the pod's deletion, and the denial says so", async (t) => {
  const reserved = withPods(fleetWith('n', 'arena', ['Reserved']));
  t.match((await judge(removal(reserved.at(-1)), reserved)).message, 'it is Ready again');
});

t.test('accounts that are deleted at once share one scan of the servers', async (t) => {
  const objects = withPods(
    fleetWith('n', 'arena', [...Array(60).fill('Allocated'), ...Array(60).fill('Ready')]),
  );
  const costOf = async (count) => {
    const send = await fakeGuard([make.namespace('n'), ...objects], { selectable: false, timeMs: 60_000 });
    const accounts = Array.from({ length: count }, (_, index) => make.serviceAccount('n', `unused-${index}`));
    const answers = await Promise.all(accounts.map((each) => send(removal(each))));
    t.same([...new Set(answers.map(({ code }) => code))], ['no-match']);
    return answers[0].calls.filter((path) => /gameservers|pods/.test(path)).length;
  };
  t.equal(await costOf(30), await costOf(1));
});

t.test(
  'a user that may be a controller is given its entry for exemptUsers, and a person is not',
  async (t) => {
    for (const user of ['kubernetes-admin', 'system:serviceaccount:team:vc-games'])
      t.match((await judge(removal(pod, as(user)), busy)).message, `exemptUsers:\n${user}`);
    t.notMatch((await judge(removal(pod), busy)).message, 'exemptUsers');
  },
);

t.test('under Helm, the warnings and the denial lead with the rollback', async (t) => {
  const ofChart = withMetadata(account, { annotations: releasedBy('game', 'n') });
  const { warnings, message } = await judge(removal(ofChart), [...releasing(), ...busy]);
  t.match(warnings, [/to go back, run the `helm rollback`/, /to go on, run this again once no match needs/]);
  t.match(message.split('\n')[1], /To go back, run the `helm rollback`/);
});
