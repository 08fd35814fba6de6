// Deletes each released set once it is empty. If the guard has gone, such a set stays, which harms nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { releasedSets } from '../../agones/fleets.js';
import { after } from '../../deadline.js';
import type { CachedReader } from '../../kubernetes/client/reader.js';
import { inParallel, type ObjectWriter } from '../../kubernetes/client/writer.js';

const PAUSE_MS = 500;
const PAUSE_AFTER_FAILURE_MS = 10_000;

export async function removeDrainedSets(
  cached: CachedReader,
  writer: ObjectWriter,
  signal: AbortSignal,
  onFailure: (error: unknown) => void,
): Promise<void> {
  while (!signal.aborted) {
    const empty = (cached.cache(releasedSets)?.all() ?? []).filter(
      ({ released, deleting, replicas, servers }) => released && !deleting && replicas + servers === 0,
    );
    let pause = PAUSE_MS;
    try {
      await inParallel(empty, (set) => writer.delete(releasedSets.resource, set, 'unchanged', after(10_000)));
    } catch (error) {
      onFailure(error);
      pause = PAUSE_AFTER_FAILURE_MS;
    }
    await sleep(pause, undefined, { ref: false });
  }
}
