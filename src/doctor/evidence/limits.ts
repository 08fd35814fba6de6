// The buffer and the bounds of the policy that an autoscaler has in force.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { hasEnded, type ScalingPolicy } from '../../agones/policies.js';

export interface Limits {
  bufferSize: number | string;
  floor: number;
  ceiling: number;
  /** The object that holds these fields, and its JSON pointer once a Chain's ended entries have been removed. */
  fields: object;
  path: string;
  /** For a Counter or a List, whose limits are capacities and not counts of servers. */
  capacity?: { of: 'counters' | 'lists'; key: string };
}

/** Undefined if it is not scaling, or has a Webhook or Wasm policy, whose limits cannot be seen. */
export const limitsOf = ({ active, policy, chainEntry }: Autoscaler): Limits | undefined =>
  active ? limitsIn(policy, '/spec/policy', chainEntry) : undefined;

function limitsIn(policy: ScalingPolicy = {}, path: string, entry?: string): Limits | undefined {
  const { type, schedule, chain } = policy;
  if (type === 'Schedule') return limitsIn(schedule?.policy, `${path}/schedule/policy`);
  if (type === 'Chain') {
    const entries = (chain ?? []).filter((each) => !hasEnded(each));
    const index = entries.findIndex(({ id }) => id === entry);
    return limitsIn(entries[index], `${path}/chain/${index}`);
  }
  if (type === 'Buffer') {
    const fields = policy.buffer ?? {};
    const { bufferSize = 0, minReplicas: floor = 0, maxReplicas: ceiling = 0 } = fields;
    return { bufferSize, floor, ceiling, fields, path: `${path}/buffer` };
  }
  if (type !== 'Counter' && type !== 'List') return undefined;
  const name = type === 'Counter' ? 'counter' : 'list';
  const fields = policy[name] ?? {};
  const { bufferSize = 0, minCapacity: floor = 0, maxCapacity: ceiling = 0, key = '' } = fields;
  return { bufferSize, floor, ceiling, fields, path: `${path}/${name}`, capacity: { of: `${name}s`, key } };
}
