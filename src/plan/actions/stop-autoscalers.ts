// Keeps the games from growing, by a pause of their autoscalers that can be undone.
import { autoscalers, isPaused, namesFleet, pausedName, type Autoscaler } from '../../agones/autoscalers.js';
import type { Games } from '../../agones/games.js';
import { hasEnded } from '../../agones/policies.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { landed } from '../../kubernetes/client/writer.js';
import { patch } from '../kubectl/commands.js';
import { dropEndedSteps, endedEntries, nextEndNotes } from '../kubectl/schedules.js';
import { describeTarget, one } from '../kubectl/target.js';
import { PAUSED_FOR } from '../../names.js';
import { rightsTo, type Action } from './action.js';
import { deleteOne, writeEach, type Owners, type Run } from './run.js';

export function stopAutoscalers(games: Games): Action {
  const { namespace, fleet, noController } = games;
  const all = games.autoscalers.items;
  const target = { resource: autoscalers.resource, namespace, names: fleet ? namesOf(all) : undefined };
  // With no controller they do nothing, and Agones's webhook may be too dead to accept a pause.
  const pauses = !noController;
  const which = fleet ? `the autoscalers of Fleet ${fleet}` : describeTarget(target);
  const drops = all.filter((each) => pauses && endedEntries(each) && !hasEnded(each.policy));
  return {
    description: [
      pauses ? `Pause ${which}, and delete them after the drain` : `Delete ${which}`,
      ...drops.map(describeDrop),
    ],
    rights: all.length > 0 ? rightsTo(target, 'list', 'patch', 'delete') : [],
    carryOut: async (run) =>
      (pauses ? pauseAutoscalers : deleteAutoscalers)(run, await run.readOwners(), fleet),
  };
}

const describeDrop = (autoscaler: Autoscaler): string =>
  `Drop the ended Schedule ${endedEntries(autoscaler)} from ${autoscaler.namespace}/${autoscaler.name} for good, or Agones refuses the pause`;

/** An autoscaler may be pointed at another Fleet at any moment. */
const scales = (autoscaler: Autoscaler, fleet?: string): boolean => !fleet || namesFleet(autoscaler, fleet);

export function pauseAutoscalers(run: Run, owners: Owners, only?: string): Promise<void> {
  const { journal, writer, progress } = run;
  const { resource } = autoscalers;
  return writeEach(run, autoscalers, owners.autoscalers, async (autoscaler) => {
    const { fleet, pausedFor, policy } = autoscaler;
    const isOurs = scales(autoscaler, only);
    // One whose Schedules have all ended never scales again.
    const needsPause = isOurs && !isPaused(fleet) && !hasEnded(policy);
    const original = needsPause ? fleet : isOurs && pausedFor;
    const resume = patch(one(autoscalers, autoscaler), {
      metadata: { annotations: { [PAUSED_FOR]: null } },
      spec: { fleetName: original },
    });
    // A Schedule may end while it is paused.
    const drops = needsPause ? [] : dropEndedSteps(autoscaler);
    const undo = {
      commands: [...drops.flatMap(({ commands }) => commands), resume],
      notes: [...drops.flatMap(({ text }) => text), ...nextEndNotes(autoscaler)],
    };
    journal.setUndo(resource, autoscaler, original && !hasEnded(policy) ? undo : undefined);
    if (!needsPause) return undefined;

    const ended = endedEntries(autoscaler);
    if (ended) progress.note(describeDrop(autoscaler));
    const written = await writer.patch(resource, autoscaler, 'unchanged', {
      metadata: { annotations: { [PAUSED_FOR]: fleet } },
      spec: {
        fleetName: pausedName(fleet),
        policy: ended ? { chain: policy.chain?.filter((entry) => !hasEnded(entry)) } : undefined,
      },
    });
    if (landed(written)) journal.changed('paused', resource, autoscaler);
    if (landed(written) && ended) journal.lost('ended Schedules', `${ended} of ${autoscaler.name}`);
    return written;
  });
}

export const deleteAutoscalers = (run: Run, owners: Owners, only?: string): Promise<void> =>
  writeEach(run, autoscalers, owners.autoscalers, async (autoscaler) =>
    scales(autoscaler, only) ? deleteOne(run, autoscalers.resource, autoscaler, 'unchanged') : undefined,
  );
