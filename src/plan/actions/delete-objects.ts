// Deletes parts of an install, or a namespace, and waits until they have gone.
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { inParallel } from '../../kubernetes/client/writer.js';
import { remove } from '../kubectl/commands.js';
import { describeTarget, isEmpty, type Target } from '../kubectl/target.js';
import { rightsToDelete, type Action } from './action.js';
import { deleteOne, readTarget, untilGone, type Run } from './run.js';

/** No action if there is nothing to delete. */
export function deleteObjects(...all: Target[]): Action[] {
  const targets = all.filter((target) => !isEmpty(target));
  const action: Action = {
    commands: remove(...targets),
    description: targets.map((target) => `Delete ${describeTarget(target)}`),
    rights: targets.flatMap(rightsToDelete),
    needsNoGames: true,
    async carryOut(run) {
      for (const target of targets) await deleteAll(run, target);
    },
  };
  return targets.length > 0 ? [action] : [];
}

async function deleteAll(run: Run, target: Target): Promise<void> {
  const living = (await readTarget(run, target)).filter(({ deleting }) => !deleting);
  await inParallel(living, (object) => deleteOne(run, target.resource, object, 'same'));
  await untilGone(run, target, async () => {
    if (target.resource !== RESOURCES.namespaces) return readTarget(run, target, true);
    // Rights that a Role gave go with its namespace, whose deletion nothing can call off by then.
    const left = await ifPermitted(readTarget(run, target));
    if (!isUnread(left)) return left;
    run.progress.note('Its deletion is under way. Your rights have gone with it, so its end cannot be seen.');
    return [];
  });
}
