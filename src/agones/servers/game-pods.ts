// The pod that runs a GameServer, and has its name.
import type { V1PodSpec, V1Toleration } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { infoOf, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { tolerates, type Node } from '../../kubernetes/kinds/nodes.js';
import type { GameServer } from './game-servers.js';

export interface GamePod extends ObjectInfo {
  serverUid: string;
  /** Its server's `eviction.safe` takes it out of Agones's disruption budget. */
  safeToEvict: boolean;
  node?: string;
  account: string;
  tolerations: V1Toleration[];
}

/** Undefined for any other pod. */
export function parseGamePod({ metadata, spec }: RawObject & { spec?: V1PodSpec }): GamePod | undefined {
  const owner = metadata.ownerReferences?.find(
    ({ kind, name }) => kind === 'GameServer' && name === metadata.name,
  );
  return (
    owner &&
    Object.assign(infoOf(metadata), {
      serverUid: owner.uid,
      safeToEvict: stringAt(metadata.labels, 'agones.dev/safe-to-evict') === 'true',
      node: spec?.nodeName,
      account: spec?.serviceAccountName || 'default',
      tolerations: spec?.tolerations ?? [],
    })
  );
}

export const gamePods: Kind<GamePod> = { resource: RESOURCES.pods, parse: parseGamePod };

/** False for a pod that is left over from an earlier server of the same name. */
export const runs = (pod: GamePod, server: GameServer): boolean => pod.serverUid === server.uid;

/** Why the server that replaces this one could land on the same node, although that is being drained. */
export function whyItReturns(
  { pinnedTo }: Pick<GameServer, 'pinnedTo'>,
  { tolerations }: Pick<GamePod, 'tolerations'>,
  node: Node,
): string | undefined {
  if (pinnedTo === node.name) return 'its template has a nodeName';
  return node.taints.every((taint) => tolerates(tolerations, taint))
    ? "its pod tolerates the node's cordon and taints"
    : undefined;
}
