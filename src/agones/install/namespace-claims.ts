// The PersistentVolumeClaims that are deleted with a namespace.
import { unique } from '../../collections.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { claims } from '../../kubernetes/kinds/claims.js';
import type { Deadline } from '../../deadline.js';
import { clip, counted } from '../../output/text.js';
import type { Games } from '../games.js';

/** Keeps a denial quick where each of many games has its own claim. */
const MAX_READS = 20;

export const countClaims = (namespace: string, live: LiveReader, deadline: Deadline): Promise<Read<number>> =>
  attempt(live.all(claims, deadline, namespace).then((all) => all.length));

/** The guard may only get claims by name, so it counts those that the namespace's games write to. */
export function countNamedClaims(
  namespace: string,
  games: Games,
  live: LiveReader,
  deadline: Deadline,
): Promise<Read<number>> {
  const names = [...games.fleets.items, ...games.sets.items, ...games.servers.items]
    .filter((game) => game.namespace === namespace)
    .flatMap(({ mounts }) => mounts.map(({ claim }) => claim));
  const reads = unique(names)
    .slice(0, MAX_READS)
    .map((name) => live.get(claims, deadline, name, namespace));
  return attempt(Promise.all(reads).then((found) => found.filter(Boolean).length));
}

/** One line, or none if there are no claims. */
export function describeClaims(count: Read<number>, qualifier: '' | 'at least ' = ''): string[] {
  if (isUnread(count))
    return [
      `Any PersistentVolumeClaims go with the namespace. They could not be counted: ${clip(count.message, 100)}.`,
    ];
  const number = qualifier + counted(count, 'PersistentVolumeClaim');
  return count > 0 ? [`Deleting the namespace also deletes ${number}, and saved data may go for good.`] : [];
}
