// A conversion webhook shows only in the whole CRD, which is large. So each is read once for each resourceVersion.
import type { Cache } from '../../kubernetes/client/cache.js';
import type { LiveReader, Reader } from '../../kubernetes/client/reader.js';
import { attempt } from '../../kubernetes/client/unread.js';
import { after, type Deadline } from '../../deadline.js';
import { crdMetadata, crds, type Crd } from './parts.js';

const READ_AHEAD_MS = 10_000;

export async function readCrds(reader: Reader, live: LiveReader, deadline: Deadline): Promise<Crd[]> {
  const listed = await reader.all(crdMetadata, deadline);
  const whole = await Promise.all(listed.map((crd) => live.version(crds, deadline, crd)));
  return whole.filter((crd) => crd !== undefined);
}

/** Reads each CRD as soon as it changes, since a busy API server can take longer than a review may wait. */
export function readCrdsAhead(caches: Cache<unknown>[], live: LiveReader): void {
  const cache = caches.find((each): each is Cache<Crd> => each.kind === crdMetadata);
  if (cache) cache.onStored = (crd) => void attempt(live.version(crds, after(READ_AHEAD_MS), crd));
}
