// The games that fill a cluster, with the labels, owners and status that Agones would give them.
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { pathOf } from '../test/sandbox/http.js';
import * as make from '../test/sandbox/objects.js';

export async function inParallel(count, work) {
  let next = 0;
  await Promise.all(
    Array.from({ length: 16 }, async () => {
      while (next < count) await work(next++);
    }),
  );
}

const countsOf = (replicas, matches = 0) => ({
  replicas,
  readyReplicas: replicas - matches,
  allocatedReplicas: matches,
  reservedReplicas: 0,
});

const reportCounts = (api, object, replicas, matches) =>
  api.patch(`${pathOf(object)}/status`, { status: countsOf(replicas, matches) });

/** Creates a Fleet with its set, servers and pods. Gives the set, and the servers that have a match. */
export async function addFleet(api, definition, matches = 0) {
  const { namespace, name } = definition.metadata;
  const { replicas } = definition.spec;
  const fleet = await api.create(definition);
  const metadata = { labels: { 'agones.dev/fleet': name }, ownerReferences: make.ownedBy(fleet) };
  const set = await api.create({
    ...make.fleet(namespace, `${name}-set`, replicas, metadata),
    kind: 'GameServerSet',
  });
  for (const object of [fleet, set]) await reportCounts(api, object, replicas, matches);
  const playing = [];
  await inParallel(replicas, async (index) => {
    const server = await addServer(api, set, index, index < matches ? 'Allocated' : 'Ready');
    if (index < matches) playing.push(server);
  });
  return { set, matches: playing };
}

/** With its pod. One that is on no node needs no kubelet to finish its deletion. */
export async function addServer(api, set, suffix, state, nodeName = '') {
  const { namespace, name, labels } = set.metadata;
  const definition = make.gameServer(namespace, `${name}-${suffix}`, state, {
    labels: { ...labels, 'agones.dev/gameserverset': name },
    ownerReferences: make.ownedBy(set),
  });
  const server = await api.create({ ...definition, status: { state, nodeName } });
  await api.create(podOf(server));
  return server;
}

/** Each of these writes fails if someone else has changed or deleted the server. */
export const moveTo = (controller, server, state) =>
  controller.put(pathOf(server), { ...server, status: { ...server.status, state } });

/** Agones's writes when a game has ended. */
export async function shutDown(controller, server) {
  await moveTo(controller, server, 'Shutdown');
  const deleted = await controller.delete(pathOf(server));
  await controller.delete(pathOf(podOf(server)));
  await controller.put(pathOf(server), { ...deleted, metadata: { ...deleted.metadata, finalizers: [] } });
}

export const pod = (name, metadata = {}, nodeName = '') => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, namespace: 'games', ...metadata },
  spec: { containers: [{ name: 'game', image: 'game' }], serviceAccountName: 'agones-sdk', nodeName },
});

function podOf(server) {
  const { name } = server.metadata;
  const labels = {
    'agones.dev/role': 'gameserver',
    'agones.dev/gameserver': name,
    'agones.dev/safe-to-evict': 'false',
  };
  return pod(name, { labels, ownerReferences: make.ownedBy(server) }, server.status.nodeName);
}

export const evict = (api, name) =>
  api.send('POST', `/api/v1/namespaces/games/pods/${name}/eviction`, {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace: 'games' },
  });

export const tryDeleting = (client, object) => client.send('DELETE', pathOf(object), { dryRun: ['All'] });

/** A webhook that fails open would pass for one that allows, so a wrong answer fails its case. */
export async function expectAnswer(sending, status, warning = /^$/) {
  const answer = await sending;
  if (answer.status !== status || !warning.test(answer.headers.warning ?? ''))
    throw new Error(`wrong answer: ${answer.status} ${answer.headers.warning ?? answer.text.slice(0, 300)}`);
  return answer;
}

/** Opens the connections first, so that the requests that follow do arrive at once. */
export const connect = (client, count) =>
  Promise.all(Array.from({ length: count }, () => client.send('GET', '/livez/ping')));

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
