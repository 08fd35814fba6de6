// 200 ServiceAccounts retry one denied write, as fast as they are answered.
import { fleetPath } from '../test/support/cluster.js';
import { accountsWith } from './cluster.js';
import { scaled } from './options.js';
import { withCountedReplica } from './replicas.js';

const CLIENTS = scaled(200, 5);
const SECONDS = scaled(10, 1);

export async function measureStorm(cluster) {
  const patches = { apiGroups: ['agones.dev'], resources: ['fleets'], verbs: ['patch'] };
  const clients = await accountsWith(cluster, 'games', 'writer', patches, CLIENTS);

  return withCountedReplica(cluster, async (_, proxy) => {
    proxy.mostInFlight = 0;
    const counts = { denied: 0, passed: 0, throttled: 0 };
    const end = performance.now() + SECONDS * 1000;
    await Promise.all(
      clients.map(async (client) => {
        while (performance.now() < end) {
          const { status, text } = await client.send('PATCH', fleetPath('games', 'denied-guard'), {
            spec: { replicas: 5 },
          });
          const kind = { 403: 'denied', 429: 'throttled', 200: 'passed' }[status];
          if (!kind || (kind === 'denied' && !text.includes('agones-guard.internal')))
            throw new Error(`unexpected answer: ${text}`);
          counts[kind]++;
        }
      }),
    );
    return { ...counts, clients: CLIENTS, mostReads: proxy.mostInFlight };
  });
}
