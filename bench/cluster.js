// Builds a cluster of a given size, with every contender in it.
import { ENFORCE_ALL } from '../test/sandbox/guard.js';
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

/** Clients for `count` new ServiceAccounts, which have the rights of `rule` everywhere. */
export async function accountsWith({ plane, api }, namespace, role, rule, count) {
  const binding = make.clusterRoleBinding(role, role, '');
  binding.subjects = [{ kind: 'Group', name: `system:serviceaccounts:${namespace}` }];
  await api.create(make.clusterRole(role, [rule]));
  await api.create(binding);
  const clients = [];
  await inParallel(count, async (index) => {
    await api.create(make.serviceAccount(namespace, `${role}-${index}`));
    clients.push(plane.client(await plane.tokenFor(namespace, `${role}-${index}`)));
  });
  return clients;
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

async function addFleetOf(api, name, size, hasMatch) {
  const labels = { 'agones.dev/fleet': name };
  const ownedBy = ({ apiVersion, kind, metadata }) => [
    { apiVersion, kind, name: metadata.name, uid: metadata.uid },
  ];
  const fleet = await api.create(make.fleet('games', name, size, { labels: { contender: 'guard' } }));
  await api.patch(`${pathOf(fleet)}/status`, {
    status: { replicas: size, allocatedReplicas: Number(hasMatch) },
  });
  const set = await api.create({
    ...make.fleet('games', name, size, { labels, ownerReferences: ownedBy(fleet) }),
    kind: 'GameServerSet',
  });
  await inParallel(size, (index) =>
    api.create(
      make.gameServer('games', `${name}-${index}`, hasMatch && index === size - 1 ? 'Allocated' : 'Ready', {
        labels,
        ownerReferences: ownedBy(set),
      }),
    ),
  );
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
  const keep = { labels: { contender: 'guard' }, annotations: { 'agones-guard/keep-replicas': 'true' } };
  owned.push(make.fleet('games', 'kept', 2, keep));
  while (owned.length < fleets) owned.push(make.fleet('games', `fleet-${owned.length}`, 2));
  for (const contender of [...Object.keys(CONTENDERS), 'unmutated'])
    await api.create(labelled(contender, 'free'));

  const autoscalers = [];
  await inParallel(fleets, async (index) => {
    await api.create(owned[index]);
    const scaler = await api.create(make.autoscaler('games', owned[index].metadata.name));
    autoscalers.push(
      await api.patch(`${pathOf(scaler)}/status`, { status: { ableToScale: true, desiredReplicas: 2 } }),
    );
  });
  // Each of the large Fleets has a quarter of the servers.
  const sizes = { ten: 10, huge: gameServers / 4, idle: gameServers / 4 };
  for (const [name, size] of Object.entries(sizes)) await addFleetOf(api, name, size, name !== 'idle');
  for (const contender of ['none', 'guard'])
    await api.create(make.gameServer('games', `ended-${contender}`, 'Shutdown', { labels: { contender } }));
  await inParallel(gameServers / 2 - 12, (index) => {
    const labels = { 'agones.dev/fleet': owned[index % fleets].metadata.name };
    return api.create(make.gameServer('games', `server-${index}`, 'Ready', { labels }));
  });
  await agones.install();
  await guard.install();
  const floorPort = await installPeers(sandbox, autoscalers);
  await inParallel(foreignCrds, (index) => api.create(foreignCrd(index)));

  // A fresh replica, which has to list all of that.
  const replica = await guard.restart({ args: ENFORCE_ALL });
  await routeTo(guard, replica);
  await replica.untilCached();
  replica.ignoreLog();
  return { ...sandbox, replica, floorPort };
}
