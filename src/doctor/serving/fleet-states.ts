// Reads what `availabilityOf` needs to know about each Fleet.
import { groupBy } from '../../collections.js';
import { FLEET_LABEL } from '../../agones/servers/game-servers.js';
import { listedServers, type ListedServer } from '../../agones/servers/server-list.js';
import { labelled } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { nodes } from '../../kubernetes/kinds/nodes.js';
import { oneOf } from '../../plan/kubectl/target.js';
import { exitedGames, MAX_NAMES_IN_SELECTOR } from '../evidence/containers.js';
import { fleetServers, isOlderThan, NORMAL_START_MS, type FleetServers } from '../evidence/fleet-servers.js';
import { flatEach, type DoctorRun } from '../run.js';
import {
  availabilityOf,
  canTakePlayers,
  sharedKeysOf,
  type Availability,
  type FleetFacts,
} from './availability.js';

export interface FleetState extends FleetFacts {
  availability: Availability;
}

export const fleetStates = (run: DoctorRun): Promise<FleetState[]> =>
  run.once(fleetStates, '', async () => {
    const [all, exited, lostNodes] = await Promise.all([
      fleetServers(run),
      exitedGames(run),
      nodesNotReady(run),
    ]);
    const withoutGame = new Set(isUnread(exited) ? [] : exited.map(({ server }) => server));
    const known = all.map((each): FleetFacts => {
      const unreachable: FleetFacts['unreachable'] = new Map();
      for (const server of each.servers) {
        if (withoutGame.has(server)) unreachable.set(server.name, 'game-exited');
        else if (server.node && lostNodes.has(server.node)) unreachable.set(server.name, 'node-not-ready');
      }
      return { ...each, unreachable };
    });
    const whole = await readSharedServers(run, known.filter(dependsOnRoom));
    return known.map((each) => {
      const facts = { ...each, servers: whole.get(each) ?? each.servers };
      return { ...facts, availability: availabilityOf(facts, Date.now()) };
    });
  });

export const fleetsNotServing = async (run: DoctorRun): Promise<FleetState[]> =>
  (await fleetStates(run)).filter(({ availability }) => availability.state === 'not-serving');

/** When the Fleet, its counts, its servers or its autoscalers last changed. */
export const unchangedSince = ({ fleet, servers, autoscalers }: FleetServers): number =>
  [
    ...servers.map(({ createdAt }) => createdAt),
    ...autoscalers.map(({ created }) => Date.parse(created) || 0),
  ].reduce((latest, time) => Math.max(latest, time), fleet.changedAt);

/** Whether the Fleet has been unchanged for longer than a normal start takes. */
export const hasLasted = (each: FleetServers): boolean => isOlderThan(NORMAL_START_MS, unchangedSince(each));

async function nodesNotReady(run: DoctorRun): Promise<Set<string>> {
  if (!(await run.servers()).some(({ node }) => node)) return new Set();
  const all = await run.orNote("whether the servers' Nodes are Ready", ifPermitted(run.all(nodes)));
  return new Set(isUnread(all) ? [] : namesOf(all.filter(({ ready }) => !ready)));
}

/** The list of all servers leaves out their Counters and Lists, which matter only if no server is Ready. */
const dependsOnRoom = (facts: FleetFacts): boolean =>
  sharedKeysOf(facts).length > 0 &&
  facts.servers.some(({ state, withRoom }) => state === 'Allocated' && !withRoom) &&
  !facts.servers.some((server) => canTakePlayers(server, facts));

/** Reads the servers of these Fleets again as whole objects, with one list for each namespace. */
async function readSharedServers(
  run: DoctorRun,
  all: FleetFacts[],
): Promise<Map<FleetFacts, ListedServer[]>> {
  const byNamespace = groupBy(all, ({ fleet }) => fleet.namespace);
  const entries = await flatEach([...byNamespace], async ([namespace, group]) => {
    const names = group.map(({ fleet }) => fleet.name);
    const selector = names.length <= MAX_NAMES_IN_SELECTOR ? oneOf(FLEET_LABEL, names) : FLEET_LABEL;
    const read = await run.all(labelled(listedServers, selector), namespace);
    const byName = new Map(read.map((server) => [server.name, server]));
    return group.map((each) => [each, each.servers.flatMap(({ name }) => byName.get(name) ?? [])] as const);
  });
  return new Map(entries);
}
