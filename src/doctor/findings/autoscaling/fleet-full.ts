// Every server has a match, and the autoscaler may add no more.
import { autoscalers, type Autoscaler } from '../../../agones/autoscalers.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { describeMatches } from '../../../agones/games.js';
import { patchPaths } from '../../../plan/kubectl/commands.js';
import { dropEndedSteps, nextEndNotes } from '../../../plan/kubectl/schedules.js';
import { one } from '../../../plan/kubectl/target.js';
import type { Command } from '../../../output/command.js';
import type { Step } from '../../../output/message.js';
import { counted } from '../../../output/text.js';
import { changeBounds } from '../../../plan/autoscalers/change-count.js';
import { ceilingOf, type Ceiling } from '../../evidence/ceiling.js';
import type { Diagnosis, DoctorRun, Found } from '../../run.js';
import { fleetServers, isIdle, objectOf, type FleetServers } from '../../evidence/fleet-servers.js';

export const fleetFull: Diagnosis = {
  id: 'fleet-full',
  find: async (run) => (await fleetServers(run)).flatMap((each) => check(run, each)),
};

function check(run: DoctorRun, { fleet, servers, autoscalers: [autoscaler] }: FleetServers): Found[] {
  const matches = servers.filter(isMatch).length;
  if (fleet.replicas === 0 || matches < fleet.replicas || servers.some(isIdle)) return [];
  const ceiling = autoscaler?.active ? ceilingOf(autoscaler) : undefined;
  if (!autoscaler || !ceiling) {
    const why = autoscaler?.active
      ? `FleetAutoscaler ${autoscaler.name} has not raised that`
      : 'no autoscaler raises that';
    run.note(
      `Fleet ${fleet.namespace}/${fleet.name} has no Ready server: matches fill its count, and ${why}.`,
      'filled',
    );
    return [];
  }
  const { value, capacity } = ceiling;
  const total = capacity && fleet.inAll[capacity.of]?.[capacity.key];
  const perServer = (capacity && fleet.perServer[capacity.of]?.[capacity.key]?.capacity) ?? 1;
  if ((capacity ? (total?.capacity ?? 0) : matches) + perServer <= value) return [];

  const room = (total?.capacity ?? 0) - (total?.count ?? 0);
  const effect =
    room > 0
      ? `Only ${counted(room, 'place')} on running servers ${room === 1 ? 'is' : 'are'} left`
      : 'Allocations fail until a match ends';
  const { type, buffer } = autoscaler.policy;
  return [
    {
      severity: room > 0 ? 'warning' : 'error',
      object: objectOf('Fleet', fleet),
      cause:
        `Nothing is Ready: it has ${describeMatches(matches)}, and FleetAutoscaler ${autoscaler.name} is at its ` +
        `${capacity ? 'maxCapacity' : 'maxReplicas'} of ${value}. ${effect}.`,
      steps:
        type === 'Buffer' && buffer
          ? changeBounds(autoscaler, buffer, matches + 1)
          : raise(autoscaler, ceiling, perServer),
      alike: 'full',
    },
  ];
}

function raise(autoscaler: Autoscaler, { value, path }: Ceiling, perServer: number): Step[] {
  const raised = value + Math.max(perServer, Math.ceil(value / 2));
  // With the test, a late paste cannot overwrite someone's new setting.
  const set = (from: number, to: number): Command =>
    patchPaths(one(autoscalers, autoscaler), [
      { op: 'test', path, value: from },
      { op: 'replace', path, value: to },
    ]);
  return [
    ...dropEndedSteps(autoscaler),
    {
      text: [`Raise the ceiling from ${value} to ${raised}:`],
      commands: [set(value, raised)],
      after: ['If a deploy tool applies this autoscaler, change it there too.'],
    },
    {
      text: ['Later, restore the ceiling that it had:'],
      commands: [set(raised, value)],
      after: nextEndNotes(autoscaler),
    },
  ];
}
