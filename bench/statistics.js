export function quantile(samples, share) {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const median = (samples) => quantile(samples, 0.5);

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Counts from 0, and stops early once `limitMs` has passed. */
export function* upTo(count, limitMs) {
  const end = performance.now() + limitMs;
  for (let round = 0; round < count && performance.now() < end; round++) yield round;
}
