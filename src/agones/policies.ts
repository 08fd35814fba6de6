// How a FleetAutoscaler arrives at a count.

export interface BufferPolicy {
  bufferSize?: number | string;
  minReplicas?: number;
  maxReplicas?: number;
}

export interface ScalingPolicy {
  type?: string;
  buffer?: BufferPolicy | null;
  counter?: CapacityPolicy | null;
  list?: CapacityPolicy | null;
  webhook?: Address | null;
  wasm?: { from?: { url?: Address | null } } | null;
  schedule?: { policy?: ScalingPolicy } | null;
  chain?: (ScalingPolicy & { id?: string })[] | null;
}

interface Address {
  url?: string | null;
  service?: { name?: string; namespace?: string } | null;
}

/** A policy, and all that it holds in a Schedule or a Chain. */
export const policiesIn = (policy: ScalingPolicy): ScalingPolicy[] => [
  policy,
  ...[...(policy.chain ?? []), ...(policy.schedule?.policy ? [policy.schedule.policy] : [])].flatMap(
    policiesIn,
  ),
];

interface CapacityPolicy {
  minCapacity?: number;
  maxCapacity?: number;
}
