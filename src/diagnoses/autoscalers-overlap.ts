// Two FleetAutoscalers on one Fleet each undo the other's count.
import { qualified } from '../cluster/call.js';
import { autoscalers, fleetKey } from '../cluster/game-kinds.js';
import { inNamespace, removeNamed } from '../explain/command.js';
import { listed } from '../explain/text.js';
import { activeFirst } from '../rules/fleet-replicas.js';
import { names } from '../rules/namespace-deletion.js';
import { groupBy, type Diagnosis, type Found } from './examination.js';

export const autoscalersOverlap: Diagnosis = {
  id: 'autoscalers-overlap',
  async run(exam) {
    const byFleet = groupBy(await exam.all(autoscalers), ({ namespace, fleet }) =>
      fleetKey(namespace, fleet),
    );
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
          cause: `FleetAutoscalers ${listed(names(group))} name the same Fleet, so each undoes the other's count.`,
          steps: [
            {
              text,
              commands: removeNamed(
                qualified(autoscalers.resource),
                names(others),
                ...inNamespace(keep.namespace),
              ),
            },
          ],
        },
      ];
    });
  },
};
