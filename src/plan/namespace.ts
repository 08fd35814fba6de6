// The order in which a namespace can go: owners, games, Agones itself, and then the namespace.
import { hasGames, type Games } from '../agones/games.js';
import type { Access, Installation } from '../agones/installation.js';
import { namespaces, unavailable, type Namespace } from '../cluster/kinds.js';
import { namesOf } from '../cluster/metadata.js';
import { clip, fitted, someOf } from '../output/text.js';
import { one, remove, say, type Step } from './action.js';
import { gameSteps } from './games.js';
import { handOverSteps, partsOf, uninstallSteps } from './uninstall.js';

/** What depends on a namespace. */
export interface Dependents {
  install: Installation;
  games: Games;
  /** Read only where the install goes too. */
  access?: Access;
  /** Why the install or the GameServers could not be read in full. */
  failures: string[];
}

/** `namesWidth` is the room on a line for a list of names. */
export function namespaceSteps(namespace: Namespace, dependents: Dependents, namesWidth: number): Step[] {
  const { install, games, access, failures } = dependents;
  const { name } = namespace;
  const onlyOwnRights = failures.every((failure) => failure.startsWith('missing permission'));
  if (!install.all.controllers && !install.hostsAgones && onlyOwnRights)
    return [...gameSteps(games, install), askTheGuard(namespace)];
  // Half an uninstall, followed by a deletion that nothing checks, is the very accident to prevent.
  if (failures.length > 0 && (install.hostsAgones || !install.all.controllers)) {
    return [
      say(
        'No steps are safe to give without that read.',
        `Retry once it works, or run \`agones-guard plan ${name}\` as someone who may read that.`,
      ),
    ];
  }
  return [
    ...ownerSteps(namespace, dependents, namesWidth),
    ...gameSteps(games, install),
    ...(access ? uninstallSteps(name, install, access, hasGames(games)) : []),
    ...(install.successor ? handOverSteps(name, install, install.successor) : []),
    deletionStep(namespace, install),
    ...unlistSteps(name, install),
  ];
}

const askTheGuard = (namespace: Namespace): Step => ({
  text: [
    'Whether it also hosts Agones could not be read. The webhook reads with its own rights, so ask that:',
  ],
  actions: [{ type: 'delete', targets: [one(namespaces, namespace)], dryRun: true }],
});

function ownerSteps(namespace: Namespace, { install, games }: Dependents, width: number): Step[] {
  const crds = install.isOnlyInstall ? install.all.crds : [];
  const found = new Set<string>();
  for (const objects of [
    partsOf(install),
    crds,
    [namespace],
    games.fleets?.items ?? [],
    games.autoscalers?.items ?? [],
  ]) {
    for (const { owner } of objects) if (owner) found.add(`${owner.kind} ${clip(owner.name, 127)}`);
  }
  if (found.size === 0) return [];
  return [
    say(
      `Suspend ${fitted([...found], width)} first, or ${found.size > 1 ? 'they put' : 'it puts'} everything back.`,
    ),
  ];
}

function deletionStep(namespace: Namespace, { all, apiServices }: Installation): Step {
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
