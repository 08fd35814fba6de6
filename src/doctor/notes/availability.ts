// Fleets that give players no server by design.
import type { DoctorRun } from '../run.js';
import type { FleetState } from '../serving/fleet-states.js';

export function noteAvailability(run: DoctorRun, { fleet, availability }: FleetState): void {
  const label = `Fleet ${fleet.namespace}/${fleet.name}`;
  if (availability.state === 'full')
    run.note(
      `${label} is full: every server that it wants has a match, and no autoscaler adds more.`,
      'full',
    );
  // A cluster may have many parked Fleets, so this is only for someone who asks about one.
  if (availability.state === 'parked' && run.fleet)
    run.note(`${label} is parked, so players get no server from it: it wants none, and ${availability.why}.`);
}
