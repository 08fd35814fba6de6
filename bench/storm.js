// 200 ServiceAccounts retry one denied write, as fast as they are answered.
import { setTimeout as sleep } from 'node:timers/promises';
import { FaultProxy } from '../test/sandbox/fault-proxy.js';
import { fleetPath } from '../test/support/cluster.js';
import { accountsWith } from './cluster.js';
import { routeTo } from './contenders.js';

const CLIENTS = 200;
const SECONDS = 20;

export async function measureStorm({ plane, api, guard, replica: usual }) {
  const patches = { apiGroups: ['agones.dev'], resources: ['fleets'], verbs: ['patch'] };
  const clients = await accountsWith({ plane, api }, 'games', 'writer', patches, CLIENTS);

  // A replica of its own, behind a proxy that counts its reads.
  const proxy = await FaultProxy.start(plane);
  const replica = await guard.addReplica({
    args: [`--kubeconfig=${plane.writeKubeconfig('counted', { tokenFile: guard.tokenFile }, proxy.url)}`],
  });
  await replica.untilCached();
  await routeTo(guard, replica);
  await sleep(1000);
  proxy.mostInFlight = 0;

  const counts = { denied: 0, passed: 0, throttled: 0 };
  const end = performance.now() + SECONDS * 1000;
  await Promise.all(
    clients.map(async (client) => {
      while (performance.now() < end) {
        const { status, text } = await client.send('PATCH', fleetPath('games', 'denied-guard'), {
          spec: { replicas: 5 },
        });
        if (status === 403 && text.includes('owns the replicas')) counts.denied++;
        else if (status === 429) counts.throttled++;
        else if (status === 200) counts.passed++;
        else throw new Error(`unexpected answer: ${text}`);
      }
    }),
  );
  const verdicts = replica.lines.filter(({ decision }) => decision);
  const late = verdicts.filter(({ decision }) => decision !== 'deny').length;
  const slowest = verdicts.reduce((most, { ms }) => Math.max(most, ms), 0);
  await routeTo(guard, usual);
  await replica.stop();
  proxy.stop();
  return { ...counts, late, slowest, mostReads: proxy.mostInFlight };
}
