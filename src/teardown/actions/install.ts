// Removes an install of Agones, or a namespace. Helm is the only program that `teardown` calls.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CONTROLLER_DEPLOYMENT, controllers, type Crd } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { inParallel, landed } from '../../kubernetes/client/writer.js';
import { noDeadline } from '../../deadline.js';
import { helmRevisions } from '../../kubernetes/deploy-tools/helm.js';
import { marksOf, type HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace, pinned } from '../../output/command.js';
import { annotate } from '../../plan/kubectl/commands.js';
import { named, type Target } from '../../plan/kubectl/target.js';
import { deleteOne, DELETION_MS, readTarget, untilGone, type Run } from './run.js';

/** Deletes each target's objects, and waits until they have gone before it starts on the next. */
export async function deleteObjects(run: Run, targets: Target[]): Promise<void> {
  for (const target of targets) {
    const remaining = (await readTarget(run, target)).filter(({ deleting }) => !deleting);
    await inParallel(remaining, (object) => deleteOne(run, target.resource, object, 'same'));
    await untilGone(run, target, async () => {
      if (target.resource !== RESOURCES.namespaces) return readTarget(run, target, true);
      // The user's Role is deleted with the namespace, so this read may be forbidden. The deletion finishes anyway.
      const left = await ifPermitted(readTarget(run, target));
      if (!isUnread(left)) return left;
      run.progress.note(
        'The namespace is being deleted. Your rights went with it, so this cannot wait for the end.',
      );
      return [];
    });
  }
}

export function handOverCrds({ writer, journal }: Run, crds: Crd[], to?: HelmRelease): Promise<void> {
  const resource = RESOURCES.crds;
  return inParallel(crds, async (crd) => {
    journal.setUndo(resource, crd, { commands: [annotate(named(resource, [crd]), marksOf(crd.release))] });
    const written = await writer.patch(resource, crd, 'same', { metadata: { annotations: marksOf(to) } });
    if (landed(written)) journal.changed('annotated', resource, crd);
  });
}

export async function uninstallRelease(run: Run, release: HelmRelease): Promise<void> {
  const { name, namespace } = release;
  // The hook is not needed, since the games have gone, and it stalls if its pod cannot run.
  const command = helm('uninstall', name, ...inNamespace(namespace), '--no-hooks', '--ignore-not-found');
  const [[, ...args] = []] = pinned(command, run.target);
  run.journal.lost('Helm release, whole or in part', `${namespace}/${name}`);
  await runHelm(args, run.signal);

  // With --ignore-not-found, Helm also succeeds if it has no record of the release.
  const [revisions, controller] = await Promise.all([
    run.live.all(helmRevisions, noDeadline(), namespace),
    run.live.get(controllers, noDeadline(), CONTROLLER_DEPLOYMENT, namespace),
  ]);
  if (revisions.some((revision) => revision.release === name))
    throw new Error(`helm reported success, but release ${name} is still there`);
  if (controller?.release?.name === name && !controller.deleting)
    throw new Error(
      `helm has no record of release ${name}, and removed nothing. Delete Deployment ${namespace}/${CONTROLLER_DEPLOYMENT} first`,
    );
  run.journal.changed('uninstalled', { plural: 'Helm release' }, release);
}

export async function runHelm(args: string[], signal?: AbortSignal): Promise<void> {
  await promisify(execFile)('helm', args, { signal, timeout: DELETION_MS });
}
