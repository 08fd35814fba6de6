// Works out the bounds with which a Buffer policy gives its Fleet a certain count, and how to restore the original ones.
import type { Autoscaler } from '../../agones/autoscalers.js';
import type { BufferPolicy } from '../../agones/policies.js';
import { unique } from '../../output/text.js';

const FIELDS = ['minReplicas', 'maxReplicas', 'bufferSize'] as const;

interface Bounds {
  /** Null if the policy does not set it. */
  minReplicas: number | null;
  maxReplicas: number;
  bufferSize: number | string;
}

export interface BoundsChange {
  /** The Fleet can then never grow past the count. */
  caps: boolean;
  patch: Partial<Bounds>;
  restore: Partial<Bounds>;
  /** The new value of the annotation that remembers the first bounds. */
  record: string;
}

export function boundsFor(
  wanted: number,
  buffer: BufferPolicy,
  { desired, changedBounds }: Autoscaler,
): BoundsChange {
  const { minReplicas = null, maxReplicas = 0, bufferSize = 0 } = buffer;
  const current = { minReplicas, maxReplicas, bufferSize };
  const first = firstBounds(current, changedBounds);
  // Agones rejects bounds below an integer bufferSize.
  const least = Math.max(first.minReplicas ?? 0, typeof first.bufferSize === 'number' ? first.bufferSize : 0);
  const onRaisedFloor = desired === minReplicas && minReplicas > (first.minReplicas ?? 0);
  const caps = wanted < least || (wanted < desired && !onRaisedFloor);
  const next = caps ? capped(first, wanted) : raised(first, wanted, maxReplicas);

  const differing = (a: Bounds, b: Bounds): (keyof Bounds)[] =>
    FIELDS.filter((field) => a[field] !== b[field]);
  const pick = (bounds: Bounds, fields: (keyof Bounds)[]): Partial<Bounds> =>
    Object.fromEntries(fields.map((field) => [field, bounds[field]]));
  const changed = differing(first, next);
  return {
    caps,
    patch: pick(next, differing(current, next)),
    // It always sets both bounds, so that it restores the original ones even after a second change.
    restore: pick(first, unique<keyof Bounds>(['minReplicas', 'maxReplicas', ...changed])),
    record: changed.map((field) => `${field}=${first[field] ?? ''}:${next[field] ?? ''}`).join(','),
  };
}

/** The bounds before any printed patch. A field that someone has changed since the patch keeps its new value. */
function firstBounds(current: Bounds, record: string): Bounds {
  const first = { ...current };
  for (const field of FIELDS) {
    const [, before, after] = new RegExp(`${field}=(\\d{0,9}):(\\d+)`).exec(record) ?? [];
    if (Number(after) === current[field]) Object.assign(first, { [field]: before ? Number(before) : null });
  }
  return capped(first, first.maxReplicas);
}

/** Bounds with a higher floor. The present `ceiling` is never lowered, since matches may have filled it. */
function raised(first: Bounds, floor: number, ceiling: number): Bounds {
  const { minReplicas, maxReplicas, bufferSize } = first;
  const spare =
    typeof bufferSize === 'number'
      ? bufferSize
      : Math.ceil((floor * parseInt(bufferSize)) / (100 - parseInt(bufferSize)));
  const fits = floor + spare <= maxReplicas;
  return {
    bufferSize,
    minReplicas: floor,
    maxReplicas: Math.max(
      ceiling,
      fits ? maxReplicas : floor + Math.max(spare, maxReplicas - (minReplicas ?? 0)),
    ),
  };
}

const capped = ({ minReplicas, bufferSize }: Bounds, ceiling: number): Bounds => ({
  minReplicas: minReplicas && Math.min(minReplicas, ceiling),
  maxReplicas: ceiling,
  bufferSize: typeof bufferSize === 'number' ? Math.min(bufferSize, ceiling) : bufferSize,
});
