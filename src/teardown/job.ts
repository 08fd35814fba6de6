// What there is to tear down, and its plan: the same steps that `plan` and the denials print.
import { autoscalerRefs } from '../agones/autoscalers.js';
import { readDependents, readEvidence } from '../agones/dependents.js';
import { fleets } from '../agones/fleets.js';
import { FLEET_LABEL, gameServers } from '../agones/game-servers.js';
import { gamesOf, type Games } from '../agones/games.js';
import { CONTROLLER_DEPLOYMENT, controllers } from '../agones/parts.js';
import { unlessForbidden } from '../cluster/call.js';
import { labelled, wholePage } from '../cluster/kind.js';
import type { Cluster, LiveReader, Reader } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import { namespaces } from '../kubernetes/namespaces.js';
import type { Step } from '../plan/action.js';
import { gameSteps } from '../plan/games.js';
import { deletionStep, isConfined, namespaceSteps, ownedIn, TERMINAL } from '../plan/namespace.js';
import { ownedGames, type Owned } from '../plan/owners.js';

export interface Scope {
  namespace: string;
  fleet?: string;
}

export interface Job extends Scope {
  steps: Step[];
  games: Games;
  /** Everything that goes, for who owns it. */
  owned: Owned[];
}

/** Undefined if it is not there. */
export async function planJob(
  { namespace: name, fleet }: Scope,
  cluster: Cluster,
  deadline: Deadline,
): Promise<Job | undefined> {
  const { live } = cluster;
  if (fleet) return planFleet(name, fleet, live, deadline);
  const namespace = await live.get(namespaces, deadline, name);
  if (!namespace) return undefined;

  const evidence = await readEvidence(name, live, live, deadline);
  const confined =
    isConfined(evidence) && evidence.servers !== undefined && !(await hostsController(name, live, deadline));
  const whole = wholeReader(live);
  const dependents = await readDependents(name, evidence, whole, deadline);
  const [failure] = [...(confined ? [] : evidence.failures), ...dependents.gaps];
  if (failure) throw new Error(failure);

  const { games, install } = dependents;
  const owned = ownedIn(namespace, dependents);
  const steps = confined
    ? [...gameSteps(games), deletionStep(namespace, install)]
    : namespaceSteps(namespace, dependents, TERMINAL);
  return { namespace: name, steps, games, owned };
}

async function planFleet(
  namespace: string,
  name: string,
  live: LiveReader,
  deadline: Deadline,
): Promise<Job | undefined> {
  const fleet = await live.get(fleets, deadline, name, namespace);
  if (!fleet) return undefined;
  const [scalers, servers, installs] = await Promise.all([
    live.all(autoscalerRefs, deadline, namespace),
    live.page(labelled(gameServers, `${FLEET_LABEL}=${name}`), deadline, namespace),
    unlessForbidden(live.all(controllers, deadline)),
  ]);
  const games = gamesOf(fleet, scalers, servers, installs?.every(({ available }) => !available) ?? false);
  return { namespace, fleet: name, steps: gameSteps(games), games, owned: ownedGames(games) };
}

const hostsController = async (namespace: string, live: LiveReader, deadline: Deadline): Promise<boolean> =>
  (await unlessForbidden(live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, namespace))) !== undefined;

/** Every Fleet and autoscaler is read, so that no owner hides past the first page. */
const wholeReader = (live: LiveReader): Reader => ({
  all: live.all.bind(live),
  page: async (kind, deadline, namespace) => wholePage(await live.all(kind, deadline, namespace)),
});
