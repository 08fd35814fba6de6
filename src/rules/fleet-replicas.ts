// Rule 2. A Fleet's `replicas` may not be changed while an active FleetAutoscaler owns it, unless the
// writer is Agones's controller, or asks for the count that the autoscaler wants, or no controller runs.
import type { Autoscaler, Fleet } from '../cluster/game-kinds.js';
import type { Writer } from './writer.js';

export interface ReplicaWrite {
  /** As this write leaves it. Through `scale`, it lacks the Fleet's annotations and deletionTimestamp. */
  fleet: Fleet;
  viaScale: boolean;
  from: number;
  to: number;
  user: string;
  writer: Writer;
}

export interface FleetFacts {
  fleet: Fleet;
  autoscalers: Autoscaler[];
  byController: boolean;
  noController: boolean;
}

export type FleetVerdict =
  | { outcome: 'allow'; because: 'unchanged' | 'deleting' | 'no-autoscaler' | 'controller' | 'desired' }
  | { outcome: 'allow'; because: 'inactive' | 'no-controller'; autoscaler: Autoscaler }
  | { outcome: 'override'; autoscaler: Autoscaler }
  | { outcome: 'unchecked'; failure: string }
  | FleetDenial;

export interface FleetDenial {
  outcome: 'deny';
  fleet: Fleet;
  autoscaler: Autoscaler;
  /** Further autoscalers on the same Fleet. */
  others: Autoscaler[];
}

export function checkWrite(
  { from, to }: ReplicaWrite,
  { fleet, autoscalers, byController, noController }: FleetFacts,
): FleetVerdict {
  if (from === to) return { outcome: 'allow', because: 'unchanged' };
  if (fleet.deleting) return { outcome: 'allow', because: 'deleting' };

  const [autoscaler, ...others] = autoscalers.toSorted(activeFirst);
  if (!autoscaler) return { outcome: 'allow', because: 'no-autoscaler' };
  // By identity, not by value: the autoscaler writes the Fleet before its own status.
  if (byController) return { outcome: 'allow', because: 'controller' };
  if (!autoscaler.active) return { outcome: 'allow', because: 'inactive', autoscaler };
  if (autoscalers.some(({ active, desired }) => active && desired === to))
    return { outcome: 'allow', because: 'desired' };
  // `ableToScale` stays true after the controller has stopped.
  if (noController) return { outcome: 'allow', because: 'no-controller', autoscaler };
  if (fleet.override.set) return { outcome: 'override', autoscaler };
  return { outcome: 'deny', fleet, autoscaler, others };
}

/** Active ones first, and the oldest among them. */
export const activeFirst = (a: Autoscaler, b: Autoscaler): number =>
  Number(b.active) - Number(a.active) || a.created.localeCompare(b.created) || a.name.localeCompare(b.name);
