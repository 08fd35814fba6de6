// The games of one Fleet, of a namespace, or of the whole cluster.
import type { Page } from '../kubernetes/client/kind.js';
import type { LiveReader, Reader } from '../kubernetes/client/reader.js';
import type { Deadline } from '../deadline.js';
import { counted, fitted, unique } from '../output/text.js';
import { autoscalers, type Autoscaler } from './autoscalers.js';
import { fleets, gameServerSets, releasedSets, type Fleet, type GameServerSet } from './fleets.js';
import { isMatch, type GameServer } from './servers/game-servers.js';
import { readMatches } from './servers/matches.js';

export interface Games {
  /** Undefined for every namespace. */
  namespace?: string;
  /** Narrows them to one Fleet's. */
  fleet?: string;
  servers: Page<GameServer>;
  fleets: Page<Fleet>;
  sets: Page<GameServerSet>;
  autoscalers: Page<Autoscaler>;
  matches: number;
  /** The matches were added up from statuses, which lag. */
  isEstimate: boolean;
  /** Nothing will drain them, or keep a status current. */
  noController: boolean;
}

/** Adds what owns the servers. It reads no more servers, so its cost does not grow with them. */
export async function readGames(
  known: Pick<Games, 'namespace' | 'servers' | 'noController'>,
  reader: Reader,
  deadline: Deadline,
): Promise<Games> {
  const { namespace, servers } = known;
  const [scalers, allFleets, sets, released] = await Promise.all([
    reader.page(autoscalers, deadline, namespace),
    reader.page(fleets, deadline, namespace),
    reader.page(gameServerSets, deadline, namespace),
    reader.page(releasedSets, deadline, namespace),
  ]);
  const items = [...sets.items.filter((set) => !set.released), ...released.items];
  const games = { ...known, autoscalers: scalers, fleets: allFleets, sets: { ...sets, items } };
  const seen = servers.items.filter(isMatch);
  const estimate = Math.max(seen.length, sumOf(games, 'matches') + seen.filter(({ set }) => !set).length);
  return { ...games, matches: servers.complete ? seen.length : estimate, isEstimate: !servers.complete };
}

/** Agones freezes the status of a Fleet that is being deleted. Its sets count once they are released. */
const sumOf = ({ fleets, sets }: Pick<Games, 'fleets' | 'sets'>, field: 'servers' | 'matches'): number =>
  [...fleets.items.filter(({ deleting }) => !deleting), ...sets.items.filter(({ fleet }) => !fleet)].reduce(
    (sum, owner) => sum + owner[field],
    0,
  );

export async function withExactMatches(games: Games, live: LiveReader, deadline: Deadline): Promise<Games> {
  if (!games.isEstimate) return games;
  return {
    ...games,
    matches: (await readMatches(live, deadline, games.namespace)).length,
    isEstimate: false,
  };
}

export const hasGames = ({ servers, sets, fleets }: Games): boolean =>
  servers.total + sets.total + fleets.total > 0;

/** Those that no set owns, among the servers that were read. */
export const loneServers = ({ servers }: Games): GameServer[] =>
  servers.items.filter(({ set, leaving }) => !set && !leaving);

/** Whether there are servers past the page that no status accounts for. */
export const mayHideServers = (games: Games): boolean =>
  !games.servers.complete && games.servers.total !== sumOf(games, 'servers');

export const namespacesOf = (objects: { namespace: string }[]): string[] =>
  unique(objects.map(({ namespace }) => namespace)).sort();

/** "2 Fleets in games and lobby". */
export const describeFleets = ({ fleets }: Games, width: number): string =>
  `${counted(fleets.total, 'Fleet')} in ${fitted(namespacesOf(fleets.items), width)}`;

export const describeMatches = (count: number): string => counted(count, 'match', 'matches');

/** With none now, one may still start before the reader acts. */
export const describeLoss = ({ matches, isEstimate }: Games): string =>
  matches > 0 ? `${isEstimate ? 'about ' : ''}${describeMatches(matches)}` : 'any match in progress';
