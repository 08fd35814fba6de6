// Deletes the games' objects, either after a drain or, with no controller, by force.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { inParallel } from '../../kubernetes/client/writer.js';
import { noDeadline } from '../../deadline.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { SET_STATUS } from '../../plan/actions/abandon-games.js';
import { allOf } from '../../plan/actions/action.js';
import { deleteAutoscalers } from './autoscalers.js';
import { drainGames, endServer } from './drain-games.js';
import { deleteOne, nextPoll, readTarget, throwIfOverdue, untilGone, writeEach, type Run } from './run.js';

const NO_SERVERS = { replicas: 0, readyReplicas: 0, reservedReplicas: 0, allocatedReplicas: 0 };

export async function removeGames(run: Run): Promise<void> {
  while (!(await removeIfDrained(run))) {
    throwIfOverdue(run, 'the games keep being scaled up again, or their status is not being updated');
    await nextPoll(run);
    await drainGames(run);
  }
}

/** Gives false, and deletes nothing more, if a server has appeared or a count has grown since the drain. */
async function removeIfDrained(run: Run): Promise<boolean> {
  const { games } = run;
  const owners = await run.readOwners();
  const isEmpty = ({ replicas, deleting }: Scalable): boolean => replicas === 0 || deleting;
  if (![...owners.fleets, ...owners.sets].every(isEmpty)) return false;
  // The guard judges a set's deletion by its status, which lags.
  if (!games.fleet && owners.sets.some(({ matches, deleting }) => matches > 0 && !deleting)) return false;
  if ((await run.servers.read()).some(({ leaving }) => !leaving)) return false;

  await deleteAutoscalers(run, owners);
  // There are no servers now, so a new match could only come from a count above 0.
  const removeEmpty = <T extends Scalable>(kind: Kind<T>, objects: T[]): Promise<void> =>
    writeEach(run, kind, objects, async (each) =>
      isEmpty(each) ? deleteOne(run, kind.resource, each, 'unchanged') : undefined,
    );
  await removeEmpty(fleets, owners.fleets);
  if (!games.fleet) await removeEmpty(gameServerSets, owners.sets);
  if (!(await areGone(run))) return false;
  // For one Fleet, `areGone` does not look at servers, so wait here until the controller has released them.
  const withFinalizer = async (): Promise<GameServer[]> =>
    (run.servers.watched() ?? (await run.servers.read())).filter(({ hasFinalizer }) => hasFinalizer);
  if (games.fleet) await untilGone(run, allOf(gameServers, games), withFinalizer);
  return true;
}

/** Removes games that no controller will drain or release. This ends their matches. */
export async function abandonGames(run: Run): Promise<void> {
  const serversLeft = async (): Promise<GameServer[]> =>
    (await run.servers.read()).filter((each) => !each.deleting || each.hasFinalizer);
  do {
    throwIfOverdue(run, 'new games keep appearing');
    const owners = await run.readOwners();
    for (let servers = await serversLeft(); servers.length > 0; servers = await serversLeft()) {
      if (!run.endMatches)
        throw new Error('GameServers have appeared, and no controller is there to drain them');
      await inParallel(servers, (server) => endServer(run, server, { finalizers: null }));
      throwIfOverdue(run, 'new GameServers keep appearing');
    }
    // The guard judges a set by its status, and no controller is there to say that its servers have gone.
    const outdated = owners.sets.filter(({ servers, matches }) => servers + matches > 0);
    await inParallel(outdated, (set) => run.writer.patch(SET_STATUS, set, 'same', { status: NO_SERVERS }));
    await inParallel(owners.fleets, (fleet) => deleteOne(run, fleets.resource, fleet, 'same'));
    if (!run.games.fleet)
      await inParallel(owners.sets, (set) => deleteOne(run, gameServerSets.resource, set, 'same'));
  } while (!(await areGone(run)));
}

/** Waits for the games' objects to go. Gives false if one of them is not being deleted. */
async function areGone(run: Run): Promise<boolean> {
  const { games } = run;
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
