// What the garbage collector gets when it comes for a GameServerSet.
import t from 'tap';
import { fleets, gameServerSets } from '../../../dist/agones/fleets.js';
import { Cache } from '../../../dist/kubernetes/client/cache.js';
import { ApiError } from '../../../dist/kubernetes/client/call.js';
import { clusterOf } from '../../../dist/kubernetes/client/reader.js';
import { ObjectWriter } from '../../../dist/kubernetes/client/writer.js';
import { tendLeftOverSets } from '../../../dist/rules/match/left-over-sets.js';
import * as make from '../../sandbox/objects.js';
import { releasing } from '../../support/offline/draining.js';
import { admit, DELETING, fakeApi, fleetWith } from '../../support/offline/fake-cluster.js';
import { removal } from '../../support/reviews.js';

const COLLECTORS = [
  'system:serviceaccount:kube-system:generic-garbage-collector',
  'system:kube-controller-manager',
];
const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const IN_FOREGROUND = { ...DELETING, finalizers: ['foregroundDeletion'] };
const mark = ({ metadata }, changes) => Object.assign(metadata, changes);

/** The Fleet has just gone. */
function world() {
  const [fleet, set] = fleetWith('n', 'arena', ['Ready', 'Allocated']);
  mark(fleet, { uid: 'arena' });
  mark(set, { uid: 'set', resourceVersion: '1' });
  const namespace = make.namespace('n');
  return { objects: [namespace, Object.assign(fleet, { gone: true }), set], namespace, fleet, set };
}
const revive = (fleet, metadata) => mark(Object.assign(fleet, { gone: false }), metadata);
const collect = ({ set, objects }, options, fields) =>
  admit(
    removal(structuredClone(set), { userInfo: { username: COLLECTORS[0] }, ...fields }),
    objects,
    options,
  );
const wasPatched = ({ set }) => set.metadata.resourceVersion === 'patched';

// Each row: how the cluster differs, and the code.
const ROWS = [
  ['its Fleet has gone', () => {}, 'released'],
  ['its Fleet is being deleted in the foreground', ({ fleet }) => revive(fleet, IN_FOREGROUND), 'released'],
  [
    'its Fleet only waits for a finalizer',
    ({ fleet }) => revive(fleet, { ...DELETING, finalizers: ['a/b'] }),
    'not-cascaded',
  ],
  ['a new Fleet has taken the name', ({ fleet }) => revive(fleet, { uid: 'new' }), 'released'],
  [
    'it wants no server, but has one',
    ({ set }) => Object.assign(set, { spec: {}, status: { replicas: 1 } }),
    'released',
  ],
  ['it has no server, and wants none', ({ set }) => (set.spec.replicas = 0), 'no-match'],
  ['its Fleet is alive', ({ fleet }) => revive(fleet), 'not-cascaded'],
  [
    'its Fleet orphans it',
    ({ fleet }) => revive(fleet, { ...DELETING, finalizers: ['orphan'] }),
    'not-cascaded',
  ],
  ['it has no owner', ({ set }) => mark(set, { ownerReferences: [] }), 'not-cascaded'],
  ['its owner is no Fleet', ({ set }) => (set.metadata.ownerReferences[0].kind = 'Game'), 'not-cascaded'],
  [
    'it has a second owner',
    ({ set }) => set.metadata.ownerReferences.push({ kind: 'Game', name: 'a', uid: 'a' }),
    'not-cascaded',
  ],
  ['it has gone', ({ set }) => (set.gone = true), 'being-deleted'],
  ['its namespace is being deleted', ({ namespace }) => mark(namespace, DELETING), 'being-deleted'],
  ['its namespace has the override', ({ namespace }) => mark(namespace, OVERRIDE), 'override'],
  ['its template has the override', ({ set }) => (set.spec.template.metadata = OVERRIDE), 'override'],
  ['the set itself has the override', ({ set }) => mark(set, OVERRIDE), 'released'],
];

for (const [name, change, code] of ROWS) {
  t.test(name, async (t) => {
    const judge = async (options, fields) => {
      const cluster = world();
      change(cluster);
      const answer = await collect(cluster, options, fields);
      return [answer.code, answer.status?.code, wasPatched(cluster)];
    };
    const releases = code === 'released';
    for (const username of COLLECTORS)
      t.same(await judge({}, { userInfo: { username } }), [code, releases ? 429 : undefined, releases]);
    t.same(await judge({}, { dryRun: true }), [code, releases ? 429 : undefined, false], 'a dry run');
    for (const mode of ['warn', 'dry-run'])
      t.same(await judge({ mode }), ['by-kubernetes', undefined, false]);
  });
}

