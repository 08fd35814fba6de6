// Builds a cluster of a given size, with every contender in it.
import { pathOf } from '../test/sandbox/http.js';
import { startSandbox } from '../test/sandbox/index.js';
import * as make from '../test/sandbox/objects.js';
import { CONTENDERS, installPeers, routeTo } from './contenders.js';

export const SIZES = {
  small: { fleets: 100, gameServers: 2000, foreignCrds: 0 },
  large: { fleets: 1000, gameServers: 20_000, foreignCrds: 200 },
};

export async function inParallel(count, work) {
  let next = 0;
  await Promise.all(
    Array.from({ length: 16 }, async () => {
      while (next < count) await work(next++);
    }),
  );
}

/** About 30 kB each. */
function foreignCrd(index) {
  const field = (number) => [
    `field${number}`,
    { type: 'string', description: 'What this field means. '.repeat(12) },
  ];
  const properties = Object.fromEntries(Array.from({ length: 100 }, (_, number) => field(number)));
  return make.crd(`group${index % 10}.example.com`, `Thing${index}`, {
    schema: { type: 'object', properties },
  });
}

/** Each contender has a Fleet per case. All but its "free" one have an active autoscaler. */
export async function buildCluster({ fleets, gameServers, foreignCrds }) {
  const sandbox = await startSandbox(undefined, { goGc: 100 });
  const { api, agones, guard } = sandbox;
  agones.idle = true;
  // Filling it is quicker before Agones's webhooks are in.
  await agones.install({ change: (objects) => objects.filter(({ webhooks }) => !webhooks) });
  await agones.addNamespace('games');

  const labelled = (contender, use) =>
    make.fleet('games', `${use}-${contender}`, 2, { labels: { contender } });
  const owned = Object.keys(CONTENDERS).flatMap((contender) =>
    ['denied', 'scaled', 'same'].map((use) => labelled(contender, use)),
  );
  while (owned.length < fleets) owned.push(make.fleet('games', `fleet-${owned.length}`, 2));
  for (const contender of Object.keys(CONTENDERS)) await api.create(labelled(contender, 'free'));

  const autoscalers = [];
  await inParallel(fleets, async (index) => {
    await api.create(owned[index]);
    const scaler = await api.create(make.autoscaler('games', owned[index].metadata.name));
    autoscalers.push(
      await api.patch(`${pathOf(scaler)}/status`, { status: { ableToScale: true, desiredReplicas: 2 } }),
    );
  });
  await inParallel(gameServers, (index) => {
    const labels = { 'agones.dev/fleet': owned[index % fleets].metadata.name };
    return api.create(make.gameServer('games', `server-${index}`, 'Ready', { labels }));
  });
  await agones.install();
  await guard.install();
  const floorPort = await installPeers(sandbox, autoscalers);
  await inParallel(foreignCrds, (index) => api.create(foreignCrd(index)));

  // A fresh replica, which has to list all of that.
  const replica = await guard.restart();
  await routeTo(guard, replica);
  await replica.untilCached();
  replica.ignoreLog();
  return { ...sandbox, replica, floorPort };
}
