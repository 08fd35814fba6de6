// Pauses autoscalers in a way that can be undone, and deletes them.
import { autoscalers, isPaused, namesFleet, pausedName, type Autoscaler } from '../../agones/autoscalers.js';
import { hasEnded } from '../../agones/policies.js';
import { landed } from '../../kubernetes/client/writer.js';
import { patch } from '../../plan/kubectl/commands.js';
import { describeDrop, dropEndedSteps, endedEntries, nextEndNotes } from '../../plan/kubectl/schedules.js';
import { one } from '../../plan/kubectl/target.js';
import { PAUSED_FOR } from '../../names.js';
import { deleteOne, writeEach, type Owners, type Run } from './run.js';

/** Checked before each write, since an autoscaler can be pointed at another Fleet at any moment. */
const isInScope = (autoscaler: Autoscaler, { games: { fleet } }: Run): boolean =>
  !fleet || namesFleet(autoscaler, fleet);

export function pauseAutoscalers(run: Run, owners: Owners): Promise<void> {
  const { journal, writer, progress } = run;
  const { resource } = autoscalers;
  return writeEach(run, autoscalers, owners.autoscalers, async (autoscaler) => {
    const { fleet, pausedFor, policy } = autoscaler;
    const inScope = isInScope(autoscaler, run);
    // An autoscaler whose Schedules have all ended never scales again.
    const needsPause = inScope && !isPaused(fleet) && !hasEnded(policy);
    const original = needsPause ? fleet : inScope && pausedFor;
    const resume = patch(one(autoscalers, autoscaler), {
      metadata: { annotations: { [PAUSED_FOR]: null } },
      spec: { fleetName: original },
    });
    // A Schedule may have ended while the autoscaler was paused. The undo must then remove that Schedule first.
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

export const deleteAutoscalers = (run: Run, owners: Owners): Promise<void> =>
  writeEach(run, autoscalers, owners.autoscalers, async (autoscaler) =>
    isInScope(autoscaler, run) ? deleteOne(run, autoscalers.resource, autoscaler, 'unchanged') : undefined,
  );
