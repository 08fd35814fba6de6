// An action is one purpose of a plan. All that is said or done for that purpose stands in its file.
import { fleets } from '../../agones/fleets.js';
import { FLEET_LABEL } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import type { Call, Resource, Verb } from '../../kubernetes/client/call.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import type { Target } from '../kubectl/target.js';
import type { Command } from '../../output/command.js';
import type { Run } from './run.js';

export interface Action {
  /** What a person pastes, where that is the same. */
  commands?: Command[];
  /** What `teardown` shows before it asks. It does nothing that these lines do not cover. */
  description: string[];
  rights: Call[];
  /** It would end a match, so `teardown` first makes sure that no game is left. */
  needsNoGames?: true;
  /** Throws, before anything has changed, if it could not be carried out. */
  check?(): Promise<void>;
  /** It writes its undo into the run's journal, ahead of each change. */
  carryOut(run: Run): Promise<void>;
}

export function rightsTo({ resource, namespace, names }: Target, ...verbs: Verb[]): Call[] {
  // A Role in a namespace can grant rights on that Namespace itself.
  const scopeOf = (name?: string): string | undefined =>
    resource === RESOURCES.namespaces ? name : namespace;
  return verbs.flatMap((verb) =>
    (names && verb !== 'list' ? names : [undefined]).map((name) => ({
      verb,
      resource,
      name,
      namespace: scopeOf(name),
    })),
  );
}

export const rightsToDelete = (target: Target): Call[] =>
  rightsTo(target, target.names ? 'get' : 'list', 'delete');

/** All of a kind that belong to these games. */
export function allOf({ resource }: { resource: Resource }, games: Games): Target {
  const { namespace, fleet } = games;
  const count = Math.max(games.servers.total, 2 * games.fleets.total, games.autoscalers.total);
  if (!fleet) return { resource, namespace, count };
  const which =
    resource === fleets.resource ? { names: [fleet] } : { labelSelector: `${FLEET_LABEL}=${fleet}` };
  return { resource, namespace, count, ...which };
}
