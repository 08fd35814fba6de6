// The order in which a namespace can go: owners, games, Agones itself, and then the namespace.
import type { Dependents, Evidence } from '../agones/dependents.js';
import { hasGames, type Games } from '../agones/games.js';
import type { Installation } from '../agones/installation.js';
import { namesOf } from '../cluster/metadata.js';
import type { ObjectInfo } from '../deployers/ownership.js';
import { namespaces, PERMANENT_NAMESPACES, type Namespace } from '../kubernetes/namespaces.js';
import { unavailable } from '../kubernetes/services.js';
import type { Command } from '../output/command.js';
import { someOf } from '../output/text.js';
import { one, remove, say, type Step } from './action.js';
import { gameSteps } from './games.js';
import { ownedGames, ownersOf, suspendSteps, type Owned } from './owners.js';
import { handOverSteps, partsOf, uninstallSteps } from './uninstall.js';

/** Whom the steps are for. */
export interface Audience {
  /** The room on a line for a list of names. */
  namesWidth: number;
  /** The cluster was read with the reader's own rights, which may end at the namespace. */
  ownRights: boolean;
}

export const WEBHOOK: Audience = { namesWidth: 76, ownRights: false };
export const TERMINAL: Audience = { namesWidth: Infinity, ownRights: true };

export function namespaceSteps(
  namespace: Namespace,
  dependents: Dependents,
  { namesWidth, ownRights }: Audience,
): Step[] {
  const { install, games } = dependents;
  if (ownRights && isConfined(dependents)) return [...gameSteps(games), askTheGuard(namespace)];
  const steps = emptyingSteps(namespace, dependents, namesWidth);
  return isUnsafe(dependents)
    ? steps
    : [...steps, deletionStep(namespace, install), ...unlistSteps(namespace.name, install)];
}

export const isConfined = ({ install, failures }: Evidence): boolean =>
  !install.all.controllers &&
  !install.hostsAgones &&
  failures.every((failure) => failure.startsWith('missing permission'));

/** Half an uninstall, followed by a deletion that nothing checks, is the very accident to prevent. */
const isUnsafe = ({ install, failures }: Dependents): boolean =>
  failures.length > 0 && (install.hostsAgones || !install.all.controllers);

/** All but the namespace's own deletion. */
export function emptyingSteps(namespace: ObjectInfo, dependents: Dependents, namesWidth: number): Step[] {
  const { install, games, access } = dependents;
  const { name } = namespace;
  if (isUnsafe(dependents)) {
    return [
      say(
        'No steps are safe to give without that read.',
        `Retry once it works, or run \`agones-guard plan ${name}\` as someone who may read that.`,
      ),
    ];
  }
  return [
    ...suspendSteps(ownersOf(ownedIn(namespace, dependents)), namesWidth),
    // Only those that go with this namespace anyway may be removed to get at a finalizer.
    ...gameSteps(games, { crds: install.all.crds, webhooks: install.webhooks }),
    ...(access ? uninstallSteps(name, install, access, hasGames(games)) : []),
    ...(install.successor ? handOverSteps(name, install, install.successor) : []),
  ];
}

const askTheGuard = (namespace: Namespace): Step => ({
  text: [
    'Whether it also hosts Agones could not be read. The webhook reads with its own rights, so ask that:',
  ],
  actions: [{ type: 'delete', targets: [one(namespaces, namespace)], dryRun: true }],
});

/** All that the steps remove, and that a GitOps tool could put back. */
export const ownedIn = (namespace: ObjectInfo, { install, games }: Dependents): Owned[] => [
  ...partsOf(install),
  ...(install.isOnlyInstall ? install.all.crds : []),
  namespace,
  ...ownedGames(games),
];

export function deletionStep(namespace: Namespace, { all, apiServices }: Installation): Step {
  const lasting = namesOf(unavailable(all.apiServices.filter((api) => !apiServices.includes(api))));
  const text =
    lasting.length > 0
      ? `Delete the namespace. It hangs until APIService ${someOf(lasting, 1)} is fixed (see \`agones-guard doctor\`):`
      : 'Delete the namespace:';
  return { text: [text], actions: remove(one(namespaces, namespace)) };
}

/** Not before the drain: that upgrade deletes the account that running servers use. */
function unlistSteps(namespace: string, { all, isOnlyInstall }: Installation): Step[] {
  const other = all.controllers?.find((each) => each.namespace !== namespace && (each.release ?? each.owner));
  if (!other || isOnlyInstall) return [];
  const agones = other.release ? `Helm release ${other.release.name}` : "Agones's chart";
  return [
    say(`If ${agones} lists ${namespace} in gameservers.namespaces, take it off, or its next upgrade fails.`),
  ];
}

/** Undefined where `teardown` would refuse. */
export function teardownOf(
  namespace: string,
  games: Pick<Games, 'fleet' | 'noController'>,
): Command | undefined {
  if (games.noController || (!games.fleet && PERMANENT_NAMESPACES.includes(namespace))) return undefined;
  return [['agones-guard', 'teardown', namespace, ...(games.fleet ? ['--fleet', games.fleet] : [])]];
}
