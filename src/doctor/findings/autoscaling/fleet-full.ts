// Every server has a match, and the autoscaler may add no more.
import { describeMatches } from '../../../agones/games.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { changeBounds, changeForNow } from '../../../plan/autoscalers/change-count.js';
import { isIdle, objectOf, type FleetServers } from '../../evidence/fleet-servers.js';
import { limitsOf } from '../../evidence/limits.js';
import type { Diagnosis, Found } from '../../run.js';
import { fleetsNotServing } from '../../serving/fleet-states.js';

export const fleetFull: Diagnosis = {
  id: 'fleet-full',
  find: async (run) => (await fleetsNotServing(run)).flatMap(check),
};

function check({ fleet, servers, autoscalers: [autoscaler] }: FleetServers): Found[] {
  const matches = servers.filter(isMatch).length;
  const limits = autoscaler && limitsOf(autoscaler);
  if (!limits || fleet.replicas === 0 || matches < fleet.replicas || servers.some(isIdle)) return [];
  const { ceiling, capacity } = limits;
  const used = capacity ? (fleet.inAll[capacity.of]?.[capacity.key]?.capacity ?? 0) : matches;
  const perServer = (capacity && fleet.perServer[capacity.of]?.[capacity.key]?.capacity) ?? 1;
  if (used + perServer <= ceiling) return [];

  const field = capacity ? 'maxCapacity' : 'maxReplicas';
  const raised = ceiling + Math.max(perServer, Math.ceil(ceiling / 2));
  const { type, buffer } = autoscaler.policy;
  return [
    {
      severity: 'error',
      object: objectOf('Fleet', fleet),
      cause:
        `Nothing is Ready: it has ${describeMatches(matches)}, and FleetAutoscaler ${autoscaler.name} is at its ` +
        `${field} of ${ceiling}. Allocations fail until a match ends.`,
      steps:
        type === 'Buffer' && buffer
          ? changeBounds(autoscaler, buffer, matches + 1)
          : changeForNow(
              autoscaler,
              limits,
              { [field]: raised },
              `Raise the ceiling from ${ceiling} to ${raised}:`,
            ),
      alike: 'full',
    },
  ];
}
