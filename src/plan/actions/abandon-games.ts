// Removes games by force when no controller is available to drain them. This ends their matches.
import { gameServerSets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import type { Crd, WebhookConfiguration } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { describeTarget, named, type Target } from '../kubectl/target.js';
import { allOf, deleteObjects, rightsTo, rightsToDelete, type Action } from './action.js';
import { ownerTargets } from './remove-games.js';

export const SET_STATUS = { ...gameServerSets.resource, subresource: 'status' };

export const webhookTargets = (webhooks: WebhookConfiguration[]): Target[] =>
  (['validating', 'mutating'] as const).map((type) =>
    named(
      RESOURCES[type],
      webhooks.filter((webhook) => webhook.type === type),
    ),
  );

/** The webhooks that, while they are down, refuse the patch that removes a GameServer's finalizer. */
export const webhooksInTheWay = (webhooks: WebhookConfiguration[]): Target[] =>
  webhookTargets(webhooks.filter(({ seesGameServerUpdates }) => seesGameServerUpdates));

export function abandonGames(games: Games, crds: Crd[], webhooks: WebhookConfiguration[]): Action[] {
  const [servers, owners] = [allOf(gameServers, games), ownerTargets(games, crds)];
  const hasServers = games.servers.total > 0;
  const action: Action = {
    type: 'abandon-games',
    description: [
      `Delete ${describeTarget(servers)}, and remove their finalizers`,
      ...owners.map((target) => `Delete ${describeTarget(target)}`),
    ],
    rights: [
      ...rightsTo(servers, 'list', ...(hasServers ? (['patch', 'delete'] as const) : [])),
      ...owners.flatMap(rightsToDelete),
      ...(owners.length > 0 ? rightsTo({ resource: SET_STATUS, namespace: games.namespace }, 'patch') : []),
    ],
  };
  const inTheWay = hasServers ? webhooksInTheWay(webhooks).flatMap((target) => deleteObjects(target)) : [];
  return [...inTheWay.map((each) => ({ ...each, needsNoGames: undefined })), action];
}
