// The order in which a namespace can go: owners, games, Agones itself, and then the namespace.
import { deleteObjects } from './actions/delete-objects.js';
import { unreadIn, type Dependents, type Inventory } from '../agones/install/dependents.js';
import { hasGames, type Games } from '../agones/games.js';
import { partsOf, type Installation } from '../agones/install/installation.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import { isUnread, seenIn } from '../kubernetes/client/unread.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { removeWith } from './kubectl/commands.js';
import { one } from './kubectl/target.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import { unavailable } from '../kubernetes/kinds/services.js';
import { say } from '../output/message.js';
import { someOf } from '../output/text.js';
import { gamesPlan } from './drain.js';
import { ownedGames, ownerAdvice } from './owners.js';
import type { Advice, Plan, Stage } from './plan.js';
import { handOverPlan, ownPartsPlan, uninstallPlan } from './uninstall.js';

export interface PlanOptions {
  namesWidth: number;
  /** The namespace stays, with all in it that is neither a game nor Agones. */
  keepNamespace?: boolean;
}

export function namespacePlan(namespace: ObjectInfo, inventory: Inventory, options: PlanOptions): Plan {
  const { install, games, roles } = inventory;
  const { name } = namespace;
  // Half an uninstall, followed by a deletion that nothing checks, is the very accident to prevent.
  if (unreadIn(inventory).length > 0 && (install.hostsAgones || isUnread(install.all.controllers))) {
    const retry = `Retry once it works, or run \`agones-guard plan ${name}\` as someone who may read that.`;
    return [{ ...say('No steps are safe to give without that read.', retry), needsPerson: true }];
  }
  const { keepNamespace } = options;
  return [
    ...ownerAdvice(ownedIn(keepNamespace ? undefined : namespace, inventory), games, options.namesWidth),
    // Only webhooks that go with this namespace anyway may be removed to get at a finalizer.
    ...gamesPlan(games, { crds: install.all.crds, webhooks: install.webhooks }),
    ...(roles ? uninstallPlan(name, install, roles, hasGames(games)) : []),
    ...(install.successor ? handOverPlan(name, install, install.successor) : []),
    ...(keepNamespace
      ? ownPartsPlan(name, install)
      : [deletionStage(name, install), ...unlistAdvice(name, install)]),
  ];
}

/** Nothing outside the namespace could be read, for want of rights and for no other reason. */
export const hasOnlyNamespaceRights = (dependents: Dependents): boolean =>
  isUnread(dependents.install.all.controllers) &&
  !dependents.install.hostsAgones &&
  unreadIn(dependents).every(({ problem }) => problem === 'forbidden');

/** For a reader with such rights. */
export const ownGamesPlan = (namespace: ObjectInfo, games: Games): Plan => [
  ...ownerAdvice(ownedGames(games), games, Infinity),
  ...gamesPlan(games),
  {
    text: [
      'Whether it also hosts Agones could not be read. The webhook reads with its own rights, so ask that:',
    ],
    commands: removeWith(['--dry-run=server'], one(namespaces, namespace)),
  },
];

/** All that the plan removes, and that a GitOps tool could put back. */
export const ownedIn = (namespace: ObjectInfo | undefined, { install, games }: Inventory): ObjectInfo[] => [
  ...partsOf(install),
  ...(install.isOnlyInstall ? install.all.crds : []),
  ...(namespace ? [namespace] : []),
  ...ownedGames(games),
];

function deletionStage(name: string, { all, apiServices }: Installation): Stage {
  const lasting = namesOf(unavailable(all.apiServices.filter((api) => !apiServices.includes(api))));
  const text =
    lasting.length > 0
      ? `Delete the namespace. It hangs until APIService ${someOf(lasting, 1)} is fixed (see \`agones-guard doctor\`):`
      : 'Delete the namespace:';
  return { text: [text], actions: deleteObjects(one(namespaces, { name })) };
}

/** Not before the drain: that upgrade deletes the account that running servers use. */
function unlistAdvice(namespace: string, { all, isOnlyInstall }: Installation): Advice[] {
  const other = seenIn(all.controllers).find(
    (each) => each.namespace !== namespace && (each.release ?? each.owner),
  );
  if (!other || isOnlyInstall) return [];
  const agones = other.release ? `Helm release ${other.release.name}` : "Agones's chart";
  return [
    say(`If ${agones} lists ${namespace} in gameservers.namespaces, take it off, or its next upgrade fails.`),
  ];
}
