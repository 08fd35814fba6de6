// Has Helm remove a release of Agones. It is the one program that `teardown` calls.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CONTROLLER_DEPLOYMENT, controllers } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { noDeadline } from '../../deadline.js';
import { helmRevisions } from '../../kubernetes/deploy-tools/helm.js';
import type { HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { messageOf } from '../../errors.js';
import { helm, inNamespace, pinned } from '../../output/command.js';
import { rightsTo, type Action } from './action.js';
import { DELETION_MS, type Run } from './run.js';

export function uninstallRelease(release: HelmRelease, mayBeGone: boolean): Action {
  const { name, namespace } = release;
  const uninstall = ['uninstall', name, ...inNamespace(namespace)];
  const { crds, clusterRoles, clusterRoleBindings, validating, mutating, apiServices } = RESOURCES;
  return {
    // With its hook, by which the guard judges it.
    commands: [helm(...uninstall, ...(mayBeGone ? ['--ignore-not-found'] : []), '--timeout=5m')],
    description: [`Uninstall Helm release ${name}, without its hooks`],
    rights: [
      ...rightsTo({ resource: RESOURCES.secrets, namespace }, 'list', 'update', 'delete'),
      ...rightsTo({ resource: RESOURCES.deployments, namespace }, 'delete'),
      ...[crds, clusterRoles, clusterRoleBindings, validating, mutating, apiServices].flatMap((resource) =>
        rightsTo({ resource }, 'delete'),
      ),
    ],
    needsNoGames: true,
    check: () =>
      runHelm(['version']).catch((error: unknown) => {
        throw new Error(`Agones is a Helm release, so this needs helm on PATH: ${messageOf(error)}`, {
          cause: error,
        });
      }),
    async carryOut(run) {
      // The games have just been seen to be gone, and the hook stalls when its pod cannot run.
      const [[, ...args] = []] = pinned(helm(...uninstall, '--no-hooks', '--ignore-not-found'), run.target);
      run.journal.lost('Helm release, whole or in part', `${namespace}/${name}`);
      await runHelm(args, run.signal);
      await confirmGone(release, run);
      run.journal.changed('uninstalled', { plural: 'Helm release' }, release);
    },
  };
}

async function runHelm(args: string[], signal?: AbortSignal): Promise<void> {
  await promisify(execFile)('helm', args, { signal, timeout: DELETION_MS });
}

/** With --ignore-not-found, Helm also succeeds when it has lost the release, or looks for it in the wrong place. */
async function confirmGone({ name, namespace }: HelmRelease, { live }: Run): Promise<void> {
  const [revisions, controller] = await Promise.all([
    live.all(helmRevisions, noDeadline(), namespace),
    live.get(controllers, noDeadline(), CONTROLLER_DEPLOYMENT, namespace),
  ]);
  if (revisions.some(({ release }) => release === name))
    throw new Error(`helm reported success, but release ${name} is still there`);
  if (controller?.release?.name === name && !controller.deleting)
    throw new Error(
      `helm has no record of release ${name}, and removed nothing. Delete Deployment ${namespace}/${CONTROLLER_DEPLOYMENT} first`,
    );
}
