// The order of removing a namespace: stop its GitOps owners, remove its games, then Agones, and then the namespace.
import { deleteObjects } from './actions/action.js';
import type { Inventory } from '../agones/install/dependents.js';
import { hasGames } from '../agones/games.js';
import { partsOf, type Installation } from '../agones/install/installation.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import { isUnread, type Unread } from '../kubernetes/client/unread.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { removeWith } from './kubectl/commands.js';
import { one } from './kubectl/target.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import { unavailable } from '../kubernetes/kinds/services.js';
import { say } from '../output/message.js';
import { clip, someOf } from '../output/text.js';
import { gamesPlan } from './drain.js';
import { ownedGames, ownerAdvice, type Owned } from './owners.js';
import { stageOf, type Plan } from './plan.js';
import { handOverPlan, agonesObjectsPlan, uninstallPlan } from './uninstall.js';

export interface PlanOptions {
  /** The plan is for `plan` or `teardown`, which read with the user's rights and have room for every step. */
  byUser?: boolean;
  /** The namespace stays, with all in it that is neither a game nor Agones. */
  keepNamespace?: boolean;
  /** Helm is running Agones's pre-delete hook. */
  hasHook?: boolean;
}

const manualPlan = (...text: string[]): Plan => [{ ...say(...text), needsPerson: true }];

/** Gives no steps, since steps that miss a part of Agones could end matches or leave the cluster broken. */
export const unreadPlan = (namespace: string, { message }: Unread): Plan =>
  manualPlan(
    `No steps are safe to give, since a read failed: ${clip(message, 160)}.`,
    `Try again, or run \`agones-guard plan ${namespace}\` as someone who may read that.`,
  );

export function namespacePlan(namespace: ObjectInfo, inventory: Inventory, options: PlanOptions): Plan {
  const { install, games, roles } = inventory;
  const { byUser, keepNamespace, hasHook } = options;
  const { name } = namespace;
  const [failure] = install.unread;
  const onlyGames = byUser && hasOnlyNamespaceRights(install);
  if (failure && !onlyGames && (install.hostsAgones || isUnread(install.all.controllers)))
    return unreadPlan(name, failure);
  if (install.dormant)
    return manualPlan(
      `Agones is also installed in ${install.dormant.namespace}, whose controller is not available, so it is not known which games and CRDs must stay.`,
      'Restore that controller, and try again. If that install is of no more use, remove it first.',
    );
  const drained = hasGames(games) && !games.noController;
  const kept = keepNamespace || onlyGames;
  return [
    ...ownerAdvice(ownedIn(kept ? undefined : namespace, inventory), byUser ? Infinity : undefined),
    // To clear finalizers, the plan may delete only the webhooks that go with this namespace anyway.
    ...gamesPlan(games, inventory.drainsOnDelete, install.all.crds, install.webhooks),
    ...(roles ? uninstallPlan(name, install, roles, { drained, hasHook }) : []),
    ...(install.successor ? handOverPlan(name, install, install.successor) : []),
    ...(onlyGames ? dryRunPlan(namespace) : []),
    ...(kept ? agonesObjectsPlan(name, install) : deletionPlan(name, install, drained && !roles)),
  ];
}

/** Nothing outside the namespace could be read, for want of rights and for no other reason. */
export const hasOnlyNamespaceRights = ({ all, hostsAgones, unread }: Installation): boolean =>
  isUnread(all.controllers) &&
  !hostsAgones &&
  unread.length > 0 &&
  unread.every(({ problem }) => problem === 'forbidden');

const dryRunPlan = (namespace: ObjectInfo): Plan => [
  {
    text: [
      'You lack the rights to see whether Agones is installed in this namespace. Have the guard check, with a dry run.',
    ],
    commands: removeWith(['--dry-run=server'], one(namespaces, namespace)),
  },
];

/** The objects that the plan removes, and that a GitOps tool could put back. */
export const ownedIn = (namespace: ObjectInfo | undefined, { install, games }: Inventory): Owned[] => [
  ...partsOf(install),
  ...(install.isOnlyInstall ? install.all.crds : []),
  ...(namespace ? [namespace] : []),
  ...ownedGames(games),
];

function deletionPlan(name: string, install: Installation, followsWait: boolean): Plan {
  const unavailableApis = namesOf(
    unavailable(install.all.apiServices.filter((api) => !install.apiServices.includes(api))),
  );
  const hang = `It hangs until APIService ${someOf(unavailableApis, 1)} is fixed (see \`agones-guard doctor\`).`;
  const text = [
    followsWait ? 'Only once the wait has succeeded, delete the namespace.' : 'Delete the namespace.',
    ...(unavailableApis.length > 0 ? [hang] : []),
  ];
  const agones = releaseThatMayList(name, install);
  // This comes last, since taking the namespace off that list deletes the account that its servers run as.
  if (agones) text.push(`Then take it off gameservers.namespaces in ${agones}, if it is there.`);
  const note =
    agones && `If ${agones} lists ${name} in gameservers.namespaces, take it off, or its next upgrade fails.`;
  return stageOf([text.join(' ')], deleteObjects(one(namespaces, { name })), { note });
}

/** The other install of Agones, whose `gameservers.namespaces` may list this namespace. */
function releaseThatMayList(namespace: string, { all, isOnlyInstall }: Installation): string | undefined {
  if (isOnlyInstall || isUnread(all.controllers)) return undefined;
  const other = all.controllers.find((each) => each.namespace !== namespace && (each.release ?? each.owner));
  return other && (other.release ? `Helm release ${other.release.name}` : "Agones's chart");
}
