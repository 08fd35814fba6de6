// Reads all that a teardown is about into one picture. It throws if a read that it needs has failed.
import type { Owners } from '../plan/actions/run.js';
import { autoscalers } from '../agones/autoscalers.js';
import { noController, readControllers } from '../agones/install/controller.js';
import {
  gapsIn,
  readDependents,
  readInventory,
  unreadIn,
  type Inventory,
} from '../agones/install/dependents.js';
import { fleets, gameServerSets, type Fleet } from '../agones/fleets.js';
import { gamesOf, type Games } from '../agones/games.js';
import { readMatches } from '../agones/servers/matches.js';
import { CONTROLLER_DEPLOYMENT, controllers } from '../agones/install/parts.js';
import { wholePage } from '../kubernetes/client/kind.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import type { LiveReader, Reader } from '../kubernetes/client/reader.js';
import { ifPermitted, isUnread, seenIn, type Unread } from '../kubernetes/client/unread.js';
import type { Deadline } from '../deadline.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import { fleetPlan } from '../plan/drain.js';
import { hasOnlyNamespaceRights, namespacePlan } from '../plan/namespace.js';
import type { Plan } from '../plan/plan.js';

export interface Scope {
  namespace: string;
  fleet?: string;
  keepNamespace?: boolean;
}

export interface Picture {
  /** The Fleet or the Namespace. */
  subject: ObjectInfo;
  games: Games;
  owners: Owners;
  /** Absent for one Fleet. */
  inventory?: Inventory;
  /** What the user may not read, and it can do without. */
  unseen: Unread[];
}

/** Undefined if it is not there. With an `earlier` picture, it shows what is left of that. */
export async function readPicture(
  scope: Scope,
  live: LiveReader,
  deadline: Deadline,
  earlier?: Picture,
): Promise<Picture | undefined> {
  const { namespace, fleet } = scope;
  if (!fleet) {
    const subject = (await live.get(namespaces, deadline, namespace)) ?? earlier?.subject;
    return subject && readNamespace(subject, live, deadline);
  }
  const gone = earlier?.owners.fleets.map((each) => ({ ...each, deleting: true }));
  const found = (await live.get(fleets, deadline, fleet, namespace)) ?? gone?.[0];
  return found && readFleet(found, live, deadline);
}

async function readFleet(fleet: Fleet, live: LiveReader, deadline: Deadline): Promise<Picture> {
  const { name, namespace } = fleet;
  const [scalers, allSets, installs] = await Promise.all([
    live.all(autoscalers, deadline, namespace),
    live.all(gameServerSets, deadline, namespace),
    ifPermitted(readControllers(live, live, deadline)),
  ]);
  const sets = allSets.filter((set) => set.fleet === name);
  const own = namesOf(sets);
  const matches = (await readMatches(live, deadline, namespace)).filter(({ set = '' }) => own.includes(set));
  const games = gamesOf(fleet, scalers, matches, noController(installs));
  // Every autoscaler of the namespace, so that the undo can leave out one that has moved on to another Fleet.
  const owners = { autoscalers: scalers, fleets: [fleet], sets };
  return { subject: fleet, games, owners, unseen: [installs].filter(isUnread) };
}

async function readNamespace(subject: ObjectInfo, live: LiveReader, deadline: Deadline): Promise<Picture> {
  const { name } = subject;
  const dependents = await readDependents(name, live, live, deadline);
  // Rights in the namespace are enough once it is seen to hold no controller.
  const isOnlyGames =
    hasOnlyNamespaceRights(dependents) &&
    (await live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, name)) === undefined;
  const unseen = isOnlyGames ? dependents.install.unread : [];
  if (isOnlyGames) dependents.install.unread = [];

  const inventory = await readInventory(name, dependents, wholeReader(live), live, deadline);
  const [failure] = [...unreadIn(inventory), ...gapsIn(inventory)];
  if (failure) throw new Error(failure.message);
  const { games } = inventory;
  const sets = await live.all(gameServerSets, deadline, games.namespace);
  return {
    subject,
    games,
    inventory,
    unseen,
    owners: { autoscalers: seenIn(games.autoscalers), fleets: seenIn(games.fleets), sets },
  };
}

/** Every Fleet and autoscaler is read, so that no owner hides past the first page. */
const wholeReader = (live: LiveReader): Reader => ({
  all: live.all.bind(live),
  page: async (kind, deadline, namespace) => wholePage(await live.all(kind, deadline, namespace)),
});

/** The same plan that `plan` and the denials print. */
export const planOf = ({ subject, inventory, games }: Picture, { keepNamespace }: Scope): Plan =>
  inventory ? namespacePlan(subject, inventory, { namesWidth: Infinity, keepNamespace }) : fleetPlan(games);
