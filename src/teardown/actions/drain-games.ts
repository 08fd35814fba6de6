// Takes the games down to no server, and lets each match run to its end.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { gameServers, isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { describeStillAllocated, stillAllocated } from '../../agones/servers/still-allocated.js';
import { describeMatches } from '../../agones/games.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { inParallel, landed } from '../../kubernetes/client/writer.js';
import { after, timeLeft } from '../../deadline.js';
import { describeWait } from '../../plan/actions/remove-games.js';
import { annotate, scale } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { ALLOW_DELETION, DRAINED_FROM } from '../../names.js';
import { counted, fitted } from '../../output/text.js';
import { pauseAutoscalers } from './autoscalers.js';
import { deleteOne, DELETION_MS, nextPoll, TimedOut, writeEach, type Run } from './run.js';

/** How often the wait reads the Fleets, sets and autoscalers again, to catch new ones and raised counts. */
const RECHECK_MS = 10_000;
/** Idle servers may take this much longer than the timeout to shut down. */
const GRACE_MS = 60_000;

export async function drainGames(run: Run): Promise<void> {
  // By UID, the time of each server's last allocation when it was first seen Allocated.
  const firstAllocations = new Map<string | undefined, number>();
  let hasWarned = false;
  for (let recheck = 0; ; await nextPoll(run)) {
    let all = run.servers.watched();
    if (timeLeft(recheck) === 0) {
      const owners = await run.readOwners();
      await pauseAutoscalers(run, owners);
      await scaleToZero(run, fleets, owners.fleets);
      // A set that a Fleet owns needs no undo, since the Fleet sets its count.
      await scaleToZero(run, gameServerSets, owners.sets, ({ fleet }) => !fleet);
      if (recheck === 0) run.progress.step(describeWait(run.games));
      // The watch cannot start if the CRD has gone, so later rounds fall back on a list.
      all = run.servers.watched() ?? (recheck === 0 ? undefined : await run.servers.read());
      recheck = after(RECHECK_MS);
    }
    const remaining = all?.filter(({ leaving }) => !leaving);
    if (remaining?.length === 0) return;
    if (remaining) {
      const reallocated = remaining.flatMap((server) => {
        if (server.state !== 'Allocated') return [];
        const since = firstAllocations.get(server.uid) ?? server.matchSince;
        firstAllocations.set(server.uid, since);
        return stillAllocated([server], since);
      });
      if (reallocated.length > 0 && !hasWarned)
        run.progress.note(describeStillAllocated(reallocated).join(' '));
      hasWarned ||= reallocated.length > 0;
      await removeServers(run, remaining, reallocated);
    }
    // Ending many matches takes longer than shutting idle servers down.
    if (timeLeft(run.deadline + (remaining?.some(isMatch) ? DELETION_MS : GRACE_MS)) === 0)
      throw new TimedOut(
        remaining
          ? `${counted(remaining.length, 'GameServer')} did not shut down`
          : 'the GameServers could not be watched',
      );
  }
}

/** Deletes the servers that have no set and no match. After the timeout, ends the matches or gives up. */
async function removeServers(run: Run, remaining: GameServer[], reallocated: ListedServer[]): Promise<void> {
  const matches = remaining.filter(isMatch);
  run.progress.matches(matches);
  const lone = remaining.filter(({ set, inUse }) => !set && !inUse);
  await run.checkOwners(lone);
  // With `unchanged`, a server that has just been allocated is not deleted.
  await inParallel(lone, (server) =>
    deleteOne(run, gameServers.resource, server, 'unchanged', verbFor(server)),
  );
  if (timeLeft(run.deadline) > 0) return;

  // A server that is created after the timeout is never ended, even if it has the name of one that was.
  run.serversAtDeadline ??= new Set(remaining.map(({ uid }) => uid));
  const mustNotEnd = matches.filter(({ uid }) => !run.endMatches || !run.serversAtDeadline?.has(uid));
  if (mustNotEnd.length > 0)
    throw new TimedOut(
      `${describeMatches(mustNotEnd.length)} still in progress: ${fitted(namesOf(mustNotEnd), 100)}`,
      reallocated.length > 0 ? describeStillAllocated(reallocated) : undefined,
    );
  await inParallel(matches, (server) => endServer(run, server));
}

const verbFor = ({ inUse, isBusy }: GameServer): string =>
  inUse ? 'ended the match on' : isBusy ? 'disconnected the players on' : 'deleted idle';

/** Sets the override and deletes the server. It skips one that has changed, so `matchesEnded` stays exact. */
export async function endServer(run: Run, server: GameServer, metadata?: object): Promise<void> {
  const { resource } = gameServers;
  const override = { metadata: { annotations: { [ALLOW_DELETION]: 'true' }, ...metadata } };
  const marked = await run.writer.patch(resource, server, 'unchanged', override);
  if (!landed(marked) || server.deleting) return;
  const written = await deleteOne(run, resource, marked.metadata, 'unchanged', verbFor(server));
  if (landed(written) && server.inUse) run.journal.matchesEnded++;
}

function scaleToZero<T extends Scalable>(
  run: Run,
  kind: Kind<T>,
  objects: T[],
  needsUndo: (object: T) => boolean = () => true,
): Promise<void> {
  const { journal, writer } = run;
  const from = (count: number): object => ({ annotations: { [DRAINED_FROM]: String(count) } });
  return writeEach(run, kind, objects, async (object) => {
    const { uid, replicas, drainedFrom } = object;
    const original = journal.originalCounts.get(uid) ?? replicas;
    const target = one(kind, object);
    if (needsUndo(object) && (replicas > 0 || drainedFrom !== undefined))
      journal.setUndo(kind.resource, object, {
        commands: [scale(target, original), annotate(target, { [DRAINED_FROM]: null })],
      });
    if (replicas === 0) return undefined;

    // The guard does not put the count back on a write whose `drained-from` annotation equals the present count.
    const metadata = needsUndo(object) ? from(replicas) : {};
    const written = await writer.patch(kind.resource, object, 'unchanged', {
      metadata,
      spec: { replicas: 0 },
    });
    if (!landed(written)) return written;
    if (needsUndo(object) && original !== replicas)
      await writer.patch(kind.resource, object, 'same', { metadata: from(original) });
    journal.changed(`scaled from ${replicas} to 0:`, kind.resource, object);
    return written;
  });
}
