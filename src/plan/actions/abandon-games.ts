// Removes games that no controller will drain or release. This ends their matches.
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import type { AllParts } from '../../agones/install/installation.js';
import type { WebhookConfiguration } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { inParallel } from '../../kubernetes/client/writer.js';
import { timeLeft } from '../../deadline.js';
import { describeTarget, named, type Target } from '../kubectl/target.js';
import { allOf, rightsTo, rightsToDelete, type Action } from './action.js';
import { deleteObjects } from './delete-objects.js';
import { endServer } from './drain-games.js';
import { areGone, ownerTargets } from './remove-games.js';
import { deleteOne, DELETION_MS, TimedOut, type Run } from './run.js';

const SET_STATUS = { ...gameServerSets.resource, subresource: 'status' };
const NO_SERVERS = { replicas: 0, readyReplicas: 0, reservedReplicas: 0, allocatedReplicas: 0 };

export const webhookTargets = (webhooks: WebhookConfiguration[]): Target[] =>
  (['validating', 'mutating'] as const).map((type) =>
    named(
      RESOURCES[type],
      webhooks.filter((webhook) => webhook.type === type),
    ),
  );

/** Once dead, these would refuse the patch that removes a finalizer. */
export const webhooksInTheWay = (webhooks: WebhookConfiguration[]): Target[] =>
  webhookTargets(webhooks.filter(({ seesGameServerUpdates }) => seesGameServerUpdates));

export function abandonGames(
  games: Games,
  { crds, webhooks }: Pick<AllParts, 'crds' | 'webhooks'>,
): Action[] {
  const [servers, owners] = [allOf(gameServers, games), ownerTargets(games, crds)];
  const hasServers = games.servers.total > 0;
  const action: Action = {
    description: [
      `Delete ${describeTarget(servers)}, and remove their finalizers`,
      ...owners.map((target) => `Delete ${describeTarget(target)}`),
    ],
    rights: [
      ...rightsTo(servers, 'list', ...(hasServers ? (['patch', 'delete'] as const) : [])),
      ...owners.flatMap(rightsToDelete),
      ...(owners.length > 0 ? rightsTo({ resource: SET_STATUS, namespace: games.namespace }, 'patch') : []),
    ],
    async carryOut(run) {
      do {
        if (timeLeft(run.deadline + DELETION_MS) === 0) throw new TimedOut('new games keep appearing');
        await abandon(run, games);
      } while (!(await areGone(run, games)));
    },
  };
  const inTheWay = hasServers ? webhooksInTheWay(webhooks).flatMap((target) => deleteObjects(target)) : [];
  return [...inTheWay.map((each) => ({ ...each, needsNoGames: undefined })), action];
}

async function abandon(run: Run, games: Games): Promise<void> {
  const owners = await run.readOwners();
  for (
    let servers;
    (servers = (await run.servers.read()).filter((each) => !each.deleting || each.hasFinalizer)).length > 0;
  ) {
    if (!run.endMatches)
      throw new Error('GameServers have appeared, and no controller is there to drain them');
    await inParallel(servers, (server) => endServer(run, server, { finalizers: null }));
    if (timeLeft(run.deadline + DELETION_MS) === 0) throw new TimedOut('new GameServers keep appearing');
  }
  // The guard judges a set by its status, and no controller is there to say that its servers have gone.
  const counting = owners.sets.filter(({ servers, matches }) => servers + matches > 0);
  await inParallel(counting, (set) => run.writer.patch(SET_STATUS, set, 'same', { status: NO_SERVERS }));
  await inParallel(owners.fleets, (fleet) => deleteOne(run, fleets.resource, fleet, 'same'));
  if (!games.fleet)
    await inParallel(owners.sets, (set) => deleteOne(run, gameServerSets.resource, set, 'same'));
}
