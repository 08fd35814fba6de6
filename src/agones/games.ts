// The games of one Fleet, of a namespace, or of the whole cluster.
import { metadataOf, wholePage, type Page } from '../kubernetes/client/kind.js';
import type { LiveReader, Reader } from '../kubernetes/client/reader.js';
import { attempt, isUnread, mayExist, seenIn, type Read } from '../kubernetes/client/unread.js';
import type { Deadline } from '../deadline.js';
import { counted } from '../output/text.js';
import { autoscalers, namesFleet, type Autoscaler } from './autoscalers.js';
import { fleets, gameServerSets, type Fleet } from './fleets.js';
import { isMatch, type GameServer } from './servers/game-servers.js';
import { readMatches } from './servers/matches.js';

export interface Games {
  /** Undefined for every namespace. */
  namespace?: string;
  /** Narrows them to one Fleet's. */
  fleet?: string;
  servers: Read<Page<GameServer>>;
  matches: Read<number>;
  fleets: Read<Page<Fleet>>;
  autoscalers: Read<Page<Autoscaler>>;
  hasSets: boolean;
  /** Nothing will drain them, or keep a status current. */
  noController: boolean;
}

/** Adds what owns the servers, and counts the matches. */
export async function readGames(
  known: Pick<Games, 'namespace' | 'servers' | 'noController'>,
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
): Promise<Games> {
  const { namespace, servers } = known;
  const isWhole = !isUnread(servers) && servers.complete;
  const [scalers, page, matches] = await Promise.all([
    attempt(reader.page(autoscalers, deadline, namespace)),
    attempt(reader.page(fleets, deadline, namespace)),
    isWhole ? servers.items.filter(isMatch) : attempt(readMatches(live, deadline, namespace)),
  ]);
  // A Fleet has a GameServerSet, or soon will.
  const hasSets =
    mayExist(page) || mayExist(await attempt(reader.page(metadataOf(gameServerSets), deadline, namespace)));
  return {
    ...known,
    autoscalers: scalers,
    fleets: page,
    hasSets,
    matches: isUnread(matches) ? matches : matches.length,
  };
}

/** One Fleet's games, from the autoscalers of its namespace or cluster. A paused one is still its own. */
export function gamesOf(
  fleet: Fleet,
  scalers: Read<Autoscaler[]>,
  matches: GameServer[],
  noController: boolean,
): Games {
  const { name, namespace } = fleet;
  const own = seenIn(scalers).filter((each) => each.namespace === namespace && namesFleet(each, name));
  return {
    namespace,
    fleet: name,
    servers: { items: matches, total: Math.max(fleet.servers, matches.length), complete: false },
    matches: matches.length,
    noController,
    hasSets: true,
    fleets: wholePage([fleet]),
    autoscalers: isUnread(scalers) ? scalers : wholePage(own),
  };
}

export const hasGames = ({ servers, hasSets }: Games): boolean => mayExist(servers) || hasSets;

export function mayHaveStandalone({ servers, fleets }: Games): boolean {
  if (isUnread(servers) || servers.items.some(({ set, deleting }) => !set && !deleting)) return true;
  return !servers.complete && servers.total !== seenIn(fleets).reduce((sum, fleet) => sum + fleet.servers, 0);
}

export const describeMatches = (count: number): string => counted(count, 'match', 'matches');

export const hasMatches = (matches: Read<number>): matches is number => !isUnread(matches) && matches > 0;

/** With none now, one may still start before the reader acts. */
export const describeLoss = ({ matches }: Games): string =>
  hasMatches(matches) ? describeMatches(matches) : 'any match in progress';
