// Array helpers that Node 20 lacks.

export const unique = <T>(items: T[]): T[] => [...new Set(items)];

/** Keeps the order of the items. No group is empty. */
export function groupBy<T, K>(items: T[], keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
