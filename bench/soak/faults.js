// The faults that the soak takes in turn. Each undoes itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../../test/sandbox/http.js';
import { reservePort } from '../../test/sandbox/ports.js';
import { eventually } from '../../test/sandbox/processes.js';

const HOLD_MS = 6000;

async function during(begin, end) {
  await begin();
  await sleep(HOLD_MS);
  await end();
}

/** `watched` is the replica whose memory is measured, so it is frozen rather than killed. */
export function faultsFor({ plane, api, agones, guard }, proxy, watched, moveAgones, agonesNamespace) {
  const injected = (fault) => () =>
    during(
      () => proxy.inject(fault),
      () => proxy.inject(undefined),
    );
  const frozen = (child, meanwhile) =>
    during(
      () => child.kill('SIGSTOP') && meanwhile?.(),
      () => child.kill('SIGCONT'),
    );
  const killOther = () => guard.replicas.pop().stop();
  const replaceOther = async () => (await guard.addReplica()).ignoreLog();

  const scaleExtensions = (count) =>
    plane.must(
      `kubectl scale deployment agones-extensions --namespace ${agonesNamespace()} --replicas=${count}`,
    );
  const pointWebhooksAt = (port) => guard.editWebhooks(() => ({ clientConfig: { service: { port } } }));

  return {
    'the guard is down': async () => {
      const closedPort = await reservePort();
      await during(
        () => pointWebhooksAt(closedPort),
        () => pointWebhooksAt(guard.port),
      );
    },
    "Agones's webhook is down": async () => {
      await during(
        () => scaleExtensions(0),
        () => scaleExtensions(1),
      );
      await agones.untilUp(agonesNamespace());
    },
    'reads get 429': injected(429),
    'the API server restarts': async () => {
      await plane.apiServer.end();
      await plane.startApiServer();
    },
    'reads get 500': injected(500),
    'one replica is killed': () => during(killOther, replaceOther),
    'connections are reset': async () => {
      proxy.cutConnections();
      await injected('reset')();
    },
    'the token is revoked and rotated': async () => {
      await plane.must(
        'kubectl delete sa agones-guard -n agones-guard && kubectl create sa agones-guard -n agones-guard',
      );
      await guard.issueToken();
    },
    'the API server freezes': () => frozen(plane.apiServer),
    'Agones is removed, and installed elsewhere': moveAgones,
    'RBAC is removed': async () => {
      const binding = await api.get('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/agones-guard');
      await during(
        () => api.delete(pathOf(binding)),
        () => api.create({ ...binding, metadata: { name: 'agones-guard' } }),
      );
    },
    'reads hang': injected('hang'),
    'one replica is killed and the other frozen': async () => {
      await frozen(watched.child, killOther);
      await replaceOther();
    },
    'watches go silent': async () => {
      await during(
        () => (proxy.muteWatches = true),
        () => (proxy.muteWatches = false),
      );
      proxy.cutConnections();
    },
    "the log's reader stalls": async () => {
      await during(
        () => watched.child.stdout.pause(),
        () => watched.child.stdout.resume(),
      );
      await eventually('it is still ready', () => watched.isReady());
    },
  };
}
