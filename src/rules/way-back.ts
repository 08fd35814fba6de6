// A deploy is many requests, and refusing one does not undo the others. So its denial leads with the way back.
import { isArgoCd } from '../kubernetes/deploy-tools/argo-cd.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { say, type Message, type Step } from '../output/message.js';
import { remove } from '../plan/kubectl/commands.js';
import type { Target } from '../plan/kubectl/target.js';

export interface RefusedDeletion {
  kind: string;
  object: ObjectInfo;
  user: string;
}

const REVERT =
  "To go back, revert the commit, and terminate the running sync. Until then Argo CD applies nothing, so the Application's other renamed games may be offline.";

const APPLY_AGAIN =
  'If the same command deleted other objects, apply your manifests again to have them back.';

/**
 * `condition` completes the warning "run this again once ...", since `helm uninstall` prints warnings and hides the
 * denial. It must fit in 76 characters, or its end is cut off.
 */
export function wayBack(
  { kind, object, user }: RefusedDeletion,
  condition: string,
): Pick<Message, 'outcome' | 'warnings'> {
  if (isArgoCd(user)) return { outcome: say(`This ${kind} was not deleted. ${REVERT}`) };
  // `kubectl replace --force` and Terraform delete first, and create nothing once a deletion is refused.
  if (!object.release) return { outcome: say(`This ${kind} was not deleted. ${APPLY_AGAIN}`) };
  return {
    outcome: say(
      `This ${kind} was not deleted, but Helm may have changed the rest of release ${object.release.name}. To go back, run the \`helm rollback\` that \`agones-guard doctor\` prints.`,
    ),
    warnings: [
      'agones-guard: to go back, run the `helm rollback` that `agones-guard doctor` prints',
      `agones-guard: to go on, run this again once ${condition}`,
    ],
  };
}

/** Argo CD's way back as a sentence, for Events and for denials that do not use `wayBack`. Empty for other users. */
export const revertAdvice = (user: string): string[] => (isArgoCd(user) ? [REVERT] : []);

/** A deploy tool must finish its own work, so kubectl is offered only for an object that has none. */
export function deleteAfterWait({ kind, object, user }: RefusedDeletion, target: Target): Step {
  if (isArgoCd(user)) return say('Only once the wait has succeeded, sync again.');
  return object.release
    ? say('Only once the wait has succeeded, run your command again.')
    : { text: [`Only once the wait has succeeded, delete the ${kind}.`], commands: remove(target) };
}
