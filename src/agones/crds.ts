// A conversion webhook shows only in the whole CRD, which is large. So each is read once for each resourceVersion.
import type { Cache } from '../cluster/cache.js';
import type { LiveReader, Reader } from '../cluster/reader.js';
import { attempt } from '../cluster/unread.js';
import { after, type Deadline } from '../deadline.js';
import { crdMetadata, crds, type Crd } from './parts.js';

const READ_AHEAD_MS = 30_000;

const remembered = new WeakMap<LiveReader, Map<string, Crd | undefined>>();

async function readWhole(
  { name, resourceVersion }: Crd,
  live: LiveReader,
  deadline: Deadline,
): Promise<Crd | undefined> {
  const known = remembered.get(live) ?? new Map<string, Crd | undefined>();
  remembered.set(live, known);
  const last = known.get(name);
  if (last && last.resourceVersion === resourceVersion) return last;
  const crd = await live.get(crds, deadline, name);
  known.set(name, crd);
  return crd;
}

export async function readCrds(reader: Reader, live: LiveReader, deadline: Deadline): Promise<Crd[]> {
  const listed = await reader.all(crdMetadata, deadline);
  const whole = await Promise.all(listed.map((crd) => readWhole(crd, live, deadline)));
  return whole.filter((crd) => crd !== undefined);
}

/** A busy API server can take longer over them than a review may wait. A read that fails is left to the review. */
export function readCrdsAhead(caches: Cache<unknown>[], live: LiveReader): void {
  const cache = caches.find((each): each is Cache<Crd> => each.kind === crdMetadata);
  if (cache) cache.onStored = (crd) => void attempt(readWhole(crd, live, after(READ_AHEAD_MS)));
}