t.test('one patch releases it, and the same request is refused again', async (t) => {
  const cluster = world();
  await collect(cluster);
  const { metadata, spec } = cluster.set;
  t.same(
    [metadata.ownerReferences, metadata.labels['agones-guard/draining'], spec.replicas],
    [null, 'true', 0],
  );
  t.same(metadata.annotations, {
    'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
    'argocd.argoproj.io/compare-options': 'IgnoreExtraneous',
  });
  t.has(await collect(cluster), { code: 'already-released', status: { code: 429 } });
});

t.test('a set that changes in the instant before the patch is left for the next try', async (t) => {
  const cluster = world();
  const before = ({ verb }) => verb === 'patch' && mark(cluster.set, { resourceVersion: '2' });
  t.has(await collect(cluster, { before }), { code: 'set-changed', status: { code: 429 } });
  t.notOk(wasPatched(cluster));
});

t.test('a read that may succeed later has the collector try again', async (t) => {
  for (const plural of ['namespaces', 'gameserversets', 'fleets'])
    for (const status of [429, 500, 504]) {
      const cluster = world();
      t.same(
        [(await collect(cluster, { failing: { [plural]: status } })).status.code, wasPatched(cluster)],
        [429, false],
      );
    }
});

const withMatch = () => {
  const cluster = world();
  cluster.set.status = { replicas: 2, allocatedReplicas: 1 };
  return cluster;
};

t.test('if a read is not permitted, only a set that shows a match is kept from the collector', async (t) => {
  const asCollector = { options: { preconditions: { uid: 'set' } } };
  for (const plural of ['namespaces', 'gameserversets', 'fleets']) {
    const options = { failing: { [plural]: 403 } };
    t.has(await collect(world(), options, asCollector), { allowed: true, decision: 'unchecked' });
    t.has(await collect(withMatch(), options, asCollector), { status: { code: 429 }, decision: 'unchecked' });
    t.has(await collect(withMatch(), options), { allowed: true }, 'the namespace controller sends no UID');
  }
});

t.test('if the patch fails, the set stays while it shows a match, or the failure may pass', async (t) => {
  for (const [cluster, status, answer] of [
    [world(), 500, 429],
    [withMatch(), 500, 429],
    [withMatch(), 422, 429],
    [world(), 422, undefined],
  ]) {
    const before = (call) =>
      call.verb === 'patch' && Promise.reject(ApiError.fromResponse(call, status, 'no'));
    const given = await collect(cluster, { before });
    t.same([given.code, given.status?.code], ['release-failed', answer]);
  }
});

/** Runs the guard's loop until it has been idle, and gives the failures that it reported. */
async function tend(objects, { afterListing, ...options } = {}) {
  const api = fakeApi(objects, [], options);
  const caches = [gameServerSets, fleets].map((kind) => new Cache(api, kind));
  for (const cache of caches) await cache.list();
  afterListing?.();
  const [stop, failures] = [new AbortController(), []];
  const loop = tendLeftOverSets(clusterOf(api, caches), new ObjectWriter(api), stop.signal, {
    onRelease() {},
    onFailure: (error) => failures.push(error),
  });
  stop.abort();
  // Its pause does not keep the process alive.
  const alive = setInterval(() => {}, 1000);
  await loop.finally(() => clearInterval(alive));
  return { failures, deleted: api.deleted };
}

t.test(
  'between requests, the guard releases just the sets that it would release for the collector',
  async (t) => {
    await Promise.all(
      ROWS.map(async ([name, change, code]) => {
        const cluster = world();
        change(cluster);
        const { failures } = await tend([...releasing(), ...cluster.objects]);
        t.same([wasPatched(cluster), failures], [code === 'released', []], name);
      }),
    );
    const [unguarded, revived] = [world(), world()];
    await tend([...releasing({ matchLabels: { guarded: 'yes' } }), ...unguarded.objects]);
    t.notOk(wasPatched(unguarded), 'in a namespace that it does not guard');
    await tend([...releasing(), ...revived.objects], { afterListing: () => revive(revived.fleet) });
    t.notOk(wasPatched(revived), 'where only its cache has missed the Fleet');
  },
);

t.test('only a released set that is empty and unchanged is deleted', async (t) => {
  const labels = { 'agones-guard/draining': 'true' };
  const set = (name, replicas, servers, metadata) => ({
    ...make.fleet('n', name, replicas, { labels, uid: name, resourceVersion: '1', ...metadata }),
    kind: 'GameServerSet',
    status: { replicas: servers },
  });
  const sets = [
    set('changed', 0, 0),
    set('empty', 0, 0),
    set('playing', 0, 1),
    set('scaled-up', 1, 0),
    set('adopted', 0, 0, { ownerReferences: [{ kind: 'Fleet', name: 'a', uid: 'a' }] }),
    set('unlabelled', 0, 0, { labels: {} }),
  ];
  const { deleted } = await tend([...releasing(), ...sets], {
    afterListing: () => mark(sets[0], { resourceVersion: '2' }),
  });
  t.same(deleted, ['empty']);
});
