// The most that an autoscaler lets its Fleet grow to.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { hasEnded, type ScalingPolicy } from '../../agones/policies.js';

export interface Ceiling {
  value: number;
  /** The field, as a JSON pointer that holds once a Chain's ended entries have gone. */
  path: string;
  /** For a Counter or a List, whose ceiling is a capacity and not a count of servers. */
  capacity?: { of: 'counters' | 'lists'; key: string };
}

/** Of the policy in force. A Webhook or Wasm policy has none that can be seen. */
export const ceilingOf = ({ active, policy, chainEntry }: Autoscaler): Ceiling | undefined =>
  active ? ceilingIn(policy, '/spec/policy', chainEntry) : undefined;

function ceilingIn(policy: ScalingPolicy = {}, path: string, entry?: string): Ceiling | undefined {
  const { type, buffer, schedule, chain } = policy;
  if (type === 'Buffer') return { value: buffer?.maxReplicas ?? 0, path: `${path}/buffer/maxReplicas` };
  if (type === 'Schedule') return ceilingIn(schedule?.policy, `${path}/schedule/policy`);
  if (type === 'Chain') {
    const entries = (chain ?? []).filter((each) => !hasEnded(each));
    const index = entries.findIndex(({ id }) => id === entry);
    return ceilingIn(entries[index], `${path}/chain/${index}`);
  }
  if (type !== 'Counter' && type !== 'List') return undefined;
  const field = type === 'Counter' ? 'counter' : 'list';
  const { maxCapacity = 0, key = '' }: { maxCapacity?: number; key?: string } = policy[field] ?? {};
  return { value: maxCapacity, path: `${path}/${field}/maxCapacity`, capacity: { of: `${field}s`, key } };
}
