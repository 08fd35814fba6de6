// Gathers what Rule 1 needs: first from the caches, and live wherever a denial would rest on them.
import {
  allocationPolicies,
  autoscalerRefs,
  fleets,
  gameServers,
  gameServerSets,
} from '../cluster/game-kinds.js';
import type { AutoscalerRef, Caller, Fleet } from '../cluster/game-kinds.js';
import * as kinds from '../cluster/install-kinds.js';
import type { Kind, Page } from '../cluster/kind.js';
import type { Identity } from '../cluster/metadata.js';
import type { Cluster, LiveView, View } from '../cluster/view.js';
import { halfway, type Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { apiServiceCalls, installationIn, webhookCalls, type Controller } from './installation.js';
import { checkDeletion, exemption } from './namespace-deletion.js';
import type { BrokenCaller, NamespaceAllowed, NamespaceDenied, Survey } from './namespace-deletion.js';

/** What the steps must remove besides the blockers. A page is undefined if it could not be read. */
export interface Inventory {
  autoscalers?: Page<AutoscalerRef>;
  fleets?: Page<Fleet>;
  hasGameServerSets: boolean;
  clusterRoles: Identity[];
  bindings: kinds.Binding[];
  priorityClasses: Identity[];
  failures: string[];
}

export type NamespaceDenial = NamespaceDenied & { inventory: Inventory };
export type NamespaceVerdict = (NamespaceAllowed | NamespaceDenial) & { callers: BrokenCaller[] };

const DECIDING: Kind<unknown>[] = [
  ...Object.values(kinds.webhookKinds),
  kinds.apiServices,
  kinds.crdHeads,
  kinds.controllers,
];

/** Every kind that is worth mirroring for this rule. GameServers are too many, and change too often. */
export const NAMESPACE_RULE_KINDS: Kind<unknown>[] = [
  ...DECIDING,
  autoscalerRefs,
  allocationPolicies,
  fleets,
  kinds.clusterRoles,
  kinds.clusterRoleBindings,
  kinds.priorityClasses,
];

export async function judgeDeletion(
  namespace: kinds.Namespace,
  cluster: Cluster,
  deadline: Deadline,
): Promise<NamespaceVerdict> {
  const exempt = exemption(namespace);
  if (exempt) return { ...exempt, callers: [] };
  const [verdict, callers] = await Promise.all([
    decide(namespace, cluster, deadline),
    callersOf(namespace.name, cluster.cached, halfway(deadline)),
  ]);
  if (verdict.outcome !== 'deny') return { ...verdict, callers };
  return {
    ...verdict,
    callers,
    inventory: await takeInventory(namespace.name, verdict.survey, cluster.cached, deadline),
  };
}

/** They only draw a warning, so a failed read finds none. */
async function callersOf(namespace: string, view: View, deadline: Deadline): Promise<BrokenCaller[]> {
  const among = async (kind: BrokenCaller['kind'], type: Kind<Caller>): Promise<BrokenCaller[]> =>
    (await view.all(type, deadline).catch(() => [])).flatMap((caller) => {
      const calls = caller.calls.filter((service) => service.namespace === namespace);
      return calls.length > 0 && caller.namespace !== namespace ? [{ ...caller, kind, calls }] : [];
    });
  const found = [
    among('FleetAutoscaler', autoscalerRefs),
    among('GameServerAllocationPolicy', allocationPolicies),
  ];
  return (await Promise.all(found)).flat();
}

async function decide(
  namespace: kinds.Namespace,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<NamespaceAllowed | NamespaceDenied> {
  if (DECIDING.every((kind) => cached.mirror(kind))) {
    const verdict = checkDeletion(namespace, await survey(namespace.name, cached, live, halfway(deadline)));
    if (verdict.outcome === 'allow' || verdict.outcome === 'override') return verdict;
    if (verdict.outcome === 'deny') {
      const confirmed = await stillBlocked(namespace.name, verdict.survey, live, halfway(deadline)).catch(
        () => false,
      );
      if (confirmed) return verdict;
    }
  }
  return checkDeletion(namespace, await survey(namespace.name, live, live, deadline));
}

/** One small read of a blocker that stands by itself. Anything subtler takes a whole live survey. */
async function stillBlocked(
  namespace: string,
  found: Survey,
  live: LiveView,
  deadline: Deadline,
): Promise<boolean> {
  const [webhook] = found.installation.webhooks;
  if (webhook) {
    const now = await live.get(kinds.webhookKinds[webhook.type], deadline, webhook.name);
    return now !== undefined && webhookCalls(now, namespace);
  }
  const [api] = found.installation.apiServices;
  if (api) {
    const now = await live.get(kinds.apiServices, deadline, api.name);
    return now !== undefined && apiServiceCalls(now, namespace);
  }
  const server = found.gameServers?.items.find((item) => item.namespace === namespace && !item.deleting);
  return (
    server !== undefined &&
    (await live.get(gameServers, deadline, server.name, namespace))?.deleting === false
  );
}

async function survey(namespace: string, view: View, live: LiveView, deadline: Deadline): Promise<Survey> {
  const failures: string[] = [];
  const attempt = noting(failures);
  const early = halfway(deadline);
  const [validating = [], mutating = [], apiServices = [], crds = [], controllers] = await Promise.all([
    attempt(view.all(kinds.webhookKinds.validating, early)),
    attempt(view.all(kinds.webhookKinds.mutating, early)),
    attempt(view.all(kinds.apiServices, early)),
    attempt(view.agonesCrds(early)),
    attempt(readControllers(view, live, early, namespace)),
  ]);
  const facts = { webhooks: [...validating, ...mutating], apiServices, crds, controllers };
  const installation = installationIn(namespace, facts);
  const scope = installation.isLast ? undefined : namespace;
  return {
    facts,
    installation,
    gameServers: await attempt(view.page(gameServers, deadline, scope)),
    failures,
  };
}

/** `active` names a namespace that is known not to be Terminating, which saves a read. */
export async function readControllers(
  view: View,
  live: LiveView,
  deadline: Deadline,
  active?: string,
): Promise<Controller[]> {
  const isActive = async (name: string): Promise<boolean> =>
    name === active || (await live.get(kinds.namespaces, deadline, name))?.deleting === false;
  const found = await view.all(kinds.controllers, deadline);
  return Promise.all(
    found
      .sort((a, b) => a.namespace.localeCompare(b.namespace))
      .map(async (controller) => ({
        ...controller,
        running: controller.available && (await isActive(controller.namespace)),
      })),
  );
}

async function takeInventory(
  namespace: string,
  { installation }: Survey,
  view: View,
  deadline: Deadline,
): Promise<Inventory> {
  const failures: string[] = [];
  const attempt = noting(failures);
  const scope = installation.isLast ? undefined : namespace;
  const ifLast = async <T>(kind: Kind<T>): Promise<T[]> =>
    installation.isLast ? ((await attempt(view.all(kind, deadline))) ?? []) : [];

  const [autoscalers, fleetPage, clusterRoles, bindings, priorityClasses] = await Promise.all([
    attempt(view.page(autoscalerRefs, deadline, scope)),
    attempt(view.page(fleets, deadline, scope)),
    ifLast(kinds.clusterRoles),
    ifLast(kinds.clusterRoleBindings),
    ifLast(kinds.priorityClasses),
  ]);
  // A Fleet has a GameServerSet, or soon will.
  const hasGameServerSets =
    fleetPage?.total !== 0 || (await attempt(view.page(gameServerSets, deadline, scope)))?.total !== 0;
  return {
    autoscalers,
    fleets: fleetPage,
    hasGameServerSets,
    clusterRoles,
    bindings,
    priorityClasses,
    failures,
  };
}

/** Turns a failed read into undefined, and notes why. */
function noting(failures: string[]): <T>(read: Promise<T>) => Promise<T | undefined> {
  return (read) =>
    read.catch((error: unknown) => {
      failures.push(messageOf(error));
      return undefined;
    });
}
