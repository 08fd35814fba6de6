// With no controller, no server starts or shuts down, although every status still looks as it did.
import { noController } from '../agones/controller.js';
import { isUnread } from '../cluster/unread.js';
import type { Deployment } from '../kubernetes/deployments.js';
import { namespaces } from '../kubernetes/namespaces.js';
import { hasLabels, pods } from '../kubernetes/pods.js';
import { latestFirst, warnings } from '../kubernetes/warnings.js';
import type { Step } from '../output/message.js';
import { clip } from '../output/text.js';
import { restoreDeployment } from './backend.js';
import { controllerRbacMissing } from './controller-rbac-missing.js';
import { seeAbove, type Diagnosis, type DoctorRun, type Found } from './diagnosis.js';
import { installIncomplete } from './install-incomplete.js';

export const controllerDown: Diagnosis = {
  id: 'controller-down',
  async find(run) {
    const all = await run.controllers();
    if (!noController(all)) return [];
    const homes = await Promise.all(all.map(({ namespace }) => run.get(namespaces, namespace)));
    const down = all.filter((_, index) => homes[index]?.deleting === false);
    return Promise.all(down.map((controller) => describe(run, controller)));
  },
};

async function describe(run: DoctorRun, controller: Deployment): Promise<Found> {
  const found = (why: string, steps: Step[]): Found => ({
    severity: 'error',
    object: `Deployment/${controller.namespace}/${controller.name}`,
    cause: `Agones's controller ${why}. Matches go on, but no server starts or shuts down, and no Fleet scales.`,
    steps,
  });
  if (controller.replicas === 0) return found('is scaled to 0', [restoreDeployment(controller)]);
  for (const cause of [installIncomplete, controllerRbacMissing]) {
    if ((await run.causes(cause)).length > 0)
      return found(`has no available replica, because of ${cause.id}`, [seeAbove(cause)]);
  }
  const trouble = await run.partOf(controllerDown, troubleOf(run, controller));
  return found(`has no available replica${trouble && !isUnread(trouble) ? `: ${clip(trouble, 300)}` : ''}`, [
    restoreDeployment(controller),
  ]);
}

/** What its pods say or, where none could be made or started, the latest warning about them. */
async function troubleOf(
  run: DoctorRun,
  { name, namespace, podLabels }: Deployment,
): Promise<string | undefined> {
  const [all, events] = await Promise.all([run.all(pods, namespace), run.all(warnings, namespace)]);
  const own = all.filter(({ labels }) => hasLabels(labels, podLabels));
  const event = events.filter((each) => each.object.startsWith(`${name}-`)).sort(latestFirst)[0];
  return own.find(({ trouble }) => trouble)?.trouble ?? (event && `${event.reason}: ${event.message}`);
}
