function quantile(samples, share) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(at)], sorted[Math.ceil(at)]];
  return below + (above - below) * (at % 1);
}

export const median = (samples) => quantile(samples, 0.5);

/** The middle half of the rounds lies from `low` to `high`. */
export const spreadOf = (rounds) => ({
  low: quantile(rounds, 0.25),
  median: median(rounds),
  high: quantile(rounds, 0.75),
});

/** A target is met, or missed, only if three rounds in four agree. */
export function judge(rounds, holds) {
  const { low, high } = spreadOf(rounds);
  if (holds(low) !== holds(high)) return 'within the noise';
  return holds(low) ? 'met' : 'missed';
}

/** Combines series round by round, so that each figure is compared only with those taken just beside it. */
export const byRound = (combine, ...series) =>
  series[0].map((_, round) => combine(...series.map((each) => each[round])));

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of `work`, after one call that warms up. */
export async function medianTime(count, work) {
  await work();
  const samples = [];
  while (samples.length < count) samples.push(await timed(work));
  return median(samples);
}

/** Counts from 0, and stops early once `limitMs` has passed. */
export function* upTo(count, limitMs = Infinity) {
  const end = performance.now() + limitMs;
  for (let round = 0; round < count && performance.now() < end; round++) yield round;
}

/** Every other round goes backwards, so that neither end always has the first turn. */
export const inTurn = (list, round) => (round % 2 ? list.toReversed() : list);
