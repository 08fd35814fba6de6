// The way back from a drain that has not finished. All that it needs is in the objects' annotations.
import { autoscalers, pausedName } from '../agones/autoscalers.js';
import { fleets } from '../agones/fleets.js';
import { FLEET_LABEL, gameServerSets } from '../agones/game-servers.js';
import type { Games } from '../agones/games.js';
import { DRAINED_FROM, PAUSED_FOR } from '../names.js';
import { one, type Action, type Step, type Target } from '../plan/action.js';
import type { Objects } from './objects.js';

export async function undoSteps({ namespace, fleet }: Games, objects: Objects): Promise<Step[]> {
  const labelSelector = fleet && `${FLEET_LABEL}=${fleet}`;
  const drained = async (target: Target): Promise<Action[]> =>
    (await objects.read(target)).flatMap((item): Action[] => {
      const [own, replicas] = [one(target, item), Number(item.drainedFrom)];
      if (!Number.isInteger(replicas)) return [];
      return [
        { type: 'scale', target: own, replicas },
        { type: 'annotate', target: own, annotations: { [DRAINED_FROM]: null } },
      ];
    });
  const [ofFleets, ofSets, scalers] = await Promise.all([
    drained({ resource: fleets.resource, namespace, names: fleet ? [fleet] : undefined }),
    drained({ resource: gameServerSets.resource, namespace, labelSelector }),
    objects.read({ resource: autoscalers.resource, namespace }),
  ]);
  const resume = scalers
    .filter(
      ({ pausedFor, fleetName }) =>
        pausedFor && fleetName === pausedName(pausedFor) && (!fleet || pausedFor === fleet),
    )
    .map((item): Action => ({
      type: 'patch',
      target: one(autoscalers, item),
      patch: { metadata: { annotations: { [PAUSED_FOR]: null } }, spec: { fleetName: item.pausedFor } },
    }));
  // The counts come first: once an autoscaler has resumed, the guard denies them.
  const actions = [...ofFleets, ...ofSets, ...resume];
  return actions.length > 0 ? [{ text: ['To restore service instead:'], actions }] : [];
}
