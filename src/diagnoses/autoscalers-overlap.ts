// Two FleetAutoscalers on one Fleet each undo the other's count.
import { activeFirst, autoscalers } from '../agones/autoscalers.js';
import { fleetKey } from '../agones/fleets.js';
import { namesOf } from '../cluster/metadata.js';
import { listed } from '../output/text.js';
import { named, remove } from '../plan/action.js';
import { groupBy, type Diagnosis, type Found } from './diagnosis.js';

export const autoscalersOverlap: Diagnosis = {
  id: 'autoscalers-overlap',
  async find(run) {
    const byFleet = groupBy(await run.all(autoscalers), ({ namespace, fleet }) => fleetKey(namespace, fleet));
    return [...byFleet].flatMap(([fleet, group]): Found[] => {
      const [keep, ...others] = group.toSorted(activeFirst);
      if (!keep || others.length === 0) return [];
      const text = [
        'Keep one. A Chain policy can combine several in it.',
        `This keeps ${keep.name}, and deletes the rest with their settings:`,
      ];
      return [
        {
          severity: 'warning',
          object: `Fleet/${fleet}`,
          cause: `FleetAutoscalers ${listed(namesOf(group))} name the same Fleet, so each undoes the other's count.`,
          steps: [
            {
              text,
              actions: remove(named(autoscalers.resource, others, keep.namespace)),
            },
          ],
        },
      ];
    });
  },
};
