// Deletes games that have been drained, while the controller is there to release their servers.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import { crdState, type Crd } from '../../agones/install/parts.js';
import { qualified } from '../../kubernetes/client/call.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { noDeadline, timeLeft } from '../../deadline.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { waitUntil } from '../kubectl/commands.js';
import { describeTarget, type Target } from '../kubectl/target.js';
import type { Command } from '../../output/command.js';
import { allOf, rightsToDelete, type Action } from './action.js';
import { drain } from './drain-games.js';
import {
  deleteOne,
  DELETION_MS,
  nextPoll,
  readTarget,
  TimedOut,
  untilGone,
  writeEach,
  type Run,
} from './run.js';
import { deleteAutoscalers } from './stop-autoscalers.js';

export function removeGames(games: Games, crds: Crd[]): Action {
  return {
    description: [
      `Delete ${describeTarget(allOf(fleets, games))}${games.fleet ? '' : ', and the GameServerSets'}`,
    ],
    rights: ownerTargets(games, crds).flatMap(rightsToDelete),
    async carryOut(run) {
      while (!(await removeIfDrained(run, games))) {
        if (timeLeft(run.deadline + DELETION_MS) === 0)
          throw new TimedOut('the games keep being scaled up again, or their status is not being updated');
        await nextPoll(run);
        await drain(run, games);
      }
    },
  };
}

export function ownerTargets(games: Games, crds: Crd[]): Target[] {
  const hasSets = !games.fleet && games.fleets.total + games.sets.total > 0;
  return [...(games.fleets.total > 0 ? [fleets] : []), ...(hasSets ? [gameServerSets] : [])]
    .filter((kind) => crdState(crds, kind) === 'served')
    .map((kind) => allOf(kind, games));
}

export const awaitGameServerCrd = (count?: number): Command =>
  waitUntil({ resource: RESOURCES.crds, names: [qualified(gameServers.resource)], count }, 'deleted');

/** False if a server has come, or a count has grown, since the drain. Nothing is deleted for those. */
async function removeIfDrained(run: Run, games: Games): Promise<boolean> {
  const owners = await run.readOwners();
  const isEmpty = ({ replicas, deleting }: Scalable): boolean => replicas === 0 || deleting;
  if (![...owners.fleets, ...owners.sets].every(isEmpty)) return false;
  // The guard judges a set's deletion by its status, which lags.
  if (!games.fleet && owners.sets.some(({ matches, deleting }) => matches > 0 && !deleting)) return false;
  if ((await run.servers.read()).some(({ leaving }) => !leaving)) return false;

  await deleteAutoscalers(run, owners, games.fleet);
  // With the servers just seen to be gone, only a count above 0 could bring a match.
  const removeEmpty = <T extends Scalable>(kind: Kind<T>, objects: T[]): Promise<void> =>
    writeEach(run, kind, objects, async (each) =>
      isEmpty(each) ? deleteOne(run, kind.resource, each, 'unchanged') : undefined,
    );
  await removeEmpty(fleets, owners.fleets);
  if (!games.fleet) await removeEmpty(gameServerSets, owners.sets);
  if (!(await areGone(run, games))) return false;
  // One Fleet's servers are among others', so `areGone` cannot tell when the controller has released them.
  const held = async (): Promise<GameServer[]> =>
    (run.servers.watched() ?? (await run.servers.read())).filter(({ hasFinalizer }) => hasFinalizer);
  if (games.fleet) await untilGone(run, allOf(gameServers, games), held);
  return true;
}

/** Waits for those that are on their way out. False if any is not. */
export async function areGone(run: Run, games: Games): Promise<boolean> {
  const kinds: Kind<ObjectInfo & { leaving?: boolean }>[] = games.fleet
    ? [fleets]
    : [fleets, gameServerSets, gameServers];
  const staying: ObjectInfo[] = [];
  for (const kind of kinds) {
    const target = allOf(kind, games);
    await untilGone(run, target, async () => {
      const left: (ObjectInfo & { leaving?: boolean })[] = games.fleet
        ? await readTarget(run, target)
        : (await run.live.page(kind, noDeadline(), games.namespace)).items;
      staying.push(...left.filter(({ deleting, leaving }) => !deleting && !leaving));
      return staying.length > 0 ? [] : left;
    });
  }
  return staying.length === 0;
}
