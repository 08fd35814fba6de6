// What stops a teardown before it asks.
import t from 'tap';
import { ApiError } from '../../dist/kubernetes/client/call.js';
import { checkPlan } from '../../dist/teardown/checks.js';
import * as make from '../sandbox/objects.js';
import {
  activeAutoscaler,
  controller,
  fleetWith,
  install,
  withMetadata,
} from '../support/offline/fake-cluster.js';
import { released } from '../support/offline/draining.js';
import { busy } from '../support/offline/busy.js';
import { FakeCluster } from '../support/offline/fake-teardown.js';

const base = [make.namespace('n'), ...controller('m')];
const owned = (metadata) => [...base, make.fleet('n', 'arena', 1, metadata)];
const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name }] });
const flux = (name) => ({ labels: { 'kustomize.toolkit.fluxcd.io/name': name } });
const kustomization = (name, suspend, parent) => ({
  kind: 'Kustomization',
  metadata: { name, ...(parent && flux(parent)) },
  spec: { suspend },
});
const ARGO = { annotations: { 'argocd.argoproj.io/tracking-id': 'games:x' } };
const application = (metadata) => ({
  kind: 'Application',
  metadata: { name: 'games', ...metadata },
  spec: {},
});
const OUTSIDE = { validatingwebhookconfigurations: 403, mutatingwebhookconfigurations: 403 };

// Each row: what the cluster holds, why it refuses, and the reads that fail.
const ROWS = [
  ['a plain Fleet', owned(), undefined],
  [
    "an operator's Fleet",
    owned(ownedBy('Game', 'shooter')),
    /^Game shooter owns these games.*--cascade=orphan/,
  ],
  [
    "an operator's autoscaler",
    [...owned(), withMetadata(activeAutoscaler('n', 'arena'), ownedBy('Game', 'x'))],
    /^Game x/,
  ],
  [
    'an autoscaler that its Fleet owns',
    [...owned(), withMetadata(activeAutoscaler('n', 'arena'), ownedBy('Fleet', 'arena'))],
    undefined,
  ],
  ['Flux', [...owned(flux('games')), kustomization('games', false)], /^Flux Kustomization games would put/],
  [
    "a lone set of Flux's",
    [...base, { ...make.fleet('n', 'own', 1, flux('games')), kind: 'GameServerSet' }],
    /^Flux/,
  ],
  ['Flux, suspended', [...owned(flux('games')), kustomization('games', true)], undefined],
  [
    'under a parent that is not',
    [...owned(flux('games')), kustomization('games', true, 'root'), kustomization('root', false)],
    /^Flux Kustomization root would resume Flux Kustomization games/,
  ],
  [
    'under one that is, and applies itself',
    [...owned(flux('games')), kustomization('games', true, 'root'), kustomization('root', true, 'root')],
    undefined,
  ],
  [
    'Flux, unreadable',
    owned(flux('games')),
    /missing permission to list kustomizations/,
    { kustomizations: 403 },
  ],
  ['Argo CD, with no automated sync', [...owned(ARGO), application()], undefined],
  [
    'under an ApplicationSet',
    [...owned(ARGO), application(ownedBy('ApplicationSet', 'all'))],
    /^ApplicationSet all would resume/,
  ],
  [
    'no right to Deployments',
    owned(),
    /^missing permission to get deployments/,
    { ...OUTSIDE, deployments: 403 },
  ],
  [
    'a locked Fleet',
    owned({ annotations: { 'agones-guard/allow-deletion': 'false' } }),
    /^Fleet n\/arena is locked/,
  ],
  [
    'a second install whose controller is down',
    [...install('n'), ...controller('m', { available: false })],
    /Agones is also installed in m, whose controller is not available/,
  ],
  ['Agones, with no right to its webhooks', install('n'), /^missing permission to list validating/, OUTSIDE],
  ...['gameservers', 'gameserversets', 'fleets', 'fleetautoscalers', 'apiservices', 'clusterroles'].map(
    (plural) => [
      `a failed read of ${plural}`,
      install('n'),
      new RegExp(`^missing permission to list ${plural}`),
      { [plural]: 403 },
    ],
  ),
];

for (const [name, objects, refusal, failing] of ROWS) {
  t.test(name, async (t) => {
    const agreeing = new FakeCluster(objects, failing).agree({ namespace: 'n' });
    await (refusal ? t.rejects(agreeing, refusal) : t.resolves(agreeing));
  });
}

