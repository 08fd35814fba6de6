// Agones's own resources.
import { ALLOW_REPLICA_WRITES, CHANGED_BOUNDS } from '../names.js';
import type { ServiceRef } from './install-kinds.js';
import type { Kind, RawObject } from './kind.js';
import { identityOf, isApplied, LAST_APPLIED, overrideIn, textIn } from './metadata.js';
import type { GitOpsOwner, HelmRelease, Identity, Override } from './metadata.js';

const agones = (plural: string): Kind<unknown>['resource'] => ({
  group: 'agones.dev',
  version: 'v1',
  plural,
});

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
    inUse: MATCH_STATES.includes(status?.state ?? ''),
    standalone: !metadata.ownerReferences?.some(({ kind }) => kind === 'GameServerSet'),
    held: metadata.finalizers?.some((name) => AGONES_FINALIZERS.includes(name)) ?? false,
    fleet: textIn(metadata.labels, 'agones.dev/fleet'),
  }),
};

export const isMatch = ({ inUse, deleting }: GameServer): boolean => inUse && !deleting;

export const gameServerSets: Kind<{ namespace: string }> = {
  resource: agones('gameserversets'),
  metadataOnly: true,
  parse: ({ metadata }) => ({ namespace: metadata.namespace ?? '' }),
};

export interface Fleet extends Identity {
  namespace: string;
  /** These two are from its status, which lags, and stays as it is while no controller runs. */
  servers: number;
  matches: number;
  override: Override;
  hasLastApplied: boolean;
}

export function parseFleet({
  metadata,
  status,
}: RawObject & {
  status?: { replicas?: number; allocatedReplicas?: number; reservedReplicas?: number };
}): Fleet {
  // Not a spread, which V8 makes slowly here, and then reads slowly in each of thousands of Fleets.
  return Object.assign(identityOf(metadata), {
    namespace: metadata.namespace ?? '',
    servers: status?.replicas ?? 0,
    matches: (status?.allocatedReplicas ?? 0) + (status?.reservedReplicas ?? 0),
    override: overrideIn(metadata, ALLOW_REPLICA_WRITES),
    hasLastApplied: textIn(metadata.annotations, LAST_APPLIED) !== undefined,
  });
}

export const fleets: Kind<Fleet> = { resource: agones('fleets'), parse: parseFleet };

export interface Buffer {
  bufferSize?: number | string;
  minReplicas?: number;
  maxReplicas?: number;
}

export interface Policy {
  type?: string;
  buffer?: Buffer | null;
  counter?: CapacityPolicy | null;
  list?: CapacityPolicy | null;
  webhook?: Address | null;
  wasm?: { from?: { url?: Address | null } } | null;
  schedule?: { policy?: Policy } | null;
  chain?: (Policy & { id?: string })[] | null;
}

interface Address {
  url?: string | null;
  service?: { name?: string; namespace?: string } | null;
}

/** A policy, and all that it holds in a Schedule or a Chain. */
export const policiesIn = (policy: Policy): Policy[] => [
  policy,
  ...[...(policy.chain ?? []), ...(policy.schedule?.policy ? [policy.schedule.policy] : [])].flatMap(
    policiesIn,
  ),
];

/** An object that calls Services in other namespaces. */
export interface Caller {
  name: string;
  namespace: string;
  calls: ServiceRef[];
}

/** The Service in a URL or a host:port, if that is one of the cluster's own names for it. */
function serviceAt(address: string): ServiceRef[] {
  const [, name, namespace] =
    /^(?:\w+:\/\/)?([a-z0-9-]+)\.([a-z0-9-]+)(?:\.svc(?:\.[a-z0-9.-]*)?)?(?:[:/?]|$)/.exec(address) ?? [];
  return name && namespace ? [{ name, namespace }] : [];
}

function servicesCalledBy({ webhook, wasm }: Policy): ServiceRef[] {
  const { url, service } = webhook ?? wasm?.from?.url ?? {};
  if (url) return serviceAt(url);
  return service?.name && service.namespace ? [{ name: service.name, namespace: service.namespace }] : [];
}

export const allocationPolicies: Kind<Caller> = {
  resource: { group: 'multicluster.agones.dev', version: 'v1', plural: 'gameserverallocationpolicies' },
  optional: true,
  parse: ({
    metadata,
    spec,
  }: RawObject & { spec?: { connectionInfo?: { allocationEndpoints?: string[] } } }) => ({
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    calls: spec?.connectionInfo?.allocationEndpoints?.flatMap(serviceAt) ?? [],
  }),
};

interface CapacityPolicy {
  minCapacity?: number;
  maxCapacity?: number;
}

interface RawAutoscaler extends RawObject {
  spec?: { fleetName?: string; policy?: Policy; sync?: { fixedInterval?: { seconds?: number } | null } };
  status?: { ableToScale?: boolean; desiredReplicas?: number; lastAppliedPolicy?: string };
}

export interface AutoscalerRef extends Caller {
  fleet: string;
  release?: HelmRelease;
  owner?: GitOpsOwner;
}

export interface Autoscaler extends AutoscalerRef {
  /** It would undo a manual write. That holds even while it is being deleted. */
  active: boolean;
  desired: number;
  policy: Policy;
  syncSeconds: number;
  created: string;
  /** The id of the Chain's entry that is in force. */
  chainEntry?: string;
  fromManifest: boolean;
  changedBounds: string;
}

export const fleetKey = (namespace: string, fleet: string): string => `${namespace}/${fleet}`;

function parseRef({ metadata, spec }: RawAutoscaler): AutoscalerRef {
  const { name, owner, release } = identityOf(metadata);
  const calls = policiesIn(spec?.policy ?? {}).flatMap(servicesCalledBy);
  return { name, owner, release, calls, namespace: metadata.namespace ?? '', fleet: spec?.fleetName ?? '' };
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
    chainEntry: /^Chain:(.*):\w+$/s.exec(raw.status?.lastAppliedPolicy ?? '')?.[1],
    fromManifest: isApplied(raw.metadata),
    changedBounds: textIn(raw.metadata.annotations, CHANGED_BOUNDS) ?? '',
  }),
};
