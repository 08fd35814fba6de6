// An action is one thing that a plan does, as data. teardown/ carries it out.
import { fleets } from '../../agones/fleets.js';
import { FLEET_LABEL } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import type { Crd } from '../../agones/install/parts.js';
import type { Call, Resource, Verb } from '../../kubernetes/client/call.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import type { HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { remove } from '../kubectl/commands.js';
import { describeTarget, isEmpty, type Target } from '../kubectl/target.js';
import type { Command } from '../../output/command.js';

type Operation =
  | { type: 'pause-autoscalers' | 'delete-autoscalers' | 'drain-games' | 'remove-games' | 'abandon-games' }
  | { type: 'delete-objects'; targets: Target[] }
  | { type: 'hand-over-crds'; crds: Crd[]; to?: HelmRelease }
  | { type: 'uninstall-release'; release: HelmRelease };

export type Action = Operation & {
  /** The commands with which a person can do the same. */
  commands?: Command[];
  /** The lines that `teardown` shows before it asks. They cover everything that the action does. */
  description: string[];
  rights: Call[];
  /** The action would end any match that is running, so `teardown` first checks that no game is left. */
  needsNoGames?: true;
};

/** Gives no action if there is nothing to delete. */
export function deleteObjects(...all: Target[]): Action[] {
  const targets = all.filter((target) => !isEmpty(target));
  if (targets.length === 0) return [];
  const description = targets.map((target) => `Delete ${describeTarget(target)}`);
  const rights = targets.flatMap(rightsToDelete);
  return [
    {
      type: 'delete-objects',
      targets,
      commands: remove(...targets),
      description,
      rights,
      needsNoGames: true,
    },
  ];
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

/** Selects every object of a kind that belongs to these games. */
export function allOf({ resource }: { resource: Resource }, games: Games): Target {
  const { namespace, fleet } = games;
  const count = Math.max(games.servers.total, 2 * games.fleets.total, games.autoscalers.total);
  if (!fleet) return { resource, namespace, count };
  const which =
    resource === fleets.resource ? { names: [fleet] } : { labelSelector: `${FLEET_LABEL}=${fleet}` };
  return { resource, namespace, count, ...which };
}
