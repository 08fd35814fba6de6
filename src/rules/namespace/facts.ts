// Gathers what the rule needs: first from the caches, and live wherever a denial would rest on them.
import { autoscalerRefs } from '../../agones/autoscalers.js';
import { allocationPolicies, type Caller } from '../../agones/callers.js';
import { readDependents, readEvidence, type Dependents, type Evidence } from '../../agones/dependents.js';
import { gameServers } from '../../agones/game-servers.js';
import {
  apiServiceCalls,
  INSTALLATION_KINDS,
  noInstallation,
  webhookCalls,
} from '../../agones/installation.js';
import { webhookKinds } from '../../agones/parts.js';
import type { Kind } from '../../cluster/kind.js';
import { overrideIn } from '../../cluster/metadata.js';
import type { Cluster, LiveReader, Reader } from '../../cluster/reader.js';
import { halfway, type Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import { PERMANENT_NAMESPACES, type Namespace } from '../../kubernetes/namespaces.js';
import { apiServices } from '../../kubernetes/services.js';
import { ALLOW_DELETION } from '../../names.js';
import { blockersIn } from './blockers.js';
import { isWhenIdle, proveIdle } from './when-idle.js';

/** An object elsewhere that calls a Service in the namespace. */
export interface BrokenCaller extends Caller {
  kind: 'FleetAutoscaler' | 'GameServerAllocationPolicy';
}

export interface NamespaceFacts extends Evidence {
  callers: BrokenCaller[];
  /** For the steps. Read only if something blocks. */
  dependents?: Dependents;
  /** Set where the namespace has the override `when-idle`: true, or why that does not apply. */
  idle?: true | string;
}

/** Undefined where the verdict needs nothing from the cluster. */
export async function gather(
  namespace: Namespace,
  cluster: Cluster,
  deadline: Deadline,
): Promise<NamespaceFacts | undefined> {
  if (namespace.deleting || PERMANENT_NAMESPACES.includes(namespace.name)) return undefined;
  const hasOverride = overrideIn(namespace, ALLOW_DELETION).set;
  const [evidence, callers] = await Promise.all([
    confirmedEvidence(namespace.name, hasOverride, cluster, deadline),
    callersOf(namespace.name, cluster.cached, halfway(deadline)),
  ]);
  if (hasOverride || blockersIn(evidence).length === 0) return { ...evidence, callers };

  const idle = isWhenIdle(namespace)
    ? await proveIdle(namespace.name, evidence, cluster, deadline)
    : undefined;
  if (idle === true) return { ...evidence, callers, idle };
  // The verdict comes first: what is not read in half of the time that is left only makes the steps less exact.
  const dependents = await readDependents(namespace.name, evidence, cluster.cached, halfway(deadline));
  return { ...evidence, callers, idle, dependents };
}

async function confirmedEvidence(
  namespace: string,
  hasOverride: boolean,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<Evidence> {
  if (!INSTALLATION_KINDS.every((kind) => cached.cache(kind)))
    return readEvidence(namespace, live, live, deadline);
  const found = await readEvidence(namespace, cached, live, deadline);
  if (hasOverride || blockersIn(found).length === 0) return found;
  try {
    return (await stillBlocked(namespace, found, live, deadline))
      ? found
      : await readEvidence(namespace, live, live, deadline);
  } catch (error) {
    // More reads would only add to the load that made this one fail.
    return { install: noInstallation(), failures: [messageOf(error)] };
  }
}

/** One small read of a blocker that stands by itself. Anything subtler takes reading it all live. */
async function stillBlocked(
  namespace: string,
  { install, servers }: Evidence,
  live: LiveReader,
  deadline: Deadline,
): Promise<boolean> {
  const server = servers?.items.find((item) => item.namespace === namespace && !item.deleting);
  // Its own servers were read live.
  if (server && !install.isOnlyInstall) return true;
  const [webhook] = install.webhooks;
  if (webhook) {
    const now = await live.get(webhookKinds[webhook.type], deadline, webhook.name);
    return now !== undefined && webhookCalls(now, namespace);
  }
  const [api] = install.apiServices;
  if (api) {
    const now = await live.get(apiServices, deadline, api.name);
    return now !== undefined && apiServiceCalls(now, namespace);
  }
  return (
    server !== undefined &&
    (await live.get(gameServers, deadline, server.name, namespace))?.deleting === false
  );
}

/** They only draw a warning, so a failed read finds none. */
async function callersOf(namespace: string, reader: Reader, deadline: Deadline): Promise<BrokenCaller[]> {
  const among = async (kind: BrokenCaller['kind'], type: Kind<Caller>): Promise<BrokenCaller[]> =>
    (await reader.all(type, deadline).catch(() => [])).flatMap((caller) => {
      const calls = caller.calls.filter((service) => service.namespace === namespace);
      return calls.length > 0 && caller.namespace !== namespace ? [{ ...caller, kind, calls }] : [];
    });
  const found = [
    among('FleetAutoscaler', autoscalerRefs),
    among('GameServerAllocationPolicy', allocationPolicies),
  ];
  return (await Promise.all(found)).flat();
}
