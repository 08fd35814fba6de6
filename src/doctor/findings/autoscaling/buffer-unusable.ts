// An autoscaler counts Reserved servers, and the room on servers that `allocationOverflow` has closed, towards its
// buffer. Once they fill it, it starts no server, although players can get none.
import { isMatch } from '../../../agones/servers/game-servers.js';
import type { ListedServer } from '../../../agones/servers/server-list.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { say } from '../../../output/message.js';
import { counted, someOf } from '../../../output/text.js';
import { changeForNow } from '../../../plan/autoscalers/change-count.js';
import { limitsOf, type Limits } from '../../evidence/limits.js';
import { isIdle, objectOf } from '../../evidence/fleet-servers.js';
import type { FleetDetail } from '../../evidence/fleets.js';
import type { Diagnosis, Found } from '../../run.js';
import { isMarked } from '../../serving/availability.js';
import { fleetsNotServing, hasLasted, type FleetState } from '../../serving/fleet-states.js';
import { fleetFull } from './fleet-full.js';

export const bufferUnusable: Diagnosis = {
  id: 'buffer-unusable',
  async find(run) {
    const atCeiling = new Set((await run.findings(fleetFull)).map(({ object }) => object));
    const all = await fleetsNotServing(run);
    return all.filter(({ fleet }) => !atCeiling.has(objectOf('Fleet', fleet))).flatMap(check);
  },
};

function check(each: FleetState): Found[] {
  const { fleet, servers } = each;
  const [autoscaler] = each.autoscalers;
  const limits = autoscaler && limitsOf(autoscaler);
  const matches = servers.filter(isMatch);
  if (!limits || servers.some(isIdle) || matches.length < fleet.replicas) return [];

  const reserved = matches.filter(({ state }) => state === 'Reserved');
  const closed = limits.capacity ? matches.filter((server) => isMarked(server, each)) : [];
  const unusable = closed.length > 0 ? closed : reserved;
  // Most reservations end within seconds. A closed server stays for as long as its players do.
  const isStuck = hasLasted(each) || (closed.length > 0 && roomFillsBuffer(fleet, limits));
  if (unusable.length === 0 || !isStuck) return [];

  const which = someOf(namesOf(unusable), 3);
  const [counts, prevention] =
    closed.length > 0
      ? [
          `the room on ${counted(closed.length, 'server')} that allocationOverflow has closed (${which})`,
          'To keep it from happening again, have the game lower its capacity to its count when it sees that mark.',
        ]
      : [
          `${counted(reserved.length, 'Reserved server')} (${which})`,
          "To keep it from happening again, give the game's call to Reserve() a duration, or keep the larger buffer.",
        ];
  const values = enlarged(limits, sizeOf(unusable, matches, fleet, limits));
  return [
    {
      severity: 'error',
      object: objectOf('Fleet', fleet),
      cause: `Players get no server from it. FleetAutoscaler ${autoscaler.name} counts ${counts} towards its buffer, so it starts no other.`,
      steps: [
        ...changeForNow(
          autoscaler,
          limits,
          values,
          `Raise the buffer to ${values.bufferSize}. No match ends:`,
        ),
        say(prevention),
      ],
      alike: closed.length > 0 ? 'closed' : 'reserved',
    },
  ];
}

/** Agones's own sum, in which a percentage is a share of the capacity that it aims for. */
function roomFillsBuffer({ inAll }: FleetDetail, { capacity, bufferSize }: Limits): boolean {
  const { count = 0, capacity: total = 0 } = (capacity && inAll[capacity.of]?.[capacity.key]) ?? {};
  if (typeof bufferSize === 'number') return total - count >= bufferSize;
  return total >= Math.ceil((count * 100) / (100 - parseInt(bufferSize)));
}

/** How much of the buffer these servers can take up: their number, or their share of the Fleet's capacity. */
function sizeOf(some: ListedServer[], all: ListedServer[], fleet: FleetDetail, { capacity }: Limits): number {
  const total = capacity && fleet.inAll[capacity.of]?.[capacity.key]?.capacity;
  return total ? Math.ceil((total * some.length) / all.length) : some.length;
}

function enlarged({ bufferSize, floor, ceiling, capacity }: Limits, extra: number): Record<string, number> {
  const size = extra + (typeof bufferSize === 'number' ? bufferSize : 1);
  const unit = capacity ? 'Capacity' : 'Replicas';
  return {
    bufferSize: size,
    [`max${unit}`]: ceiling + extra,
    // Agones refuses a floor that is set, and is below the buffer.
    ...(floor > 0 && floor < size && { [`min${unit}`]: size }),
  };
}
