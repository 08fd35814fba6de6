// A conversion webhook shows only in the whole CRD, which is large. So each is read once for each resourceVersion.
import type { Cache } from '../../kubernetes/client/cache.js';
import { ApiError } from '../../kubernetes/client/call.js';
import type { LiveReader, Reader } from '../../kubernetes/client/reader.js';
import { attempt } from '../../kubernetes/client/unread.js';
import { after, within, type Deadline } from '../../deadline.js';
import { crdMetadata, crds, type Crd } from './parts.js';

const READ_AHEAD_MS = 10_000;

interface LastRead {
  version?: string;
  /** It may still be under way, or have failed. */
  crd: Promise<Crd | undefined>;
}

const reads = new WeakMap<LiveReader, Map<string, LastRead>>();

function readWhole(
  { name, resourceVersion }: Crd,
  live: LiveReader,
  deadline: Deadline,
): Promise<Crd | undefined> {
  const known = reads.get(live) ?? new Map<string, LastRead>();
  reads.set(live, known);
  const readNow = (): Promise<Crd | undefined> => live.get(crds, deadline, name);
  const last = known.get(name);
  const crd = last && last.version === resourceVersion ? last.crd.catch(readNow) : readNow();
  known.set(name, { version: resourceVersion, crd });
  return within(deadline, crd, () => ApiError.late({ verb: 'get', resource: crds.resource, name }));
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
