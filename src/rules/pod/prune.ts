// Argo CD prunes before it applies, and one failed prune skips every apply. So refusing to prune an account can leave
// a renamed game deleted and never made again. The prune passes, except for the reasons in this file.
import type { GameServer } from '../../agones/servers/game-servers.js';
import { readWorlds } from '../../agones/worlds.js';
import { halfway } from '../../deadline.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { applications, argoCdNamespaceOf, type Application } from '../../kubernetes/deploy-tools/argo-cd.js';
import { placeOf } from '../../kubernetes/deploy-tools/gitops.js';
import type { Context } from '../rule.js';
import { revertAdvice } from '../way-back.js';
import { describeGame } from '../world-denial.js';
import type { GamesUsingAccount } from './account-users.js';
import type { NeedDeletion } from './need.js';

/**
 * Gives the reason to refuse and the next step, for the denial and its Event. Undefined if the prune may pass.
 * A read that fails is no reason to refuse, since refusing could take the game offline.
 */
export async function whyRefusePrune(
  user: string,
  prune: NonNullable<NeedDeletion['prune']>,
  {
    application,
    matches,
    games,
  }: { application?: Application; matches: GameServer[]; games: Read<GamesUsingAccount> },
  context: Context,
): Promise<string | undefined> {
  if (application?.deleting)
    return 'Argo CD tries again by itself, and finishes deleting the Application once the matches have ended.';
  if (prune.isLast || application?.prunesLast)
    return 'The rest of the sync has landed. It shows Failed, so sync again once the matches have ended.';

  const revert = revertAdvice(user).join(' ');
  const foreign = isUnread(games)
    ? undefined
    : games.fleets.find((fleet) => fleet.application !== prune.application);
  if (foreign)
    return `${revert} Fleet ${foreign.name} uses the account, and is not part of this Application.`;

  const worlds = await attempt(readWorlds(matches, context.cluster.live, halfway(context.deadline)));
  const world = isUnread(worlds) ? undefined : worlds.find(({ claim }) => !claim.override.set);
  return world && `${revert} The saved world on ${describeGame(world)} uses the account.`;
}

/** Undefined if it cannot be read, as on a remote cluster, where Argo CD keeps its Applications elsewhere. */
export async function readApplication(
  trackedName: string,
  user: string,
  { cluster, deadline }: Context,
): Promise<Application | undefined> {
  const argoCdNamespace = argoCdNamespaceOf(user);
  const { name, namespace = argoCdNamespace } = placeOf({ kind: 'Argo CD Application', name: trackedName });
  return argoCdNamespace
    ? cluster.live.get(applications, deadline, name, namespace).catch(() => undefined)
    : undefined;
}
