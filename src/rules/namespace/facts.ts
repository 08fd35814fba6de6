// Gathers what the rule needs: first from the caches, and live wherever a denial would rest on them.
import { autoscalers } from '../../agones/autoscalers.js';
import { allocationPolicies, type Caller } from '../../agones/callers.js';
import {
  readDependents,
  readInventory,
  wholeReader,
  type Dependents,
  type Inventory,
} from '../../agones/install/dependents.js';
import { mayHideServers, withExactMatches } from '../../agones/games.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import {
  apiServiceCalls,
  INSTALLATION_KINDS,
  unreadInstallation,
  webhookCalls,
} from '../../agones/install/installation.js';
import { webhookKinds } from '../../agones/install/parts.js';
import { wholePage, type Kind } from '../../kubernetes/client/kind.js';
import type { Cluster, LiveReader, Reader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, Unread, type Read } from '../../kubernetes/client/unread.js';
import { halfway, type Deadline } from '../../deadline.js';
import { isWhenIdle, PERMANENT_NAMESPACES, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { apiServices } from '../../kubernetes/kinds/services.js';
import { blockersIn } from './blockers.js';
import { proveIdle } from './when-idle.js';

/** An object elsewhere that calls a Service in the namespace. */
export interface BrokenCaller extends Caller {
  kind: 'FleetAutoscaler' | 'GameServerAllocationPolicy';
}

export interface NamespaceFacts extends Dependents {
  callers: Read<BrokenCaller>[];
  /** For the steps. Read only if something blocks. */
  inventory?: Read<Inventory>;
  /** Set where the namespace has the override `when-idle`: true, or why that does not apply. */
  idle?: true | string;
}

/** Undefined where the verdict needs nothing from the cluster. */
export async function gather(
  namespace: Namespace,
  cluster: Cluster,
  deadline: Deadline,
  byUser = false,
): Promise<NamespaceFacts | undefined> {
  if (namespace.deleting || PERMANENT_NAMESPACES.includes(namespace.name)) return undefined;
  const hasOverride = namespace.override.set;
  const [dependents, callers] = await Promise.all([
    confirmedDependents(namespace.name, hasOverride, cluster, deadline),
    callersOf(namespace.name, cluster.cached, halfway(deadline)),
  ]);
  if (hasOverride || blockersIn(dependents).length === 0) return { ...dependents, callers };

  const idle = isWhenIdle(namespace)
    ? await proveIdle(namespace.name, dependents, cluster, deadline)
    : undefined;
  if (idle === true) return { ...dependents, callers, idle };
  // The inventory only gives the printed steps, so it gets half of the time that is left, and the denial is not late.
  const inventory = byUser
    ? readExactly(namespace.name, dependents, cluster.live, deadline)
    : readInventory(namespace.name, dependents, cluster.cached, cluster.live, halfway(deadline));
  return { ...dependents, callers, idle, inventory: await attempt(inventory) };
}

/** `plan` has the time to count every match, and to name every server that no Fleet removes. */
async function readExactly(
  namespace: string,
  dependents: Dependents,
  live: LiveReader,
  deadline: Deadline,
): Promise<Inventory> {
  const inventory = await readInventory(namespace, dependents, wholeReader(live), live, deadline);
  const games = await withExactMatches(inventory.games, live, deadline);
  if (!mayHideServers(games)) return { ...inventory, games };
  const servers = wholePage(await live.all(gameServers, deadline, games.namespace));
  return { ...inventory, games: { ...games, servers } };
}

async function confirmedDependents(
  namespace: string,
  hasOverride: boolean,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<Dependents> {
  if (!INSTALLATION_KINDS.every((kind) => cached.cache(kind)))
    return readDependents(namespace, live, live, deadline);
  const found = await readDependents(namespace, cached, live, deadline);
  if (hasOverride || blockersIn(found).length === 0) return found;
  try {
    return (await confirmsOneBlocker(namespace, found, live, deadline))
      ? found
      : await readDependents(namespace, live, live, deadline);
  } catch (error) {
    const cause = new Unread(error);
    // More reads would only add to the load that made this one fail.
    return { install: unreadInstallation(cause), servers: cause };
  }
}

/** Confirms one cached blocker with one live read. If this gives false, the caller reads everything live. */
async function confirmsOneBlocker(
  namespace: string,
  { install, servers }: Dependents,
  live: LiveReader,
  deadline: Deadline,
): Promise<boolean> {
  const server = isUnread(servers)
    ? undefined
    : servers.items.find((item) => item.namespace === namespace && !item.deleting);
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

async function callersOf(
  namespace: string,
  reader: Reader,
  deadline: Deadline,
): Promise<Read<BrokenCaller>[]> {
  const among = async (kind: BrokenCaller['kind'], type: Kind<Caller>): Promise<Read<BrokenCaller>[]> => {
    const all = await attempt(reader.all(type, deadline));
    if (isUnread(all)) return [all];
    return all.flatMap((caller) => {
      const calls = caller.calls.filter((service) => service.namespace === namespace);
      return calls.length > 0 && caller.namespace !== namespace ? [{ ...caller, kind, calls }] : [];
    });
  };
  const found = [
    among('FleetAutoscaler', autoscalers),
    among('GameServerAllocationPolicy', allocationPolicies),
  ];
  return (await Promise.all(found)).flat();
}
