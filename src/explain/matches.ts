// How many matches are at stake. No selector finds them, so they are counted from one page and the Fleets.
import { isMatch } from '../cluster/game-kinds.js';
import type { NamespaceDenial } from '../rules/namespace-facts.js';
import { counted } from './text.js';

export interface Matches {
  count: number;
  /** Some GameServers were not seen, so there may be more. */
  inDoubt: boolean;
}

export function matchesIn({ survey, inventory }: NamespaceDenial): Matches {
  const seen = survey.gameServers?.items.filter(isMatch) ?? [];
  const inDoubt = !survey.gameServers?.complete;
  // A Fleet's status lags, and stays as it is while no controller runs.
  if (!inDoubt || survey.installation.noController) return { count: seen.length, inDoubt };
  const inFleets = inventory.fleets?.items.reduce((sum, { matches }) => sum + matches, 0) ?? 0;
  const outside = seen.filter(({ fleet }) => fleet === undefined).length;
  return { count: Math.max(seen.length, inFleets + outside), inDoubt };
}

export const describeMatches = ({ count, inDoubt }: Matches): string =>
  `${inDoubt ? 'at least ' : ''}${counted(count, 'match', 'matches')}`;

/** With none now, one may still start before the reader acts. */
export const describeLoss = (matches: Matches): string =>
  matches.count > 0 ? describeMatches(matches) : 'any match in progress';
