// Part of the Agones stand-in: a GameServer's life, and its pod's where the sandbox has nodes.
import { pathOf } from '../http.js';
import { FINALIZER, ownedBy, setState, warning } from '../objects.js';

export const GAME_PODS = '/api/v1/pods?labelSelector=agones.dev/role=gameserver';

export const podOf = (server, pods) =>
  pods?.find(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === server.metadata.uid));

/** `pods` is undefined while the sandbox has no nodes. */
export async function syncServer(api, server, pods) {
  const { state = 'Creating', nodeName } = server.status ?? {};
  const pod = podOf(server, pods);
  if (server.metadata.deletionTimestamp) return finish(api, server, pod);
  if (state === 'Shutdown') return api.delete(pathOf(server));
  if (!pods || ['Error', 'Unhealthy'].includes(state)) return undefined;
  if (state === 'Creating') return createPod(api, server);

  const moveTo = (next, status) =>
    api.patch(pathOf(server), { ...setState(server, next), status: { ...status, state: next } });
  // A server from before there were nodes never had a pod.
  if (!pod) return (nodeName || state === 'Starting') && moveTo('Unhealthy');
  if (state === 'Starting' && pod.status.podIP)
    return moveTo('Scheduled', { nodeName: pod.spec.nodeName, address: pod.status.podIP });
  return state === 'RequestReady' && moveTo('Ready');
}

async function finish(api, server, pod) {
  const { namespace, name, finalizers = [] } = server.metadata;
  if (pod) {
    if (!pod.metadata.deletionTimestamp) await api.delete(`/api/v1/namespaces/${namespace}/pods/${name}`);
  } else if (finalizers.includes(FINALIZER)) {
    await api.patch(pathOf(server), {
      metadata: { finalizers: finalizers.filter((finalizer) => finalizer !== FINALIZER) },
    });
  }
}

async function createPod(api, server) {
  const { namespace } = server.metadata;
  const { status, body } = await api.send('POST', `/api/v1/namespaces/${namespace}/pods`, gamePod(server));
  if (status === 201 || status === 409) await api.patch(pathOf(server), setState(server, 'Starting'));
  if (status !== 403 && status !== 422) return;
  await api.patch(pathOf(server), {
    metadata: { annotations: { 'agones.dev/errored-at': new Date().toISOString() } },
    status: { state: 'Error' },
  });
  await api.create(warning(server, 'Error', body.message));
}

function gamePod(server) {
  const { name } = server.metadata;
  const { eviction: { safe = 'Never' } = {}, template } = server.spec;
  const { serviceAccountName, volumes = [] } = template.spec;
  // Agones hides its own account's token from the game behind an empty volume.
  const asSdk = { serviceAccountName: 'agones-sdk', volumes: [...volumes, { name: 'empty', emptyDir: {} }] };
  return {
    metadata: {
      name,
      labels: {
        'agones.dev/safe-to-evict': String(safe !== 'Never'),
        ...template.metadata?.labels,
        'agones.dev/role': 'gameserver',
        'agones.dev/gameserver': name,
      },
      annotations: {
        'cluster-autoscaler.kubernetes.io/safe-to-evict': String(safe === 'Always'),
        ...template.metadata?.annotations,
      },
      ownerReferences: ownedBy(server),
    },
    spec: { restartPolicy: 'Never', ...template.spec, ...(!serviceAccountName && asSdk) },
  };
}
