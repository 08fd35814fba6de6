// Builds a cluster of a given size, with every contender in it.
import { pathOf } from '../test/sandbox/http.js';
import * as make from '../test/sandbox/objects.js';
import { eventually } from '../test/sandbox/processes.js';
import { confineGuard, CONTENDERS, installPeers, routeTo } from './contenders.js';
import { addFleetWithSet, IN_RELEASE, pod, podOf, releaseOf, serverOf } from './games.js';
import { scaled } from './options.js';
import { untilQuiet } from './usage.js';

export const SERVERS_EACH = 10;

/** `fleets` have an autoscaler and ten servers each. `busy` and `idle` are the servers of two more Fleets. */
export const SIZES = {
  small: scaled(
    { fleets: 100, busy: 500, idle: 500, foreignCrds: 0 },
    { fleets: 2, busy: 5, idle: 5, foreignCrds: 0 },
  ),
  large: scaled(
    { fleets: 1000, busy: 5000, idle: 5000, foreignCrds: 200 },
    { fleets: 6, busy: 100, idle: 50, foreignCrds: 1 },
  ),
};

export const EVERY_RULE = { helm: 'helm' };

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

/** Gives its autoscaler. */
async function autoscale(api, { metadata, spec }) {
  const scaler = await api.create(make.autoscaler('games', metadata.name, { maxReplicas: 20 }));
  const status = { ableToScale: true, currentReplicas: spec.replicas, desiredReplicas: spec.replicas };
  return api.patch(`${pathOf(scaler)}/status`, { status });
}

/** What the timed requests act on. Each contender has a Fleet per case, and all but its "free" one are autoscaled. */
async function addSubjects(api) {
  const labelled = (contender, use) =>
    make.fleet('games', `${use}-${contender}`, 2, { labels: { contender } });
  const contenders = Object.keys(CONTENDERS);
  const owned = contenders.flatMap((who) => ['denied', 'scaled', 'same'].map((use) => labelled(who, use)));
  owned.push(make.fleet('games', 'kept', 2, { annotations: { 'agones-guard/keep-replicas': 'true' } }));
  for (const fleet of [...owned, ...contenders.map((who) => labelled(who, 'free'))]) await api.create(fleet);

  for (const contender of ['none', 'guard']) {
    const labels = { contender };
    const server = await api.create(make.gameServer('games', `ended-${contender}`, 'Shutdown', { labels }));
    await api.create(podOf(server, labels));
    await api.create(pod(`other-${contender}`, { labels }));
  }
  return Promise.all(owned.map((fleet) => autoscale(api, fleet)));
}

/** Gives the autoscalers, and each Fleet's GameServerSet by the Fleet's name. */
async function addGames(api, { fleets, busy, idle }) {
  const [autoscalers, sets] = [[], {}];
  const ordinary = Array.from({ length: fleets }, (_, index) =>
    make.fleet('games', `fleet-${index}`, SERVERS_EACH, IN_RELEASE),
  );
  await api.create(releaseOf(ordinary));
  await inParallel(fleets, async (index) => {
    const set = (sets[`fleet-${index}`] = await addFleetWithSet(api, ordinary[index]));
    autoscalers.push(await autoscale(api, ordinary[index]));
    for (let server = 0; server < SERVERS_EACH; server++) await api.create(serverOf(set, server));
  });
  for (const [name, size] of Object.entries({ ten: 10, busy, idle })) {
    const matches = Number(name !== 'idle');
    sets[name] = await addFleetWithSet(api, make.fleet('games', name, size), matches);
    await inParallel(size, (index) =>
      api.create(serverOf(sets[name], index, index >= size - matches ? 'Allocated' : 'Ready')),
    );
  }
  return { autoscalers, sets };
}

/** Fills a sandbox that has just started. Its GameServer CRD has the field selectors of Agones 1.58. */
export async function buildCluster(sandbox, size) {
  const { plane, api, agones, guard } = sandbox;
  agones.idle = true;
  // Filling it is quicker before Agones's webhooks are in.
  await agones.install({
    selectable: true,
    change: (objects) => objects.filter(({ webhooks }) => !webhooks),
  });
  await agones.addNamespace('games');
  const subjects = await addSubjects(api);
  const { autoscalers, sets } = await addGames(api, size);
  await agones.install({ selectable: true });
  await guard.install({ ...EVERY_RULE, replicas: 0 });
  await confineGuard(sandbox);
  const floorPort = await installPeers(sandbox, [...subjects, ...autoscalers]);
  await inParallel(size.foreignCrds, (index) => api.create(foreignCrd(index)));
  // Otherwise the garbage collector would find the new CRDs, and list them all, in the middle of a case.
  await plane.restartControllers();

  const replica = await guard.addReplica();
  await routeTo(guard, replica);
  await replica.untilCached();
  replica.ignoreLog();
  await untilQuiet(plane.apiServer, scaled(40_000, 0));
  return { ...sandbox, size, sets, replica, floorPort };
}

/** Gives the GameServer CRD the form that it had before Agones 1.58. */
export async function removeSelectors({ plane, api, agones }) {
  const servers = '/apis/agones.dev/v1/namespaces/default/gameservers';
  if ((await api.send('GET', `${servers}?fieldSelector=status.state=Ready`)).status === 400) return;
  await agones.setSelectable(false);
  // The API server fills its cache of GameServers afresh, and the garbage collector lists them again.
  await eventually('GameServers are served', () => api.list(servers));
  await untilQuiet(plane.apiServer, scaled(30_000, 0));
}
