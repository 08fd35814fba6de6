// Takes the games down to no server, and lets each match run to its end.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { gameServers, isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import { describeMatches, hasGames, mayHaveStandalone, type Games } from '../../agones/games.js';
import { crdState, type Crd } from '../../agones/install/parts.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { mayExist } from '../../kubernetes/client/unread.js';
import { inParallel, landed, type Written } from '../../kubernetes/client/writer.js';
import { after, timeLeft } from '../../deadline.js';
import { annotate, IN_NO_SET, scale, shutDownIdle, waitUntil } from '../kubectl/commands.js';
import { describeTarget, one } from '../kubectl/target.js';
import { ALLOW_DELETION, DRAINED_FROM } from '../../names.js';
import { counted, fitted } from '../../output/text.js';
import { allOf, rightsTo, type Action } from './action.js';
import { deleteOne, DELETION_MS, nextPoll, TimedOut, writeEach, type Run } from './run.js';
import { pauseAutoscalers } from './stop-autoscalers.js';

export const DRAIN_MINUTES = 30;
/** How often the wait looks for what has been added, or scaled up again, meanwhile. */
const RECHECK_MS = 10_000;
/** Idle servers may take this much longer than the timeout to shut down. */
const GRACE_MS = 60_000;

/** A server that only carries the Fleet's label is not the Fleet's to wait for. */
const coversServers = (games: Games, crds: Crd[]): boolean =>
  !games.fleet && hasGames(games) && crdState(crds, gameServers) === 'served';

/** If this misses some, the last wait does not: it times out. */
export const drainsStandalone = (games: Games, crds: Crd[]): boolean =>
  coversServers(games, crds) && mayHaveStandalone(games);

export function drainGames(games: Games, crds: Crd[]): Action {
  const [allFleets, sets, servers] = [
    allOf(fleets, games),
    allOf(gameServerSets, games),
    allOf(gameServers, games),
  ];
  const hasFleets = mayExist(games.fleets);
  const hasSets = games.hasSets && crdState(crds, gameServerSets) === 'served';
  const standalone = drainsStandalone(games, crds);
  const idle = games.fleet ? '' : '. Delete idle servers that no set owns, which cannot be undone';
  return {
    commands: [
      ...(hasFleets ? [scale(allFleets, 0)] : []),
      // In a rollout with nothing Ready, a Fleet at 0 leaves its old sets as they are.
      ...(hasSets ? [scale(sets, 0)] : []),
      // Not for `allocatedReplicas`, which is 0 between two matches.
      ...(hasFleets ? [waitUntil(allFleets, { replicas: 0 }, DRAIN_MINUTES)] : []),
      ...(standalone ? [shutDownIdle(servers, IN_NO_SET)] : []),
      ...(coversServers(games, crds) ? [waitUntil(servers, 'deleted', DRAIN_MINUTES)] : []),
    ],
    description: [
      `Scale ${describeTarget(allFleets)} and their GameServerSets to 0${idle}`,
      describeWait(games),
    ],
    rights: [
      ...(hasFleets ? rightsTo(allFleets, 'patch') : []),
      ...(hasSets ? rightsTo(sets, 'list', 'patch') : []),
      ...rightsTo(servers, 'list', 'watch'),
      ...(standalone ? rightsTo(servers, 'delete') : []),
    ],
    carryOut: (run) => drain(run, games),
  };
}

const describeWait = (games: Games): string =>
  `Wait until ${describeTarget(allOf(fleets, games))} have no server, and no match is left`;

export async function drain(run: Run, games: Games): Promise<void> {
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
    if (living) await seeOff(run, living);
    // Ending many matches takes longer than shutting idle servers down.
    if (timeLeft(run.deadline + (living?.some(isMatch) ? DELETION_MS : GRACE_MS)) === 0)
      throw new TimedOut(
        living
          ? `${counted(living.length, 'GameServer')} did not shut down`
          : 'the GameServers could not be watched',
      );
  }
}

async function seeOff(run: Run, living: GameServer[]): Promise<void> {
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
