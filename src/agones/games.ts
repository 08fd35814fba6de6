// The games in a namespace, or in the whole cluster, as far as one page of each kind shows them.
import { wholePage, type Page } from '../cluster/kind.js';
import type { Failures, Reader } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import { counted } from '../output/text.js';
import { autoscalerRefs, namesFleet, type AutoscalerRef } from './autoscalers.js';
import { fleets, type Fleet } from './fleets.js';
import { gameServerSets, isMatch, type GameServer } from './game-servers.js';

/** A page is undefined if it could not be read. */
export interface Games {
  /** Undefined for every namespace. */
  namespace?: string;
  /** Narrows them to one Fleet's. */
  fleet?: string;
  servers?: Page<GameServer>;
  fleets?: Page<Fleet>;
  autoscalers?: Page<AutoscalerRef>;
  hasSets: boolean;
  /** Nothing will drain them, or keep a status current. */
  noController: boolean;
}

/** Adds what owns the servers. */
export async function readGames(
  known: Pick<Games, 'namespace' | 'servers' | 'noController'>,
  reader: Reader,
  deadline: Deadline,
  failures: Failures,
): Promise<Games> {
  const [scalers, page] = await Promise.all([
    failures.attempt(reader.page(autoscalerRefs, deadline, known.namespace)),
    failures.attempt(reader.page(fleets, deadline, known.namespace)),
  ]);
  // A Fleet has a GameServerSet, or soon will.
  const hasSets =
    page?.total !== 0 ||
    (await failures.attempt(reader.page(gameServerSets, deadline, known.namespace)))?.total !== 0;
  return { ...known, autoscalers: scalers, fleets: page, hasSets };
}

/** One Fleet's games, from the autoscalers of its namespace or cluster. A paused one is still its own. */
export function gamesOf(
  fleet: Fleet,
  scalers: AutoscalerRef[],
  servers: Games['servers'],
  noController: boolean,
): Games {
  const { name, namespace } = fleet;
  const own = scalers.filter((each) => each.namespace === namespace && namesFleet(each, name));
  return {
    namespace,
    fleet: name,
    servers,
    noController,
    hasSets: true,
    fleets: wholePage([fleet]),
    autoscalers: wholePage(own),
  };
}

export const hasGames = ({ servers, hasSets }: Games): boolean => servers?.total !== 0 || hasSets;

export function mayHaveStandalone({ servers, fleets }: Games): boolean {
  if (!servers || servers.items.some(({ set, deleting }) => !set && !deleting)) return true;
  return !servers.complete && servers.total !== fleets?.items.reduce((sum, fleet) => sum + fleet.servers, 0);
}

export interface Matches {
  count: number;
  /** Some GameServers were not seen, so there may be more. */
  inDoubt: boolean;
}

/** No selector finds matches, so they are counted from the page and from the Fleets. */
export function matchesIn({ servers, fleets, noController }: Games): Matches {
  const seen = servers?.items.filter(isMatch) ?? [];
  const inDoubt = !servers?.complete;
  // A Fleet's status lags, and stays as it is while no controller runs.
  if (!inDoubt || noController) return { count: seen.length, inDoubt };
  const inFleets = fleets?.items.reduce((sum, { matches }) => sum + matches, 0) ?? 0;
  const outside = seen.filter(({ fleet }) => fleet === undefined).length;
  return { count: Math.max(seen.length, inFleets + outside), inDoubt };
}

export const describeMatches = ({ count, inDoubt }: Matches): string =>
  `${inDoubt ? 'at least ' : ''}${counted(count, 'match', 'matches')}`;

/** With none now, one may still start before the reader acts. */
export const describeLoss = (matches: Matches): string =>
  matches.count > 0 ? describeMatches(matches) : 'any match in progress';
