import t from 'tap';
import { stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  fleetWith,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { removal } from '../../support/reviews.js';

const busy = fleetWith('n', 'arena', ['Ready', 'Allocated']);
const [fleet, set, ready, match] = busy;
const base = [make.namespace('n'), ...controller('m', { account: 'renamed' })];
const as = (username) => ({ userInfo: { username } });
const override = (value = 'true') => ({ annotations: { 'agones-guard/allow-deletion': value } });
const many = (last, status) => fleetWith('n', 'arena', [...Array(1200).fill('Ready'), last], status);
const lone = (metadata) => make.gameServer('n', 'lone', 'Allocated', metadata);
const DEPLOYER = as('system:serviceaccount:gitops:deployer');
const FLUX = { 'kustomize.toolkit.fluxcd.io/name': 'games' };
const ARGO = { 'argocd.argoproj.io/tracking-id': 'games:agones.dev/GameServer:n/lone' };
const judge = (review, objects, options) => admit(review, [...objects, ...base], options);

// Each row: the deletion, what the cluster holds, and the decision.
const ROWS = [
  ['a Fleet with a match that its status does not count yet', removal(fleet), busy, 'deny'],
  ['its set', removal(set), busy, 'deny'],
  ['the match', removal(match), busy, 'deny'],
  ['a Reserved server', removal({ ...ready, status: { state: 'Reserved' } }), busy, 'deny'],
  ['a Ready server', removal(ready), busy, 'allow'],
  ['one of a collection, which has no name', removal(fleet, { name: '' }), busy, 'deny'],
  ['one that is already being deleted', removal(withMetadata(fleet, DELETING)), busy, 'allow'],
  ["by Agones's controller", removal(set, as('system:serviceaccount:m:renamed')), busy, 'allow'],
  [
    'by the garbage collector',
    removal(set, as('system:serviceaccount:kube-system:generic-garbage-collector')),
    busy,
    'allow',
  ],
  [
    'by the namespace controller',
    removal(fleet, as('system:serviceaccount:kube-system:namespace-controller')),
    busy,
    'allow',
  ],
  [
    'by either, without accounts of their own',
    removal(match, as('system:kube-controller-manager')),
    busy,
    'allow',
  ],
  ['a match, by a backend', removal(match, as('system:serviceaccount:n:backend')), busy, 'allow'],
  ['a Fleet, by a backend', removal(fleet, as('system:serviceaccount:n:backend')), busy, 'deny'],
  [
    "a match, by the chart's hook",
    removal(match, as('system:serviceaccount:m:helm-hook-cleanup')),
    busy,
    'deny',
  ],
  [
    'a Fleet that orphans its set',
    removal(fleet, { options: { propagationPolicy: 'Orphan' } }),
    busy,
    'allow',
  ],
  [
    'a match, with nothing to orphan',
    removal(match, { options: { propagationPolicy: 'Orphan' } }),
    busy,
    'deny',
  ],
  [
    'a Fleet whose set was orphaned',
    removal(fleet),
    [fleet, withMetadata(set, { ownerReferences: [] }), match],
    'allow',
  ],
  [
    'a server that only has its label',
    removal(fleet),
    [fleet, set, withMetadata(match, { ownerReferences: [] })],
    'allow',
  ],
  ['a match that is being deleted', removal(fleet), [fleet, set, withMetadata(match, DELETING)], 'allow'],
  ["another Fleet's match", removal(make.fleet('n', 'other', 1)), busy, 'allow'],
  [
    'a status that the servers belie',
    removal({ ...fleet, status: { allocatedReplicas: 1 } }),
    [set, ready],
    'allow',
  ],
  [
    'a large Fleet, whose status the servers belie',
    removal({ ...fleet, status: { reservedReplicas: 1 } }),
    many('Ready'),
    'allow',
  ],
  ['a large Fleet, whose last server has a match', removal(fleet), many('Allocated'), 'deny'],
  ...[
    { 'agones.dev/gameserverset': 'arena-1' },
    { 'agones.dev/fleet': 'arena' },
    {},
    { 'agones.dev/gameserverset': 'debug' },
    { 'agones.dev/gameserverset': 'debug', 'agones.dev/fleet': 'arena' },
    { 'agones.dev/gameserverset': 'arena-1', 'agones.dev/fleet': 'green' },
  ].map((labels) => [
    `a match that has only the labels ${JSON.stringify(labels)}`,
    removal(fleet),
    [fleet, set, withMetadata(match, { labels })],
    'deny',
  ]),
  [
    'a match that has lost the label of its set, which has no Fleet',
    removal(withMetadata(set, { labels: {}, ownerReferences: [] })),
    [withMetadata(match, { labels: { 'agones.dev/fleet': '' } })],
    'deny',
  ],
  [
    "a match in a set that has lost the Fleet's label",
    removal(fleet),
    [withMetadata(set, { labels: {} }), match],
    'deny',
  ],
  ['a lone match that Flux deployed, by its account', removal(lone({ labels: FLUX }), DEPLOYER), [], 'deny'],
  ['one that Argo CD deployed', removal(lone({ annotations: ARGO }), DEPLOYER), [], 'deny'],
  ['one that no tool tracks', removal(lone({}), DEPLOYER), [], 'allow'],
  [
    "a set's match with Flux's labels",
    removal(withMetadata(match, { labels: FLUX }), DEPLOYER),
    busy,
    'allow',
  ],
  ['a large idle Fleet', removal(fleet), many('Ready'), 'allow'],
  ['the override', removal(withMetadata(fleet, override())), busy, 'override'],
  ["its namespace's", removal(match), [make.namespace('n', override())], 'override'],
  [
    '"when-idle", which is for namespaces alone',
    removal(fleet),
    [make.namespace('n', override('when-idle')), ...busy],
    'deny',
  ],
  ['no oldObject', removal(fleet, { oldObject: null }), busy, 'allow'],
  ['no name', removal(fleet, { name: '', oldObject: {} }), busy, 'allow'],
];

for (const [name, review, objects, expected] of ROWS) {
  t.test(name, async (t) => {
    for (const options of [{}, { cached: base }, { selectable: false }])
      t.equal((await judge(review, objects, options)).decision, expected);
  });
}

t.test('an idle Fleet is proven idle without reading one whole server', async (t) => {
  for (const selectable of [true, false]) {
    const { decision, calls } = await judge(removal(fleet), many('Ready'), { cached: base, selectable });
    const reads = calls.filter((call) => /gameservers[?/]/.test(call));
    t.same(
      [decision, reads.filter((call) => !/includeObject=None|fieldSelector=status.state/.test(call))],
      ['allow', []],
    );
  }
});

t.test("it reads all of the namespace's matches in one list, unless other Fleets have many", async (t) => {
  for (const [allocatedReplicas, byLabel] of [
    [200, [false]],
    [201, [true, true, true]],
  ]) {
    const other = fleetWith('n', 'other', ['Allocated'], { allocatedReplicas });
    const objects = [...busy, ...other];
    const { calls, reason } = await judge(removal(fleet), objects, { cached: [...base, ...objects] });
    const lists = calls.filter((call) => /gameservers\?/.test(call));
    t.same(
      [reason, lists.map((call) => call.includes('labelSelector'))],
      ['deleting the Fleet ends 1 match', byLabel],
    );
  }
});

t.test('where a live list is slow, it sends one unless a match has been relabelled', async (t) => {
  const isLive = (call) => /gameservers\?/.test(call) && !call.includes('resourceVersion=0');
  const before = ({ asTable, query }) => {
    // The clock, and not the test, waits for two seconds.
    if (asTable && query.labelSelector.includes(' in (')) late += 2000;
  };
  let late = 0;
  const now = performance.now.bind(performance);
  t.capture(performance, 'now', () => now() + late);
  const other = make.gameServer('n', 'lone', 'Allocated');
  for (const [servers, decision, lists] of [
    [[ready, other], 'allow', 1],
    [[match], 'deny', 1],
    [[withMetadata(match, { labels: {} })], 'deny', 2],
    [[withMetadata(match, { labels: { 'agones.dev/fleet': 'arena' } })], 'deny', 2],
  ]) {
    const verdict = await judge(removal(fleet), [fleet, set, ...servers], { before, timeMs: 7000 });
    t.same([verdict.decision, verdict.calls.filter(isLive).length], [decision, lists]);
  }
});

t.test('where it is quick, every list is live', async (t) => {
  const { calls } = await judge(removal(fleet), [fleet, set, ready], { timeMs: 60_000 });
  const lists = calls.filter((call) => /gameservers\?/.test(call));
  t.same(
    lists.map((call) => call.includes('resourceVersion')),
    [false, false, false],
  );
});

t.test('it gives the true number of matches', async (t) => {
  for (const count of [3, 120, 2500])
    for (const selectable of [true, false]) {
      const objects = fleetWith('n', 'arena', [
        ...Array(30).fill('Ready'),
        ...Array(count).fill('Allocated'),
      ]);
      objects.at(-1).metadata = { ...objects.at(-1).metadata, ...DELETING };
      for (const cached of [undefined, base]) {
        const { reason } = await judge(removal(fleet), objects, { cached, selectable, timeMs: 60_000 });
        t.equal(reason, `deleting the Fleet ends ${(count - 1).toLocaleString('en-US')} matches`);
      }
    }
});

t.test('a failed read allows, even with --strict', async (t) => {
  for (const plural of ['gameservers', 'gameserversets', 'namespaces']) {
    for (const cached of [undefined, base])
      t.match(await judge(removal(fleet), busy, { cached, failing: [plural], strict: true }), {
        allowed: true,
        decision: 'unchecked',
      });
  }
});

t.test(
  'where the search for relabelled servers fails, a match still counts, and "none" does not',
  async (t) => {
    const before = ({ query }) =>
      query?.labelSelector?.includes('notin') && Promise.reject(new Error('refused'));
    t.match(await judge(removal(fleet), busy, { before }), { decision: 'deny' });
    t.match(await judge(removal(fleet), [fleet, set, ready], { before }), { decision: 'unchecked' });
  },
);

t.test('it only warns until it is turned on, and says how', async (t) => {
  const objects = [...busy, ...base];
  t.match(await admit(removal(fleet), objects), {
    allowed: true,
    decision: 'would-deny',
    warnings: [/would deny/, /ends 1 match/, /matchMode=enforce.*--match-mode=enforce$/],
  });
  t.same((await admit(removal(fleet), objects, { mode: 'dry-run' })).warnings, []);
});

t.test("a Fleet's steps touch nothing else", async (t) => {
  const { message } = await judge(removal(fleet), [
    ...busy,
    activeAutoscaler('n', 'arena'),
    activeAutoscaler('n', 'other'),
  ]);
  t.match(stepsIn(message), {
    length: 5,
    0: /^kubectl delete fleetautoscalers\S+ arena-scaler --namespace n /,
    1: /^kubectl scale fleets\S+ arena --namespace n --replicas=0$/,
    2: /--selector=agones.dev\/fleet=arena /,
    3: /^kubectl wait fleets\S+ arena /,
    4: /^kubectl delete fleets\S+ arena /,
  });
});
