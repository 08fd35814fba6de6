// The games that fill a cluster, with the labels, owners and status that Agones would give them.
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { pathOf } from '../test/sandbox/http.js';
import * as make from '../test/sandbox/objects.js';

const countsOf = (replicas, matches = 0) => ({
  replicas,
  readyReplicas: replicas - matches,
  allocatedReplicas: matches,
  reservedReplicas: 0,
});

export const reportCounts = (api, object, replicas, matches) =>
  api.patch(`${pathOf(object)}/status`, { status: countsOf(replicas, matches) });

/** Creates a Fleet and its GameServerSet, and gives the set. */
export async function addFleetWithSet(api, definition, matches = 0) {
  const { namespace, name } = definition.metadata;
  const { replicas } = definition.spec;
  const fleet = await api.create(definition);
  const metadata = { labels: { 'agones.dev/fleet': name }, ownerReferences: make.ownedBy(fleet) };
  const set = await api.create({
    ...make.fleet(namespace, `${name}-set`, replicas, metadata),
    kind: 'GameServerSet',
  });
  for (const object of [fleet, set]) await reportCounts(api, object, replicas, matches);
  return set;
}

export function serverOf(set, index, state = 'Ready', nodeName = 'elsewhere') {
  const { namespace, name, labels } = set.metadata;
  const server = make.gameServer(namespace, `${name}-${index}`, state, {
    labels: { ...labels, 'agones.dev/gameserverset': name },
    ownerReferences: make.ownedBy(set),
  });
  return { ...server, status: { state, nodeName } };
}

export const pod = (name, metadata = {}, nodeName = 'elsewhere') => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, namespace: 'games', ...metadata },
  spec: { containers: [{ name: 'game', image: 'game' }], serviceAccountName: 'agones-sdk', nodeName },
});

/** `server` is one that has been created. */
export function podOf(server, labels = {}) {
  const { name } = server.metadata;
  const own = {
    'agones.dev/role': 'gameserver',
    'agones.dev/gameserver': name,
    'agones.dev/safe-to-evict': 'false',
  };
  return pod(
    name,
    { labels: { ...own, ...labels }, ownerReferences: make.ownedBy(server) },
    server.status.nodeName,
  );
}

export const evict = (api, name, { labels, query = '' } = {}) =>
  api.send('POST', `/api/v1/namespaces/games/pods/${name}/eviction${query}`, {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace: 'games', labels },
  });

export const IN_RELEASE = {
  labels: { 'app.kubernetes.io/managed-by': 'Helm' },
  annotations: { 'meta.helm.sh/release-name': 'games', 'meta.helm.sh/release-namespace': 'games' },
};

/** Helm's record of one release with all these Fleets, whose counts it leaves to their autoscalers. */
export function releaseOf(fleets) {
  const manifest = fleets
    .map((fleet) => `---\n${dump({ ...fleet, spec: { template: fleet.spec.template } })}`)
    .join('');
  const chart = { metadata: { name: 'games', version: '1.0.0' } };
  const release = {
    name: 'games',
    namespace: 'games',
    version: 1,
    info: { status: 'deployed' },
    chart,
    manifest,
  };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'helm.sh/release.v1',
    metadata: {
      name: 'sh.helm.release.v1.games.v1',
      namespace: 'games',
      labels: { owner: 'helm', name: 'games', status: 'deployed', version: '1' },
    },
    stringData: { release: gzipSync(JSON.stringify(release)).toString('base64') },
  };
}
