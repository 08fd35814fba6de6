// Takes the games down to no server, and lets each match run to its end.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { gameServers, isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { describeStillAllocated, stillAllocated } from '../../agones/servers/still-allocated.js';
import { describeMatches, loneServers, mayHideServers, type Games } from '../../agones/games.js';
import { crdState, type Crd } from '../../agones/install/parts.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { inParallel, landed, type Written } from '../../kubernetes/client/writer.js';
import { after, timeLeft } from '../../deadline.js';
import { annotate, scale } from '../kubectl/commands.js';
import { describeTarget, one } from '../kubectl/target.js';
import { ALLOW_DELETION, DRAINED_FROM } from '../../names.js';
import { counted, fitted } from '../../output/text.js';
import { allOf, rightsTo, type Action } from './action.js';
import type { ProgressListener } from './journal.js';
import { deleteOne, DELETION_MS, nextPoll, TimedOut, writeEach, type Run } from './run.js';
import { pauseAutoscalers } from './stop-autoscalers.js';

/** How often the wait looks for what has been added, or scaled up again, meanwhile. */
const RECHECK_MS = 10_000;
/** Idle servers may take this much longer than the timeout to shut down. */
const GRACE_MS = 60_000;

export function drainGames(games: Games, crds: Crd[]): Action {
  const [allFleets, servers] = [allOf(fleets, games), allOf(gameServers, games)];
  const hasSets = games.fleets.total + games.sets.total > 0 && crdState(crds, gameServerSets) === 'served';
  const hasLone = !games.fleet && (loneServers(games).length > 0 || mayHideServers(games));
  const idle = games.fleet ? '' : '. Delete idle servers that no set owns, which cannot be undone';
  return {
    description: [
      `Scale ${describeTarget(allFleets)} and their GameServerSets to 0${idle}`,
      describeWait(games),
    ],
    rights: [
      ...(games.fleets.total > 0 ? rightsTo(allFleets, 'patch') : []),
      ...(hasSets ? rightsTo(allOf(gameServerSets, games), 'list', 'patch') : []),
      ...rightsTo(servers, 'list', 'watch'),
      ...(hasLone ? rightsTo(servers, 'delete') : []),
    ],
    carryOut: (run) => drain(run, games),
  };
}

const describeWait = (games: Games): string =>
  `Wait until ${describeTarget(allOf(fleets, games))} have no server, and no match is left`;

export async function drain(run: Run, games: Games): Promise<void> {
  const reallocations = new Reallocations();
  for (let recheck = 0; ; await nextPoll(run)) {
    let all = run.servers.watched();
    if (timeLeft(recheck) === 0) {
      const owners = await run.readOwners();
      await pauseAutoscalers(run, owners, games.fleet);
      await scaleToZero(run, fleets, owners.fleets);
      // A Fleet gives its own sets their counts back.
      await scaleToZero(run, gameServerSets, owners.sets, ({ fleet }) => !fleet);
      if (recheck === 0) run.progress.step(describeWait(games));
      // No watch starts once the CRD has gone.
      all = run.servers.watched() ?? (recheck === 0 ? undefined : await run.servers.read());
      recheck = after(RECHECK_MS);
    }
    const living = all?.filter(({ leaving }) => !leaving);
    if (living?.length === 0) return;
    if (living) await seeOff(run, living, reallocations.among(living, run.progress));
    // Ending many matches takes longer than shutting idle servers down.
    if (timeLeft(run.deadline + (living?.some(isMatch) ? DELETION_MS : GRACE_MS)) === 0)
      throw new TimedOut(
        living
          ? `${counted(living.length, 'GameServer')} did not shut down`
          : 'the GameServers could not be watched',
      );
  }
}

/** Tells which matches players are still being sent to, and says so once. */
class Reallocations {
  /** By UID, when each had last been allocated at the time it was first seen Allocated. */
  private readonly first = new Map<string | undefined, number>();
  private isTold = false;

  among(servers: ListedServer[], progress: ProgressListener): ListedServer[] {
    const found = servers.flatMap((server) => {
      if (server.state !== 'Allocated') return [];
      const since = this.first.get(server.uid) ?? server.matchSince;
      this.first.set(server.uid, since);
      return stillAllocated([server], since);
    });
    if (found.length > 0 && !this.isTold) progress.note(describeStillAllocated(found).join(' '));
    this.isTold ||= found.length > 0;
    return found;
  }
}

async function seeOff(run: Run, living: GameServer[], reallocated: ListedServer[]): Promise<void> {
  const matches = living.filter(isMatch);
  run.progress.matches(matches);
  // On the condition that each is as it was seen, so that an allocation in that instant wins.
  const idle = living.filter(({ set, inUse }) => !set && !inUse);
  await run.checkOwners(idle);
  await inParallel(idle, (server) =>
    deleteOne(run, gameServers.resource, server, 'unchanged', 'deleted idle'),
  );
  if (timeLeft(run.deadline) > 0) return;

  // A server that is made after the timeout has not outlasted it, whatever its name.
  run.outlasted ??= new Set(living.map(({ uid }) => uid));
  const spared = matches.filter(({ uid }) => !run.endMatches || !run.outlasted?.has(uid));
  if (spared.length > 0)
    throw new TimedOut(
      `${describeMatches(spared.length)} still in progress: ${fitted(namesOf(spared), 100)}`,
      reallocated.length > 0 ? describeStillAllocated(reallocated) : undefined,
    );
  await inParallel(matches, (server) => endServer(run, server));
}

/** It counts a match only if the server still had one at the very version that was deleted. */
export async function endServer(run: Run, server: GameServer, metadata?: object): Promise<Written> {
  const { resource } = gameServers;
  const override = { metadata: { annotations: { [ALLOW_DELETION]: 'true' }, ...metadata } };
  const marked = await run.writer.patch(resource, server, 'unchanged', override);
  if (!landed(marked) || server.deleting) return marked;
  const verb = server.inUse ? 'ended the match on' : 'deleted idle';
  const written = await deleteOne(run, resource, marked.metadata, 'unchanged', verb);
  if (landed(written) && server.inUse) run.journal.matchesEnded++;
  return written;
}

function scaleToZero<T extends Scalable>(
  run: Run,
  kind: Kind<T>,
  objects: T[],
  isRestored: (object: T) => boolean = () => true,
): Promise<void> {
  const { journal, writer } = run;
  const from = (count: number): object => ({ annotations: { [DRAINED_FROM]: String(count) } });
  return writeEach(run, kind, objects, async (object) => {
    const { uid, replicas, drainedFrom } = object;
    const first = journal.firstCounts.get(uid) ?? replicas;
    const target = one(kind, object);
    if (isRestored(object) && (replicas > 0 || drainedFrom !== undefined))
      journal.setUndo(kind.resource, object, {
        commands: [scale(target, first), annotate(target, { [DRAINED_FROM]: null })],
      });
    if (replicas === 0) return undefined;

    // The guard knows this write, and does not keep its count, by an annotation that equals the stored count.
    const metadata = isRestored(object) ? from(replicas) : {};
    const written = await writer.patch(kind.resource, object, 'unchanged', {
      metadata,
      spec: { replicas: 0 },
    });
    if (!landed(written)) return written;
    if (isRestored(object) && first !== replicas)
      await writer.patch(kind.resource, object, 'same', { metadata: from(first) });
    journal.changed(`scaled from ${replicas} to 0:`, kind.resource, object);
    return written;
  });
}
