// Reads, live, all that an eviction's verdict rests on. It stops as soon as the verdict is certain.
import { readControllers } from '../../agones/install/controller.js';
import { gameServerSets, type GameServerSet } from '../../agones/fleets.js';
import { gamePods, runs, type GamePod } from '../../agones/servers/game-pods.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { nodes, type Node } from '../../kubernetes/kinds/nodes.js';
import { DRAIN_WEBHOOK } from '../../names.js';
import type { Context } from '../rule.js';
import { readScope, type Scope } from '../scope.js';
import type { Eviction } from './eviction.js';
import type { SupplyReader, Supply } from './supply.js';

/** In the order in which `checkEviction` uses them. Those after the fact that decides are not read. */
export interface EvictionFacts {
  pod?: GamePod;
  server?: GameServer;
  scope?: Scope;
  node?: Node;
  set?: GameServerSet;
  hasController?: boolean;
  /** Absent if the server is not Ready, since moving it then takes no Ready server away. */
  supply?: Supply;
}

export async function gatherEviction(
  { name, namespace, uid }: Eviction,
  supplyReader: SupplyReader,
  { cluster: { live }, deadline }: Context,
): Promise<EvictionFacts> {
  const pod = await live.get(gamePods, deadline, name, namespace);
  if (!pod || (uid !== undefined && uid !== pod.uid)) return {};
  if (pod.deleting || pod.safeToEvict) return { pod };

  const server = await live.get(gameServers, deadline, name, namespace);
  if (!server || !runs(pod, server)) return {};
  if (server.deleting || server.override.set) return { pod, server };

  const [scope, node] = await Promise.all([
    readScope(DRAIN_WEBHOOK, namespace, live, deadline),
    pod.node && !server.inUse && !server.isBusy ? live.get(nodes, deadline, pod.node) : undefined,
  ]);
  if (!scope.selected || scope.hasOverride || !node?.beingDrained || !server.set)
    return { pod, server, scope, node };

  const [owner, controllers] = await Promise.all([
    live.get(gameServerSets, deadline, server.set, namespace),
    readControllers(live, live, deadline),
  ]);
  const set = owner?.deleting ? undefined : owner;
  // A controller that has just been scaled to 0 still counts as available for a moment.
  const hasController = controllers.some(({ available, replicas }) => available && replicas > 0);
  const supply =
    set && hasController && server.state === 'Ready' ? await supplyReader.of(set, live, deadline) : undefined;
  return { pod, server, scope, node, set, hasController, supply };
}
