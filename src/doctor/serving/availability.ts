// Can players get a server from this Fleet? `doctor`, `monitor` and `wait` all take their answer from here.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { isScheduled, policiesIn, windowsOf } from '../../agones/policies.js';
import { isMatch } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { stringAt, type StringMap } from '../../kubernetes/client/metadata.js';
import { isReady, type FleetServers } from '../evidence/fleet-servers.js';
import type { FleetDetail, Overflow } from '../evidence/fleets.js';

export type Availability =
  | { state: 'serving' | 'full' | 'not-serving' }
  /** `why` completes the sentence "It wants no servers, and ...". */
  | { state: 'parked'; why: string };

export interface FleetFacts extends FleetServers {
  /** The names of servers that look fine to Agones, but that no player can reach. */
  unreachable: Map<string, 'game-exited' | 'node-not-ready'>;
}

export function availabilityOf(facts: FleetFacts, now: number): Availability {
  const { fleet, servers, autoscalers } = facts;
  if (servers.some((server) => canTakePlayers(server, facts))) return { state: 'serving' };
  if (fleet.replicas > 0) {
    const isFull = autoscalers.length === 0 && servers.filter(isMatch).length >= fleet.replicas;
    return { state: isFull ? 'full' : 'not-serving' };
  }
  const reasons = autoscalers.map((autoscaler) => whyItLeavesAtZero(autoscaler, fleet, now));
  if (reasons.includes(undefined)) return { state: 'not-serving' };
  return { state: 'parked', why: reasons[0] ?? 'no autoscaler scales it' };
}

export function canTakePlayers(server: ListedServer, facts: FleetFacts): boolean {
  if (server.leaving || facts.unreachable.has(server.name)) return false;
  // A server that returns to Ready keeps what `allocationOverflow` put on it. Selectors miss it only if that replaced a label.
  if (isReady(server)) return !(overflowOf(server, facts)?.replacesLabel && isMarked(server, facts));
  const hasRoom = sharedKeysOf(facts).some((key) => server.withRoom?.includes(key));
  return server.state === 'Allocated' && hasRoom && !isMarked(server, facts);
}

/** The Counters and Lists that the Fleet is scaled on, as "counters/players". With any, its servers are shared. */
export const sharedKeysOf = ({ autoscalers }: FleetServers): string[] =>
  autoscalers
    .flatMap(({ policy }) => policiesIn(policy))
    .flatMap(({ type, counter, list }) => {
      if (type === 'Counter') return `counters/${counter?.key}`;
      return type === 'List' ? `lists/${list?.key}` : [];
    });

/** A set keeps the `allocationOverflow` that its Fleet had when the set was made. */
const overflowOf = (server: ListedServer, { sets, fleet }: FleetServers): Overflow | undefined =>
  (sets.find(({ name }) => name === server.set) ?? fleet).overflow;

/** Whether `allocationOverflow` has put its labels and annotations on the server. */
export function isMarked(server: ListedServer, facts: FleetServers): boolean {
  const overflow = overflowOf(server, facts);
  const hasAll = (wanted: StringMap, actual?: StringMap | null): boolean =>
    Object.entries(wanted).every(([key, value]) => stringAt(actual, key) === value);
  return (
    overflow !== undefined &&
    hasAll(overflow.labels, server.labels) &&
    hasAll(overflow.annotations, server.annotations)
  );
}

/** Undefined if the autoscaler wants servers, fails, or has not run yet. */
function whyItLeavesAtZero(autoscaler: Autoscaler, fleet: FleetDetail, now: number): string | undefined {
  const { name, policy, active, desired, created, syncSeconds } = autoscaler;
  // Only Agones evaluates a cron period, so its status counts once it has had time for a sync.
  const bothExistSince = Math.max(Date.parse(created) || 0, fleet.createdAt);
  const wasFoundClosed = !active && now > bothExistSince + (syncSeconds + 5) * 1000;
  const isClosed = windowsOf(policy).every(
    ({ start, end, periodic }) => now < start || now > end || (periodic && wasFoundClosed),
  );
  if (isScheduled(policy) && isClosed) return `FleetAutoscaler ${name} is outside all its Schedules`;
  return active && desired === 0 ? `FleetAutoscaler ${name} asks for none` : undefined;
}
