// Looks for matches among the GameServers themselves, since a status lags.
import { autoscalers } from '../../agones/autoscalers.js';
import { isCachedController, isController, noController } from '../../agones/install/controller.js';
import { fleets, parseFleet, playedFleets, type Fleet } from '../../agones/fleets.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { gamesOf, type Games } from '../../agones/games.js';
import { ownedBy, readMatchesOf, readSetsOf, selectMatches } from '../../agones/servers/matches.js';
import { controllers } from '../../agones/install/parts.js';
import { overrideIn, type Override } from '../../kubernetes/client/metadata.js';
import type { Cluster, LiveReader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, seenIn, type Read, type Unread } from '../../kubernetes/client/unread.js';
import { halfway, type Deadline } from '../../deadline.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { exemption, fleetToRetire, type GameDeletion } from './deletion.js';

export interface MatchFacts {
  byController?: boolean;
  /** Those that the deletion would take. */
  matches: Read<GameServer[]>;
  /** For the steps, where a whole Fleet has to be retired. */
  games?: Games;
  namespaceOverride?: Override;
  /** A read that could only have allowed the deletion. */
  unread?: Unread;
}

export async function gather(
  deletion: GameDeletion,
  cluster: Cluster,
  deadline: Deadline,
): Promise<MatchFacts> {
  if (exemption(deletion)) return { matches: [] };
  const { object, user } = deletion;
  const { cached, live } = cluster;
  if (isCachedController(user, cluster)) return { matches: [], byController: true };

  const [matches, namespace, byController, scalers, installs] = await Promise.all([
    attempt(matchesOf(deletion, cluster, deadline)),
    attempt(live.get(namespaces, deadline, object.namespace)),
    attempt(isController(user, cluster, deadline)),
    // These two only shape the steps.
    attempt(cached.all(autoscalers, deadline)),
    attempt(cached.all(controllers, deadline)),
  ]);
  const name = fleetToRetire(deletion);
  const fleet =
    deletion.kind === 'Fleet'
      ? deletion.object
      : name && (await fleetNamed(name, object.namespace, live, deadline));
  return {
    matches,
    byController: byController === true,
    games: fleet ? gamesOf(fleet, scalers, seenIn(matches), noController(installs)) : undefined,
    namespaceOverride: namespace && !isUnread(namespace) ? overrideIn(namespace, ALLOW_DELETION) : undefined,
    unread: [namespace, byController].find(isUnread),
  };
}

/** Up to this many matches of other Fleets cost less to read than to leave out by their labels. */
const FEW_OTHERS = 200;

async function matchesOf(
  { kind, object }: GameDeletion,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<GameServer[]> {
  if (kind === 'GameServer') return [object];
  const { name, namespace } = object;
  const fleet = kind === 'Fleet' ? name : object.fleet;
  const others = playedFleets(cached)
    ?.filter((each) => each.namespace === namespace && each.name !== fleet)
    .reduce((sum, { matches }) => sum + matches, 0);
  const [sets, all] = await Promise.all([
    kind === 'Fleet' ? readSetsOf(object, live, deadline) : [name],
    others !== undefined && others <= FEW_OTHERS ? selectMatches(live, deadline, namespace) : undefined,
  ]);
  return all
    ? ownedBy(sets, all)
    : readMatchesOf({ namespace, fleet, sets }, live, deadline, { anyWillDo: true });
}

/** Only the steps need it, so its name will do if it cannot be read. */
async function fleetNamed(
  name: string,
  namespace: string,
  live: LiveReader,
  deadline: Deadline,
): Promise<Fleet> {
  const found = await attempt(live.get(fleets, halfway(deadline), name, namespace));
  return found && !isUnread(found) ? found : parseFleet({ metadata: { name, namespace } });
}
