// Agones's own resources.
import { ALLOW_REPLICA_WRITES } from '../names.js';
import type { Kind, RawObject } from './kind.js';
import { identityOf, textIn, type GitOpsOwner, type Identity } from './metadata.js';

const agones = (plural: string): Kind<unknown>['resource'] => ({
  group: 'agones.dev',
  version: 'v1',
  plural,
});

/** `agones.dev` is the name in old releases. */
export const AGONES_FINALIZERS = ['agones.dev/controller', 'agones.dev'];

export interface GameServer {
  name: string;
  namespace: string;
  deleting: boolean;
  /** A match is in progress on it. */
  allocated: boolean;
  /** It carries Agones's finalizer. */
  held: boolean;
  fleet?: string;
}

export const gameServers: Kind<GameServer> = {
  resource: agones('gameservers'),
  parse: ({ metadata, status }: RawObject & { status?: { state?: string } }) => ({
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    deleting: Boolean(metadata.deletionTimestamp),
    allocated: status?.state === 'Allocated' && !metadata.deletionTimestamp,
    held: metadata.finalizers?.some((name) => AGONES_FINALIZERS.includes(name)) ?? false,
    fleet: textIn(metadata.labels, 'agones.dev/fleet'),
  }),
};

export const gameServerSets: Kind<{ namespace: string }> = {
  resource: agones('gameserversets'),
  metadataOnly: true,
  parse: ({ metadata }) => ({ namespace: metadata.namespace ?? '' }),
};

export interface Fleet extends Identity {
  namespace: string;
  allocated: number;
  overridden: boolean;
}

export function parseFleet({
  metadata,
  status,
}: RawObject & { status?: { allocatedReplicas?: number } }): Fleet {
  // Not a spread, which V8 makes slowly here, and then reads slowly in each of thousands of Fleets.
  return Object.assign(identityOf(metadata), {
    namespace: metadata.namespace ?? '',
    allocated: status?.allocatedReplicas ?? 0,
    overridden: textIn(metadata.annotations, ALLOW_REPLICA_WRITES) === 'true',
  });
}

export const fleets: Kind<Fleet> = { resource: agones('fleets'), parse: parseFleet };

export interface Policy {
  type?: string;
  buffer?: { bufferSize?: number | string; minReplicas?: number; maxReplicas?: number } | null;
  counter?: CapacityPolicy | null;
  list?: CapacityPolicy | null;
}

interface CapacityPolicy {
  minCapacity?: number;
  maxCapacity?: number;
}

interface RawAutoscaler extends RawObject {
  spec?: { fleetName?: string; policy?: Policy; sync?: { fixedInterval?: { seconds?: number } | null } };
  status?: { ableToScale?: boolean; desiredReplicas?: number };
}

export interface AutoscalerRef {
  name: string;
  namespace: string;
  fleet: string;
  owner?: GitOpsOwner;
}

export interface Autoscaler extends AutoscalerRef {
  /** It would undo a manual write. That holds even while it is being deleted. */
  active: boolean;
  desired: number;
  policy: Policy;
  syncSeconds: number;
  created: string;
}

export const fleetKey = (namespace: string, fleet: string): string => `${namespace}/${fleet}`;

function parseRef({ metadata, spec }: RawAutoscaler): AutoscalerRef {
  const { name, owner } = identityOf(metadata);
  return { name, owner, namespace: metadata.namespace ?? '', fleet: spec?.fleetName ?? '' };
}

/** Enough to find a Fleet's autoscalers. What they are doing is always read live. */
export const autoscalerRefs: Kind<AutoscalerRef> = {
  resource: { group: 'autoscaling.agones.dev', version: 'v1', plural: 'fleetautoscalers' },
  parse: parseRef,
  keyOf: ({ namespace, fleet }) => fleetKey(namespace, fleet),
};

export const autoscalers: Kind<Autoscaler> = {
  resource: autoscalerRefs.resource,
  parse: (raw: RawAutoscaler) => ({
    ...parseRef(raw),
    active: raw.status?.ableToScale === true,
    desired: raw.status?.desiredReplicas ?? 0,
    policy: raw.spec?.policy ?? {},
    syncSeconds: raw.spec?.sync?.fixedInterval?.seconds ?? 30, // Agones's default
    created: raw.metadata.creationTimestamp ?? '',
  }),
};
