// Deletes games that have been drained, while the controller is there to release their servers.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import { crdState, type Crd } from '../../agones/install/parts.js';
import { qualified } from '../../kubernetes/client/call.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { mayExist } from '../../kubernetes/client/unread.js';
import { after, noDeadline, timeLeft } from '../../deadline.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { remove, waitUntil } from '../kubectl/commands.js';
import { describeTarget, type Target } from '../kubectl/target.js';
import type { Command } from '../../output/command.js';
import { counted } from '../../output/text.js';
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

/** Few enough that searching them costs the API server little. */
const FEW_SERVERS = 100;
const STALL_MS = 10_000;

export function removeGames(games: Games, crds: Crd[]): Action {
  const owners = ownerTargets(games, crds);
  const hasServers = !games.fleet && (owners.length > 0 || mayExist(games.servers));
  return {
    commands: [
      ...owners.flatMap((target) => remove(target)),
      ...(hasServers ? removeServers(games, crds) : []),
    ],
    description: [
      `Delete ${describeTarget(allOf(fleets, games))}${games.fleet ? '' : ', and the GameServerSets'}`,
    ],
    rights: owners.flatMap(rightsToDelete),
    async carryOut(run) {
      if (!games.fleet) await untilFewServers(run);
      while (!(await removeIfDrained(run, games))) {
        if (timeLeft(run.deadline + DELETION_MS) === 0)
          throw new TimedOut('the games keep being scaled up again');
        await nextPoll(run);
        await drain(run, games);
      }
    },
  };
}

export const ownerTargets = (games: Games, crds: Crd[]): Target[] =>
  [...(mayExist(games.fleets) ? [fleets] : []), ...(games.hasSets && !games.fleet ? [gameServerSets] : [])]
    .filter((kind) => crdState(crds, kind) === 'served')
    .map((kind) => allOf(kind, games));

export const awaitGameServerCrd = (count?: number): Command =>
  waitUntil({ resource: RESOURCES.crds, names: [qualified(gameServers.resource)], count }, 'deleted');

export function removeServers(games: Games, crds: Crd[]): Command[] {
  const [target, state] = [allOf(gameServers, games), crdState(crds, gameServers)];
  if (state === 'deleting' && !games.namespace) return [awaitGameServerCrd(target.count)];
  return state === 'served' ? remove(target) : [];
}

/** For each Fleet that is deleted, the guard has the API server search its namespace's servers. This only saves time. */
async function untilFewServers(run: Run): Promise<void> {
  const count = (): number => run.servers.watched()?.length ?? 0;
  let [least, stalled] = [count(), after(STALL_MS)];
  if (least > FEW_SERVERS) run.progress.note(`waiting for ${counted(least, 'GameServer')} to shut down`);
  while (least > FEW_SERVERS && timeLeft(stalled) > 0) {
    await nextPoll(run);
    if (count() < least) [least, stalled] = [count(), after(STALL_MS)];
  }
}

/** False if a server has come, or a count has grown, since the drain. Nothing is deleted for those. */
async function removeIfDrained(run: Run, games: Games): Promise<boolean> {
  const owners = await run.readOwners();
  const isEmpty = ({ replicas, deleting }: Scalable): boolean => replicas === 0 || deleting;
  if (![...owners.fleets, ...owners.sets].every(isEmpty)) return false;
  if ((await run.servers.read()).some(({ leaving }) => !leaving)) return false;

  await deleteAutoscalers(run, owners, games.fleet);
  // With the servers just seen to be gone, only a count above 0 could bring a match.
  const removeEmpty = <T extends Scalable>(kind: Kind<T>, objects: T[]): Promise<void> =>
    writeEach(run, kind, objects, async (each) =>
      isEmpty(each) ? deleteOne(run, kind.resource, each, 'unchanged') : undefined,
    );
  await removeEmpty(fleets, owners.fleets);
  if (!games.fleet) await removeEmpty(gameServerSets, owners.sets);
  // One Fleet's servers are among others', so only the watch tells when the controller has released them.
  const held = (): GameServer[] => run.servers.watched()?.filter(({ hasFinalizer }) => hasFinalizer) ?? [];
  if (!(await areGone(run, games))) return false;
  await untilGone(run, allOf(gameServers, games), () => Promise.resolve(games.fleet ? held() : []));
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
