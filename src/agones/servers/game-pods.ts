// The pod that runs a GameServer, and has its name.
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { infoOf, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import type { GameServer } from './game-servers.js';

export interface GamePod extends ObjectInfo {
  serverUid: string;
  /** Its server's `eviction.safe` takes it out of Agones's disruption budget. */
  safeToEvict: boolean;
  node?: string;
  account: string;
}

/** Undefined for any other pod. */
export function parseGamePod({
  metadata,
  spec,
}: RawObject & { spec?: { nodeName?: string; serviceAccountName?: string } }): GamePod | undefined {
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
    })
  );
}

export const gamePods: Kind<GamePod> = { resource: RESOURCES.pods, parse: parseGamePod };

/** Not so if it is left over from an earlier server of the same name. */
export const runs = (pod: GamePod, server: GameServer): boolean => pod.serverUid === server.uid;
