// Reads a snapshot of everything that a teardown removes. It throws if a read that it needs has failed.
import type { Owners } from './actions/run.js';
import { autoscalers, namesFleet } from '../agones/autoscalers.js';
import { noController, readControllers } from '../agones/install/controller.js';
import {
  readDependents,
  readInventory,
  unreadIn,
  wholeReader,
  type Inventory,
} from '../agones/install/dependents.js';
import { countClaims } from '../agones/install/namespace-claims.js';
import { fleets, gameServerSets, type Fleet } from '../agones/fleets.js';
import { countBusyServers, describeMatches, withExactMatches, type Games } from '../agones/games.js';
import { FLEET_LABEL } from '../agones/servers/game-servers.js';
import { readMatches } from '../agones/servers/matches.js';
import { CONTROLLER_DEPLOYMENT, controllers } from '../agones/install/parts.js';
import { labelled, wholePage } from '../kubernetes/client/kind.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import { ifPermitted, isUnread, type Read, type Unread } from '../kubernetes/client/unread.js';
import type { Deadline } from '../deadline.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import { DRAINING } from '../names.js';
import { gamesPlan } from '../plan/drain.js';
import { hasOnlyNamespaceRights, namespacePlan } from '../plan/namespace.js';
import type { Plan } from '../plan/plan.js';

export interface Scope {
  namespace: string;
  fleet?: string;
  keepNamespace?: boolean;
}

export interface Snapshot {
  /** The Fleet or the Namespace. */
  subject: ObjectInfo;
  games: Games;
  owners: Owners;
  /** Absent with --fleet. */
  inventory?: Inventory;
  /** Set if RBAC refused a read that the teardown can do without. The plan then says what it cannot tell. */
  forbidden?: Unread;
}

/** Undefined if the Fleet or namespace does not exist, unless an `earlier` snapshot had it. */
export async function readSnapshot(
  scope: Scope,
  live: LiveReader,
  deadline: Deadline,
  earlier?: Snapshot,
): Promise<Snapshot | undefined> {
  const { namespace, fleet } = scope;
  if (!fleet) {
    const subject = (await live.get(namespaces, deadline, namespace)) ?? earlier?.subject;
    return subject && readNamespace(subject, live, deadline, !earlier);
  }
  const gone = earlier?.owners.fleets.map((each) => ({ ...each, deleting: true }));
  const found = (await live.get(fleets, deadline, fleet, namespace)) ?? gone?.[0];
  return found && readFleet(found, live, deadline);
}

async function readFleet(fleet: Fleet, live: LiveReader, deadline: Deadline): Promise<Snapshot> {
  const { name, namespace } = fleet;
  const [scalers, allSets, allMatches, installs] = await Promise.all([
    live.all(autoscalers, deadline, namespace),
    live.all(gameServerSets, deadline, namespace),
    readMatches(live, deadline, namespace),
    ifPermitted(readControllers(live, live, deadline)),
  ]);
  const sets = allSets.filter((set) => set.fleet === name);
  // A server belongs to the Fleet through its owning set, whatever its labels say.
  const own = namesOf(sets);
  const matches = allMatches.filter(({ set = '' }) => own.includes(set));
  const games = {
    namespace,
    fleet: name,
    servers: { items: matches, total: Math.max(fleet.servers, matches.length), complete: false },
    fleets: wholePage([fleet]),
    sets: wholePage(sets),
    autoscalers: wholePage(scalers.filter((each) => namesFleet(each, name))),
    matches: matches.length,
    isEstimate: false,
    noController: noController(installs),
  };
  // Every autoscaler of the namespace, so that the undo can leave out one that has moved on to another Fleet.
  const owners = { autoscalers: scalers, fleets: [fleet], sets };
  return { subject: fleet, games, owners, forbidden: isUnread(installs) ? installs : undefined };
}

async function readNamespace(
  subject: ObjectInfo,
  live: LiveReader,
  deadline: Deadline,
  countsExactly: boolean,
): Promise<Snapshot> {
  const { name } = subject;
  const dependents = await readDependents(name, live, live, deadline);
  // Rights in the namespace alone are enough, if Agones's controller does not run there.
  const isOnlyGames =
    hasOnlyNamespaceRights(dependents.install) &&
    (await live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, name)) === undefined;
  const forbidden = isOnlyGames ? dependents.install.unread[0] : undefined;
  if (isOnlyGames) dependents.install.unread = [];
  const [failure] = unreadIn(dependents);
  if (failure) throw new Error(failure.message);

  const inventory = await readInventory(name, dependents, wholeReader(live), live, deadline);
  const games = countsExactly ? await withExactMatches(inventory.games, live, deadline) : inventory.games;
  const owners = { autoscalers: games.autoscalers.items, fleets: games.fleets.items, sets: games.sets.items };
  return { subject, games, inventory, forbidden, owners };
}

/** What a teardown destroys although it ends no match. */
export interface Losses {
  /** How many Ready servers report players. */
  busyServers: number;
  /** How many claims go with the namespace. */
  claims: Read<number>;
}

export async function readLosses(
  { games }: Snapshot,
  scope: Scope,
  live: LiveReader,
  deadline: Deadline,
): Promise<Losses> {
  const [busyServers, claims] = await Promise.all([
    countBusyServers(games, live, deadline),
    scope.fleet || scope.keepNamespace ? 0 : countClaims(scope.namespace, live, deadline),
  ]);
  return { busyServers, claims };
}

/** For a Fleet that has already been deleted, says how many of its matches still run in released sets. */
export async function describeLeftovers(
  { namespace, fleet }: Scope,
  live: LiveReader,
  deadline: Deadline,
): Promise<string[]> {
  if (!fleet) return [];
  const sets = labelled(gameServerSets, `${DRAINING}=true,${FLEET_LABEL}=${fleet}`);
  const matches = (await live.all(sets, deadline, namespace)).reduce((sum, set) => sum + set.matches, 0);
  const note = `It was deleted with ${describeMatches(matches)} still in progress. \`agones-guard doctor\` shows what is left.`;
  return matches > 0 ? [note] : [];
}

/** The same plan that `plan` and the denials print. */
export const planOf = ({ subject, inventory, games }: Snapshot, { keepNamespace }: Scope): Plan =>
  inventory ? namespacePlan(subject, inventory, { byUser: true, keepNamespace }) : gamesPlan(games);
