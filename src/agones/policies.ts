// How a FleetAutoscaler arrives at a count.

export interface BufferPolicy {
  bufferSize?: number | string;
  minReplicas?: number;
  maxReplicas?: number;
}

export interface ScalingPolicy {
  type?: string;
  /** Set on each entry of a Chain. */
  id?: string;
  buffer?: BufferPolicy | null;
  counter?: CapacityPolicy | null;
  list?: CapacityPolicy | null;
  webhook?: Address | null;
  wasm?: { from?: { url?: Address | null } } | null;
  schedule?: {
    policy?: ScalingPolicy;
    between?: { start?: string | null; end?: string | null };
    activePeriod?: { startCron?: string; duration?: string };
  } | null;
  chain?: ScalingPolicy[] | null;
}

interface Address {
  url?: string | null;
  service?: { name?: string; namespace?: string } | null;
}

/** A policy, and the policies nested in its Schedule or Chain. */
export const policiesIn = (policy: ScalingPolicy): ScalingPolicy[] => [
  policy,
  ...[...(policy.chain ?? []), ...(policy.schedule?.policy ? [policy.schedule.policy] : [])].flatMap(
    policiesIn,
  ),
];

interface CapacityPolicy {
  key?: string;
  bufferSize?: number | string;
  minCapacity?: number;
  maxCapacity?: number;
}

/**
 * A span of time, in milliseconds, in which a policy is in force. If it is `periodic`, then only on its
 * cron schedule.
 */
export interface Window {
  start: number;
  end: number;
  periodic: boolean;
}

export function windowsOf({ chain, schedule }: ScalingPolicy): Window[] {
  if (chain?.length) return chain.flatMap(windowsOf);
  const { between, activePeriod } = schedule ?? {};
  const periodic = Boolean(activePeriod?.startCron && activePeriod.duration);
  return [
    {
      start: Date.parse(between?.start ?? '') || 0,
      end: Date.parse(between?.end ?? '') || Infinity,
      periodic,
    },
  ];
}

/** Whether the policy is made only of Schedules, so that at times no part of it is in force. */
export const isScheduled = ({ type, chain }: ScalingPolicy): boolean =>
  type === 'Schedule' || Boolean(chain?.length && chain.every(isScheduled));

/** When a Schedule ends, or a Chain's last entry. From then on it never scales again. */
const endOf = (policy: ScalingPolicy): number => Math.max(...windowsOf(policy).map(({ end }) => end));

/** Agones refuses every update of an autoscaler that still has a Schedule that has ended. */
export const hasEnded = (policy: ScalingPolicy): boolean => endOf(policy) < Date.now();
