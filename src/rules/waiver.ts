// What lets a deletion pass although it would end a match: its namespace's override, or who asks.
import { isCachedController, isController } from '../agones/install/controller.js';
import { HOOK_ACCOUNT } from '../agones/install/parts.js';
import type { Override } from '../kubernetes/client/metadata.js';
import { attempt, isUnread, type Read } from '../kubernetes/client/unread.js';
import { namespaces, type Namespace } from '../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../names.js';
import { deletionOverridden, overrideMistake } from './override.js';
import type { Context } from './rule.js';
import { allow, unchecked, type Verdict } from './verdict.js';

export interface Waiver {
  byController: Read<boolean>;
  namespace?: Read<Namespace>;
}

export const BY_CONTROLLER = allow('by-controller', "the writer is Agones's controller");

export async function readWaiver(
  user: string,
  namespace: string,
  { cluster, deadline }: Context,
): Promise<Waiver> {
  if (isCachedController(user, cluster)) return { byController: true };
  // The override on Agones's namespace allows an uninstall, whose hook deletes the games of other namespaces.
  const [, , home = '', account] = user.split(':');
  const names = account === HOOK_ACCOUNT ? [namespace, home] : [namespace];
  const [byController, ...found] = await Promise.all([
    attempt(isController(user, cluster, deadline)),
    ...names.map((name) => attempt(cluster.live.get(namespaces, deadline, name))),
  ]);
  return { byController, namespace: found.find((each) => isUnread(each) || each?.override.set) ?? found[0] };
}

/** From the reads that succeeded. */
export function excused({ byController, namespace }: Waiver, loss: string): Verdict | undefined {
  if (byController === true) return BY_CONTROLLER;
  return !isUnread(namespace) && namespace?.override.set ? deletionOverridden('namespace', loss) : undefined;
}

/** For a deletion that is known to end `loss`. Undefined where it is to be denied. */
export function waived(waiver: Waiver, loss: string): Verdict | undefined {
  const unread = [waiver.namespace, waiver.byController].find(isUnread);
  return excused(waiver, loss) ?? (unread && unchecked('the deletion', unread, true));
}

/** The first mistaken attempt at an override, on the objects or else on their namespace. */
export const mistakeIn = ({ namespace }: Waiver, ...own: Override[]): string[] =>
  [...own, ...(namespace && !isUnread(namespace) ? [namespace.override] : [])]
    .flatMap((override) => overrideMistake(ALLOW_DELETION, override))
    .slice(0, 1);
