// Finds the games that use an account, and so would start more matches on it.
import { autoscalers, namesFleet, type Autoscaler } from '../../agones/autoscalers.js';
import { drainsOnDelete } from '../../agones/drain-on-delete.js';
import { fleets, gameServerSets, type Fleet } from '../../agones/fleets.js';
import { noController } from '../../agones/install/controller.js';
import { controllers } from '../../agones/install/parts.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { halfway } from '../../deadline.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import type { Context } from '../rule.js';
import { affects, type NeedDeletion } from './need.js';

export interface GamesUsingAccount {
  /** The Fleets whose template names the account now. A match of another Fleet has an earlier template. */
  fleets: Fleet[];
  /** The matches' GameServerSets that have no Fleet, and that nothing else scales down. */
  loneSets: string[];
  autoscalers: Autoscaler[];
  drainsOnDelete: boolean;
  noController: boolean;
}

const DEFAULT_SDK = 'agones-sdk';

/** Agones's chart gives the SDK's account and its role one name, and tells the controller. */
const sdkNames = (installs: Deployment[]): string[] =>
  installs.length > 0 ? installs.map(({ env }) => env.SDK_SERVICE_ACCOUNT ?? DEFAULT_SDK) : [DEFAULT_SDK];

/** Whether a binding gives the SDK's role. With no controller, a role that is named like one of its accounts counts. */
export function concernsSdk({ role = '', names }: NeedDeletion, installs: Deployment[]): boolean {
  const renamed = installs.length > 0 || names === 'all' ? sdkNames(installs) : names;
  return [DEFAULT_SDK, ...renamed].includes(role);
}

/** The Fleets are read live, since the command that deletes an account has often just deleted them. */
export async function readGamesUsing(
  deletion: NeedDeletion,
  matches: GameServer[],
  { cluster: { cached, live }, deadline }: Context,
): Promise<GamesUsingAccount> {
  const { namespace } = deletion.object;
  const [installs, allFleets, sets, scalers] = await Promise.all([
    cached.all(controllers, deadline),
    live.all(fleets, halfway(deadline), namespace),
    cached.all(gameServerSets, deadline),
    cached.all(autoscalers, deadline),
  ]);
  const using = allFleets.filter(
    ({ deleting, podAccount }) =>
      !deleting &&
      (podAccount ? [podAccount] : sdkNames(installs)).some((account) => affects(deletion, account)),
  );
  const setsWithMatches = new Set(matches.map(({ set }) => set));
  const loneSets = sets.filter(
    (set) =>
      set.namespace === namespace &&
      setsWithMatches.has(set.name) &&
      !set.fleet &&
      !set.released &&
      !set.deleting,
  );
  return {
    fleets: using,
    loneSets: namesOf(loneSets),
    autoscalers: scalers.filter(
      (each) =>
        each.namespace === namespace && !each.deleting && using.some(({ name }) => namesFleet(each, name)),
    ),
    drainsOnDelete: await drainsOnDelete(using, live, halfway(deadline), sets),
    noController: noController(installs),
  };
}
