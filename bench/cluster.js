// Builds a cluster of a given size.
import { pathOf } from '../test/sandbox/http.js';
import { startSandbox } from '../test/sandbox/index.js';
import * as make from '../test/sandbox/objects.js';
import { eventually } from '../test/sandbox/processes.js';
import { addFleet, IN_RELEASE, inParallel, releaseOf } from './games.js';
import { scaled } from './options.js';
import { untilQuiet } from './usage.js';

const SERVERS_EACH = 10;

/** `fleets` have an autoscaler and ten servers each. Two more have `servers` each, and one of those the `matches`. */
export const SIZES = {
  small: scaled(
    { fleets: 100, servers: 500, matches: 200, foreignCrds: 0 },
    { fleets: 1, servers: 5, matches: 2, foreignCrds: 0 },
  ),
  large: scaled(
    { fleets: 1000, servers: 5000, matches: 2000, foreignCrds: 200 },
    { fleets: 3, servers: 30, matches: 5, foreignCrds: 1 },
  ),
};

export const serversIn = ({ fleets, servers }) => fleets * SERVERS_EACH + 2 * servers;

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

/** Gives the autoscalers, and what `addFleet` gave for the Fleets whose deletion is timed. */
async function addGames(api, { fleets, servers, matches }) {
  const ordinary = Array.from({ length: fleets }, (_, index) =>
    make.fleet('games', `fleet-${index}`, SERVERS_EACH, IN_RELEASE),
  );
  await api.create(releaseOf(ordinary));
  await inParallel(fleets, (index) => addFleet(api, ordinary[index]));

  const written = [
    make.fleet('games', 'scaled', 2),
    make.fleet('games', 'denied', 2),
    make.fleet('games', 'kept', 2, { annotations: { 'agones-guard/keep-replicas': 'true' } }),
  ];
  for (const fleet of [...written, make.fleet('games', 'free', 2)]) await api.create(fleet);
  const autoscalers = [];
  for (const fleet of [...ordinary, ...written]) autoscalers.push(await autoscale(api, fleet));

  await addFleet(api, make.fleet('games', 'idle-ten', 10));
  await addFleet(api, make.fleet('games', 'busy-ten', 10), 4);
  const idle = await addFleet(api, make.fleet('games', 'idle', servers));
  const busy = await addFleet(api, make.fleet('games', 'busy', servers), matches);
  return { autoscalers, idle, busy };
}

/** Go's own default, where the tests trade memory for time. */
export const startCluster = () => startSandbox(undefined, { goGc: 100 });

/** Fills a sandbox that has just started. Its GameServer CRD has the field selectors of Agones 1.58. */
export async function fillCluster(sandbox, size) {
  const { plane, api, agones, guard } = sandbox;
  agones.idle = true;
  // Filling it is quicker before Agones's webhooks are in, and while no garbage collector watches.
  plane.controllers.delete('garbagecollector');
  await agones.install({
    selectable: true,
    change: (objects) => objects.filter(({ webhooks }) => !webhooks),
  });
  await agones.addNamespace('games');
  const games = await addGames(api, size);
  await agones.install({ selectable: true });
  await guard.install({ helm: 'helm', replicas: 0 });
  await inParallel(size.foreignCrds, (index) => api.create(foreignCrd(index)));
  plane.controllers.add('garbagecollector');
  await plane.restartControllers();

  const replica = await guard.addReplica();
  // Straight to the replica, without the sandbox's stand-in for kube-proxy.
  await guard.editWebhooks(() => ({ clientConfig: { service: { port: replica.port } } }));
  await guard.untilAnswering();
  await replica.untilCached();
  replica.ignoreLog();
  await untilQuiet(plane.apiServer, scaled(40_000, 0));
  const as = async (namespace, account) => plane.client(await plane.tokenFor(namespace, account));
  const controller = await as('agones-system', 'agones-controller');
  return { ...sandbox, ...games, replica, controller, asGuard: await as('agones-guard', 'agones-guard') };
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
