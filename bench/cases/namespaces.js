// The denial of a namespace's deletion, in the large cluster and in the small.
import * as make from '../../test/sandbox/objects.js';
import { expectAnswer, tryDeleting } from '../games.js';
import { scaled } from '../options.js';
import { inTurn, medianTime, upTo } from '../statistics.js';

const ROUNDS = [scaled(20, 2), 30_000];
const WARM_UP = scaled(30, 0);
const REPEATS = scaled(5, 1);

/** Gives `result[namespace][size]`, which has each round's median in milliseconds. */
export async function measureNamespaces(clusters) {
  const result = { games: { small: [], large: [] }, 'agones-system': { small: [], large: [] } };
  const series = Object.keys(result).flatMap((name) => ['small', 'large'].map((size) => [name, size]));
  const time = (name, size, repeats) =>
    medianTime(repeats, () => expectAnswer(tryDeleting(clusters[size].api, make.namespace(name)), 403));
  for (const [name, size] of series) await time(name, size, WARM_UP);
  for (const round of upTo(...ROUNDS))
    for (const [name, size] of inTurn(series, round))
      result[name][size].push(await time(name, size, REPEATS));
  return result;
}
