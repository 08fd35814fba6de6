// Reads, live, all that an eviction's verdict rests on. It stops as soon as the verdict is certain.
import { readControllers } from '../../agones/install/controller.js';
import { gameServerSets } from '../../agones/fleets.js';
import { gamePods, runs, type GamePod } from '../../agones/servers/game-pods.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import type { Cluster, LiveReader } from '../../kubernetes/client/reader.js';
import { attempt, type Read } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import { nodes, type Node } from '../../kubernetes/kinds/nodes.js';
import { withOverride, type WithOverride } from '../override.js';
import type { Eviction } from './eviction.js';
import { readScope, type Scope } from './scope.js';
import { readSupply, type Supply } from './supply.js';

/** In the order of the check. What comes after the case that decides may be absent. */
export interface EvictionFacts {
  pod?: GamePod;
  server?: WithOverride<GameServer>;
  scope?: Scope;
  node?: Node;
  hasSet?: boolean;
  hasController?: boolean;
  /** Absent for a server that is not Ready, which costs its Fleet nothing. */
  supply?: Supply;
}

const servers = withOverride(gameServers);

export const gatherEviction = (
  eviction: Eviction,
  { live }: Cluster,
  deadline: Deadline,
): Promise<Read<EvictionFacts>> => attempt(read(eviction, live, deadline));

async function read(
  { name, namespace, uid, fault }: Eviction,
  live: LiveReader,
  deadline: Deadline,
): Promise<EvictionFacts> {
  const pod = fault ? undefined : await live.get(gamePods, deadline, name, namespace);
  if (!pod || (uid !== undefined && uid !== pod.uid)) return {};
  if (pod.deleting || pod.safeToEvict) return { pod };

  const server = await live.get(servers, deadline, name, namespace);
  if (!server || !runs(pod, server)) return {};
  if (server.deleting || server.override.set) return { pod, server };

  const [scope, node] = await Promise.all([
    readScope(namespace, live, deadline),
    pod.node && !server.inUse ? live.get(nodes, deadline, pod.node) : undefined,
  ]);
  if (!scope.selected || scope.hasOverride || !node?.beingDrained || !server.set)
    return { pod, server, scope, node };

  const [sets, controllers] = await Promise.all([
    // As a list, which the guard has the right to anyway.
    live.page(gameServerSets, deadline, namespace, { fieldSelector: `metadata.name=${server.set}` }),
    readControllers(live, live, deadline),
  ]);
  const set = sets.items.find(({ deleting }) => !deleting);
  // One that has just been scaled to 0 still counts as available for a moment.
  const hasController = controllers.some(({ available, replicas }) => available && replicas > 0);
  const supply =
    set && hasController && server.state === 'Ready' ? await readSupply(set, live, deadline) : undefined;
  return { pod, server, scope, node, hasSet: set !== undefined, hasController, supply };
}
