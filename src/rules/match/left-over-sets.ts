// Looks after the sets of deleted Fleets, between requests. It releases those that the garbage collector was refused
// during an outage, since its next try can be 1,000 s away. It deletes each released set once it is empty.
import { setTimeout as sleep } from 'node:timers/promises';
import { fleets, gameServerSets, type GameServerSet } from '../../agones/fleets.js';
import { after } from '../../deadline.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { inParallel, type ObjectWriter } from '../../kubernetes/client/writer.js';
import { RELEASE_WEBHOOK } from '../../names.js';
import { readScope } from '../scope.js';
import type { Verdict } from '../verdict.js';
import { releaseIfFleetDeleted } from './release.js';

const PAUSE_MS = 500;
const PAUSE_AFTER_FAILURE_MS = 2000;
/** How long to skip a set after looking at it. Some are never released, and are left to the garbage collector. */
const LOOK_AGAIN_MS = 30_000;
const TIMEOUT_MS = 10_000;

export async function tendLeftOverSets(
  cluster: Cluster,
  writer: ObjectWriter,
  signal: AbortSignal,
  listener: { onRelease(set: GameServerSet, verdict: Verdict): void; onFailure(error: unknown): void },
): Promise<void> {
  const leftAlone = new WeakSet<GameServerSet>();

  async function release(set: GameServerSet): Promise<void> {
    const deadline = after(TIMEOUT_MS);
    const { selected } = await readScope(RELEASE_WEBHOOK, set.namespace, cluster.live, deadline);
    const verdict = selected ? await releaseIfFleetDeleted(set, { cluster, deadline, writer }) : undefined;
    if (verdict?.unread) throw new Error(verdict.reason);
    if (verdict?.code === 'released') listener.onRelease(set, verdict);
    leftAlone.add(set);
    setTimeout(() => leftAlone.delete(set), LOOK_AGAIN_MS).unref();
  }

  const remove = (set: GameServerSet): Promise<unknown> =>
    writer.delete(gameServerSets.resource, set, 'unchanged', after(TIMEOUT_MS));

  while (!signal.aborted) {
    const sets = (cluster.cached.cache(gameServerSets)?.all() ?? []).filter(({ deleting }) => !deleting);
    const empty = sets.filter(({ released, replicas, servers }) => released && replicas + servers === 0);
    const unreleased = withoutFleet(sets, cluster).filter((set) => !leftAlone.has(set));
    let pause = PAUSE_MS;
    // One set that cannot be written must not hold up the others.
    await inParallel([...empty, ...unreleased], (set) =>
      (set.released ? remove(set) : release(set)).catch((error: unknown) => {
        if (pause === PAUSE_MS) listener.onFailure(error);
        pause = PAUSE_AFTER_FAILURE_MS;
      }),
    );
    await sleep(pause, undefined, { ref: false });
  }
}

/** The sets whose Fleet has gone, as far as the caches show. The release reads each set and its Fleet again, live. */
function withoutFleet(sets: GameServerSet[], { cached }: Cluster): GameServerSet[] {
  const all = cached.cache(fleets)?.all();
  if (!all) return [];
  const living = new Set(all.filter(({ deleting }) => !deleting).map(({ uid }) => uid));
  return sets.filter(({ fleet, owners }) => fleet && !owners.some(({ uid }) => living.has(uid)));
}
