// Part of the Agones stand-in: Fleets own GameServerSets, which own GameServers.
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { pathOf, reportStatus } from '../http.js';
import { gameServer, isMatch, ownedBy, setState } from '../objects.js';

const RESYNC_MS = 30_000;
const COUNTS = ['replicas', 'readyReplicas', 'allocatedReplicas', 'reservedReplicas'];

const childrenOf = (owner, objects) =>
  objects.filter(({ metadata }) => metadata.ownerReferences?.[0].uid === owner.metadata.uid);
const sum = (sets, count) => sets.reduce((total, { status }) => total + (status?.[count] ?? 0), 0);

/** The status's `counters`, if the owner's template has any. */
function sumCounters({ spec }, children) {
  const total = (key, field) =>
    children.reduce((all, { status }) => all + (status?.counters?.[key]?.[field] ?? 0), 0);
  const keys = Object.keys(spec.template.spec.counters ?? {});
  const sums = keys.map((key) => [key, { count: total(key, 'count'), capacity: total(key, 'capacity') }]);
  return keys.length > 0 ? { counters: Object.fromEntries(sums) } : {};
}

/**
 * Deleting a running server does not wake Agones's set. Unless something else does, it replaces the server only
 * once that has gone, or at its next resync. The stand-in plays that slowest case.
 */
const holdsItsPlace = ({ metadata: { deletionTimestamp }, status }) =>
  status.state !== 'Shutdown' &&
  (!deletionTimestamp || (status.nodeName && Date.now() - Date.parse(deletionTimestamp) < RESYNC_MS));

export async function syncSet(api, set, servers, firstState) {
  const { name, namespace, labels, deletionTimestamp } = set.metadata;
  if (deletionTimestamp) return;
  const all = childrenOf(set, servers);
  const own = all.filter(holdsItsPlace);
  const missing = set.spec.replicas - own.length;

  for (let made = 0; made < missing; made++) {
    const { metadata, spec } = set.spec.template;
    const server = gameServer(namespace, `${name}-${randomBytes(3).toString('hex')}`, await firstState(set), {
      labels: { ...metadata?.labels, ...labels, 'agones.dev/gameserverset': name },
      annotations: metadata?.annotations,
      ownerReferences: ownedBy(set),
    });
    await api.create({ ...server, spec, status: { ...server.status, counters: spec.counters } });
  }
  const spare = own.filter((server) => !isMatch(server)).slice(0, Math.max(0, -missing));
  const unhealthy = own.filter(({ status }) => status.state === 'Unhealthy');
  for (const server of new Set([...spare, ...unhealthy]))
    await api.patch(pathOf(server), setState(server, 'Shutdown'));

  const overflow = set.spec.allocationOverflow?.labels ?? {};
  const allocated = own.filter(({ status }) => status.state === 'Allocated');
  for (const server of allocated.slice(set.spec.replicas))
    if (Object.entries(overflow).some(([key, value]) => server.metadata.labels[key] !== value))
      await api.patch(pathOf(server), { metadata: { labels: overflow } });

  const inState = (state) => own.filter(({ status }) => status.state === state).length;
  await reportStatus(api, set, {
    replicas: own.length,
    readyReplicas: inState('Ready'),
    allocatedReplicas: inState('Allocated'),
    reservedReplicas: inState('Reserved'),
    shutdownReplicas: all.length - own.length,
    ...sumCounters(set, own),
  });
}

export async function syncFleet(api, fleet, allSets) {
  const { name, namespace, deletionTimestamp } = fleet.metadata;
  if (deletionTimestamp) return;
  const { replicas = 0, template, allocationOverflow } = fleet.spec;
  const sets = childrenOf(fleet, allSets);
  const active = sets.find(({ spec }) => isDeepStrictEqual(spec.template, template));
  const old = sets.filter((set) => set !== active);
  const resize = (set, count) =>
    count === set.spec.replicas || api.put(pathOf(set), { ...set, spec: { ...set.spec, replicas: count } });

  const wanted = Math.max(0, replicas - sum(old, 'allocatedReplicas') - sum(old, 'reservedReplicas'));
  if (active) await resize(active, wanted);
  else {
    await api.create({
      apiVersion: 'agones.dev/v1',
      kind: 'GameServerSet',
      metadata: {
        generateName: `${name}-`,
        namespace,
        labels: { 'agones.dev/fleet': name },
        ownerReferences: ownedBy(fleet),
      },
      spec: { replicas: wanted, template, allocationOverflow },
    });
  }

  // An old set with idle servers shrinks only against Ready ones. With none it keeps its size, even in a Fleet at 0.
  const rolling = old.find(({ spec }) => spec.replicas > 0);
  const allUp =
    active?.spec.replicas === sum([active ?? {}], 'readyReplicas') + sum([active ?? {}], 'allocatedReplicas');
  // Agones scales a set that has only matches left straight to 0, once the new set has all the servers that it wants.
  const hasOnlyMatches = rolling?.status?.allocatedReplicas === rolling?.spec.replicas;
  if (rolling && allUp && hasOnlyMatches && replicas > 0) await resize(rolling, 0);
  else if (
    rolling &&
    allUp &&
    sum(sets, 'readyReplicas') > 0 &&
    rolling.spec.replicas === rolling.status?.replicas
  )
    await resize(rolling, rolling.spec.replicas - 1);
  for (const set of old.filter(({ status }) => status?.replicas === 0 && !status.shutdownReplicas))
    await api.delete(pathOf(set));

  await reportStatus(api, fleet, {
    ...Object.fromEntries(COUNTS.map((count) => [count, sum(sets, count)])),
    ...sumCounters(fleet, sets),
  });
}
