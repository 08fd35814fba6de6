// The exemptions that take a read: the user is Agones's controller, or the namespace has the override.
import { isCachedController, isController } from '../agones/install/controller.js';
import { CONTROLLER_DEPLOYMENT, controllers, HOOK_ACCOUNT } from '../agones/install/parts.js';
import type { Override } from '../kubernetes/client/metadata.js';
import type { Deadline } from '../deadline.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import { attempt, isUnread, type Read } from '../kubernetes/client/unread.js';
import { namespaces, type Namespace } from '../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../names.js';
import { deletionOverridden, overrideMistake } from './override.js';
import type { Context } from './rule.js';
import { allow, unchecked, type Verdict } from './verdict.js';

export interface LiveExemptions {
  byController: Read<boolean>;
  namespace?: Read<Namespace>;
}

export const BY_CONTROLLER = allow('by-controller', "the writer is Agones's controller");

export async function readExemptions(
  user: string,
  namespace: string,
  { cluster, deadline }: Context,
): Promise<LiveExemptions> {
  if (isCachedController(user, cluster)) return { byController: true };
  const [byController, ...found] = await Promise.all([
    attempt(isController(user, cluster, deadline)),
    attempt(cluster.live.get(namespaces, deadline, namespace)),
    attempt(namespaceOfAgonesHook(user, cluster.live, deadline)),
  ]);
  return { byController, namespace: found.find((each) => isUnread(each) || each?.override.set) ?? found[0] };
}

/** The override on Agones's namespace allows an uninstall, whose hook deletes the games of other namespaces. */
async function namespaceOfAgonesHook(
  user: string,
  live: LiveReader,
  deadline: Deadline,
): Promise<Namespace | undefined> {
  const [, , hookNamespace = '', account] = user.split(':');
  const isHook =
    account === HOOK_ACCOUNT && (await live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, hookNamespace));
  return isHook ? live.get(namespaces, deadline, hookNamespace) : undefined;
}

/** Ignores reads that failed. `effect` completes "allowed by the override, which ...", as "ends 1 match" does. */
export function exemptionIn(
  { byController, namespace }: LiveExemptions,
  effect: string,
): Verdict | undefined {
  if (byController === true) return BY_CONTROLLER;
  return !isUnread(namespace) && namespace?.override.set
    ? deletionOverridden('namespace', effect)
    : undefined;
}

/** For a request that is known to harm a match. Undefined if both reads succeeded, and neither exempts it. */
export function exemptionOrUnchecked(exemptions: LiveExemptions, effect: string): Verdict | undefined {
  const unread = [exemptions.namespace, exemptions.byController].find(isUnread);
  return exemptionIn(exemptions, effect) ?? (unread && unchecked('the request', unread, true));
}

/** The first mistaken attempt at an override, on the objects or else on their namespace. */
export const overrideMistakeIn = ({ namespace }: LiveExemptions, ...own: Override[]): string[] =>
  [...own, ...(namespace && !isUnread(namespace) ? [namespace.override] : [])]
    .flatMap((override) => overrideMistake(ALLOW_DELETION, override))
    .slice(0, 1);
