import type { Resource } from '../cluster/call.js';
import type { Kind, RawObject } from '../cluster/kind.js';
import { stringAt } from '../cluster/metadata.js';

export const agonesResource = (plural: string): Resource => ({ group: 'agones.dev', version: 'v1', plural });

/** `agones.dev` is the name in old releases. */
export const AGONES_FINALIZERS = ['agones.dev/controller', 'agones.dev'];

export const MATCH_STATES = ['Allocated', 'Reserved'];

export interface GameServer {
  name: string;
  namespace: string;
  deleting: boolean;
  /** It is Allocated or Reserved. Even while it is being deleted, its pod runs until the finalizer goes. */
  inUse: boolean;
  /** No GameServerSet owns it, so no scaling removes it. */
  standalone: boolean;
  hasFinalizer: boolean;
  fleet?: string;
}

export const gameServers: Kind<GameServer> = {
  resource: agonesResource('gameservers'),
  parse: ({ metadata, status }: RawObject & { status?: { state?: string } }) => ({
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    deleting: Boolean(metadata.deletionTimestamp),
    inUse: MATCH_STATES.includes(status?.state ?? ''),
    standalone: !metadata.ownerReferences?.some(({ kind }) => kind === 'GameServerSet'),
    hasFinalizer: metadata.finalizers?.some((name) => AGONES_FINALIZERS.includes(name)) ?? false,
    fleet: stringAt(metadata.labels, 'agones.dev/fleet'),
  }),
};

export const isMatch = ({ inUse, deleting }: GameServer): boolean => inUse && !deleting;

export const gameServerSets: Kind<{ namespace: string }> = {
  resource: agonesResource('gameserversets'),
  metadataOnly: true,
  parse: ({ metadata }) => ({ namespace: metadata.namespace ?? '' }),
};
