// Two FleetAutoscalers that are in force on one Fleet each undo the other's count.
import { groupBy } from '../../../collections.js';
import { activeFirst, autoscalers, isPaused, type Autoscaler } from '../../../agones/autoscalers.js';
import { fleetKey } from '../../../agones/fleets.js';
import { windowsOf } from '../../../agones/policies.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { listed } from '../../../output/text.js';
import type { Diagnosis, Found } from '../../run.js';

export const autoscalersOverlap: Diagnosis = {
  id: 'autoscalers-overlap',
  async find(run) {
    const all = (await run.autoscalers()).filter(({ fleet, deleting }) => !deleting && !isPaused(fleet));
    return [...groupBy(all, ({ namespace, fleet }) => fleetKey(namespace, fleet))].flatMap(
      ([fleet, group]): Found[] => {
        const withOverlap = (how: Overlap): Autoscaler[] =>
          group.filter((a) => group.some((b) => a !== b && overlapOf(a, b) === how));
        const [keep, ...others] = withOverlap('yes').sort(activeFirst);
        const unsure = withOverlap('unknown');
        if (!keep && unsure.length > 0)
          run.note(
            `FleetAutoscalers ${listed(namesOf(unsure))} name Fleet ${fleet}. Whether their cron periods ever meet is not checked.`,
            'cron',
          );
        if (!keep) return [];
        return [
          {
            severity: 'warning',
            alike: 'overlap',
            object: `Fleet/${fleet}`,
            cause: `FleetAutoscalers ${listed(namesOf([keep, ...others]))} name the same Fleet, so each undoes the other's count.`,
            steps: [
              {
                text: [
                  'Keep one. A Chain policy can combine several in it.',
                  `This keeps ${keep.name}, and deletes the rest with their settings:`,
                ],
                commands: remove(named(autoscalers.resource, others, keep.namespace)),
              },
            ],
          },
        ];
      },
    );
  },
};

type Overlap = 'yes' | 'no' | 'unknown';

/** Whether the two can be in force at the same time, now or later. */
function overlapOf(a: Autoscaler, b: Autoscaler): Overlap {
  const answers = windowsOf(a.policy).flatMap((x) =>
    windowsOf(b.policy).map((y): Overlap => {
      if (Math.max(x.start, y.start, Date.now()) >= Math.min(x.end, y.end)) return 'no';
      return x.periodic && y.periodic && !(a.active && b.active) ? 'unknown' : 'yes';
    }),
  );
  return (['yes', 'unknown'] as const).find((answer) => answers.includes(answer)) ?? 'no';
}
