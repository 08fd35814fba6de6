// Works out the bounds with which a Buffer policy gives its Fleet a certain count, and how to restore the original ones.
import { unique } from '../../collections.js';
import type { Autoscaler } from '../../agones/autoscalers.js';
import type { BufferPolicy } from '../../agones/policies.js';

const FIELDS = ['minReplicas', 'maxReplicas', 'bufferSize'] as const;

interface Bounds {
  /** Null if the policy does not set it. */
  minReplicas: number | null;
  maxReplicas: number;
  bufferSize: number | string;
}

export interface BoundsChange {
  /** The patch lowers `maxReplicas` to the count, so the Fleet cannot grow. Otherwise it sets `minReplicas`. */
  caps: boolean;
  patch: Partial<Bounds>;
  restore: Partial<Bounds>;
  /** The new value of the annotation `agones-guard/changed-bounds`, which records the original bounds. */
  record: string;
}

export function boundsFor(
  wanted: number,
  buffer: BufferPolicy,
  { desired, changedBounds }: Autoscaler,
): BoundsChange {
  const { minReplicas = null, maxReplicas = 0, bufferSize = 0 } = buffer;
  const current = { minReplicas, maxReplicas, bufferSize };
  const original = originalBounds(current, changedBounds);
  // Agones rejects bounds below an integer bufferSize.
  const lowestCount = Math.max(
    original.minReplicas ?? 0,
    typeof original.bufferSize === 'number' ? original.bufferSize : 0,
  );
  const onRaisedFloor = desired === minReplicas && minReplicas > (original.minReplicas ?? 0);
  const caps = wanted < lowestCount || (wanted < desired && !onRaisedFloor);
  const next = caps ? capped(original, wanted) : raised(original, wanted, maxReplicas);

  const differing = (a: Bounds, b: Bounds): (keyof Bounds)[] =>
    FIELDS.filter((field) => a[field] !== b[field]);
  const pick = (bounds: Bounds, fields: (keyof Bounds)[]): Partial<Bounds> =>
    Object.fromEntries(fields.map((field) => [field, bounds[field]]));
  const changed = differing(original, next);
  return {
    caps,
    patch: pick(next, differing(current, next)),
    // It always sets both bounds, so that it restores the original ones even after a second change.
    restore: pick(original, unique<keyof Bounds>(['minReplicas', 'maxReplicas', ...changed])),
    record: changed.map((field) => `${field}=${original[field] ?? ''}:${next[field] ?? ''}`).join(','),
  };
}

/** The bounds before any printed patch. A field that someone has changed since the patch keeps its new value. */
function originalBounds(current: Bounds, record: string): Bounds {
  const original = { ...current };
  for (const field of FIELDS) {
    const [, before, after] = new RegExp(`${field}=(\\d{0,9}):(\\d+)`).exec(record) ?? [];
    if (Number(after) === current[field])
      Object.assign(original, { [field]: before ? Number(before) : null });
  }
  return capped(original, original.maxReplicas);
}

/** Bounds with a higher floor. The present `ceiling` is never lowered, since matches may have filled it. */
function raised(original: Bounds, floor: number, ceiling: number): Bounds {
  const { minReplicas, maxReplicas, bufferSize } = original;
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
