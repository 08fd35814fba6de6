// The games of one Fleet, of a namespace, or of the whole cluster.
import { unique } from '../collections.js';
import type { Page } from '../kubernetes/client/kind.js';
import type { LiveReader, Reader } from '../kubernetes/client/reader.js';
import type { Deadline } from '../deadline.js';
import { counted, fitted } from '../output/text.js';
import { autoscalers, type Autoscaler } from './autoscalers.js';
import { fleets, gameServerSets, type Fleet, type GameServerSet } from './fleets.js';
import { gameServers, isMatch, type GameServer } from './servers/game-servers.js';
import { readMatches } from './servers/matches.js';

export interface Games {
  /** Undefined for every namespace. */
  namespace?: string;
  /** Set if these are the games of only one Fleet. */
  fleet?: string;
  servers: Page<GameServer>;
  fleets: Page<Fleet>;
  sets: Page<GameServerSet>;
  autoscalers: Page<Autoscaler>;
  matches: number;
  /** The matches were added up from statuses, which lag. */
  isEstimate: boolean;
  /** No Agones controller is available, so nothing drains and no status changes. */
  noController: boolean;
}

/** Reads the Fleets, sets and autoscalers. It reads no further servers, so its cost does not grow with their number. */
export async function readGames(
  known: Pick<Games, 'namespace' | 'servers' | 'noController'>,
  reader: Reader,
  deadline: Deadline,
): Promise<Games> {
  const { namespace, servers } = known;
  const [scalers, allFleets, sets] = await Promise.all([
    reader.page(autoscalers, deadline, namespace),
    reader.page(fleets, deadline, namespace),
    reader.page(gameServerSets, deadline, namespace),
  ]);
  const games = { ...known, autoscalers: scalers, fleets: allFleets, sets };
  const seen = servers.items.filter(isMatch);
  const estimate = Math.max(seen.length, sumOf(games, 'matches') + seen.filter(({ set }) => !set).length);
  return { ...games, matches: servers.complete ? seen.length : estimate, isEstimate: !servers.complete };
}

/** Adds up statuses. It skips a Fleet that is being deleted, whose status is frozen, and counts its released sets. */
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

/**
 * Counts the Ready servers that report players. That needs a costly list, so it is skipped if no template
 * allows players.
 */
export async function countBusyServers(games: Games, live: LiveReader, deadline: Deadline): Promise<number> {
  const sets = games.sets.items.filter((set) => set.reportsPlayers).map(({ name }) => name);
  if (sets.length + loneServers(games).length === 0 && !mayHideServers(games)) return 0;
  const all = await live.all(gameServers, deadline, games.namespace);
  return all.filter(
    ({ isBusy, leaving, set = '' }) => isBusy && !leaving && (!games.fleet || sets.includes(set)),
  ).length;
}

export const hasGames = ({ servers, sets, fleets }: Games): boolean =>
  servers.total + sets.total + fleets.total > 0;

/** The servers that no set owns, among those that were read. */
export const loneServers = ({ servers }: Games): GameServer[] =>
  servers.items.filter(({ set, leaving }) => !set && !leaving);

/** Whether the servers that were not read may include some that no Fleet or set counts. */
export const mayHideServers = (games: Games): boolean =>
  !games.servers.complete && games.servers.total !== sumOf(games, 'servers');

export const namespacesOf = (objects: { namespace: string }[]): string[] =>
  unique(objects.map(({ namespace }) => namespace)).sort();

/** "2 Fleets in games and lobby". */
export const describeFleets = ({ fleets }: Games, width: number): string =>
  `${counted(fleets.total, 'Fleet')} in ${fitted(namespacesOf(fleets.items), width)}`;

export const describeMatches = (count: number): string => counted(count, 'match', 'matches');

/** Never says "no match", since one may start before the reader acts. */
export const describeLoss = ({ matches, isEstimate }: Games): string =>
  matches > 0 ? `${isEstimate ? 'about ' : ''}${describeMatches(matches)}` : 'any match in progress';