t.test('what it shows', async (t) => {
  const cluster = new FakeCluster([
    ...base,
    ...fleetWith('n', 'arena', ['Allocated']),
    activeAutoscaler('n', 'arena'),
  ]);
  t.equal(
    (await cluster.show({ namespace: 'n' })).plan,
    `This removes namespace n. It ends no match.
Its games go offline: 1 Fleet in n. It will wait for 1 match to end.
  1. Pause fleetautoscalers in n, and delete them after the drain
  2. Scale fleets in n and their GameServerSets to 0. Delete servers that have no set and no match, which cannot be undone
  3. Wait until fleets in n have no server, and no match is left
  4. Delete fleets in n, and the GameServerSets
  5. Delete namespaces n`,
  );
  cluster.failing = { deployments: 403 };
  t.match(
    (await cluster.show({ namespace: 'n', fleet: 'arena' })).plan,
    "It cannot tell whether Agones's controller runs: missing permission to list deployments.apps.",
  );
});

t.test('it says when every game goes offline, and counts the matches of deleted Fleets too', async (t) => {
  const cluster = new FakeCluster([
    ...install('n'),
    ...fleetWith('eu', 'arena', [...Array(30).fill('Ready'), 'Allocated']),
    ...fleetWith('us', 'arena', ['Reserved']),
    ...released('us', 'old', 2),
  ]);
  t.equal(
    (await cluster.show({ namespace: 'n' })).plan.split('\n')[1],
    'Every game in the cluster goes offline: 2 Fleets in eu and us. It will wait for 4 matches to end.',
  );
});

t.test('it counts the claims that go with the namespace', async (t) => {
  const objects = [
    ...base,
    make.savingTo(make.fleet('n', 'arena', 1), 'a'),
    make.claim('n', 'a'),
    make.claim('n', 'b'),
    make.claim('m', 'c'),
  ];
  const plan = async (scope, failing) =>
    (await new FakeCluster(objects, failing).show({ namespace: 'n', ...scope })).plan;
  t.match(await plan(), 'Deleting the namespace also deletes 2 PersistentVolumeClaims');
  t.match(
    await plan({}, { persistentvolumeclaims: 403 }),
    /could not be counted: missing permission to list/,
  );
  t.notMatch(await plan({ keepNamespace: true }), 'Claim');
  t.notMatch(await plan({ fleet: 'arena' }), 'Claim');
});

t.test('its plan and its question count the Ready servers that report players', async (t) => {
  const proxies = fleetWith('n', 'proxy', [...Array(25).fill('Ready'), 'Allocated'], { replicas: 26 });
  const cluster = new FakeCluster([
    ...base,
    ...fleetWith('n', 'arena', ['Ready'], { replicas: 1 }),
    // The two Ready ones with players lie past the first page.
    ...proxies.map((object, index) => busy(object, index < 25 ? 0 : 40)),
  ]);
  for (const fleet of [undefined, 'proxy'])
    t.match(await cluster.show({ namespace: 'n', fleet }), {
      plan: /^This removes \S+ \S+\. It disconnects the players on 2 Ready servers\. It ends no match\./,
      question: 'Go on, and disconnect the players on 2 Ready servers?',
    });
  t.match(await cluster.show({ namespace: 'n', fleet: 'arena' }), {
    plan: /arena\. It ends no match/,
    question: 'Go on?',
  });
  cluster.add(busy(make.gameServer('n', 'lobby', 'Ready')));
  t.match((await cluster.show({ namespace: 'n' })).question, '3 Ready servers', 'a lone one counts too');
});

t.test('a dry run of its last step that fails does not pass for one that worked', async (t) => {
  const { plan, snapshot, scope } = await new FakeCluster(owned()).agree({ namespace: 'n' });
  const answering = (status) => ({
    async send(call) {
      if (call.verb === 'delete') throw ApiError.fromResponse(call, status, 'injected fault');
      return { body: { status: { allowed: true } } };
    },
  });
  await t.rejects(checkPlan(plan, snapshot, scope, answering(503)), /injected fault/);
  await t.resolves(checkPlan(plan, snapshot, scope, answering(403)), 'a denial may pass after the drain');
});
