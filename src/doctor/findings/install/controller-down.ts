// With no controller, no server starts or shuts down, although every status still looks as it did.
import { noController } from '../../../agones/install/controller.js';
import { seenIn } from '../../../kubernetes/client/unread.js';
import type { Deployment } from '../../../kubernetes/kinds/deployments.js';
import { namespaces } from '../../../kubernetes/kinds/namespaces.js';
import { hasLabels, pods, type Pod } from '../../../kubernetes/kinds/pods.js';
import { latestFirst, warnings } from '../../../kubernetes/kinds/warnings.js';
import type { Finding } from '../../rendering/findings.js';
import { clip } from '../../../output/text.js';
import { restoreDeployment } from '../../evidence/backend.js';
import { controllerRbacMissing } from './controller-rbac-missing.js';
import { flatEach, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { isOlderThan, SLOW_MS } from '../../evidence/fleet-servers.js';
import { installIncomplete } from './install-incomplete.js';

export const controllerDown: Diagnosis = {
  id: 'controller-down',
  async find(run) {
    const all = await run.controllers();
    if (!noController(all)) return [];
    const homes = await Promise.all(all.map(({ namespace }) => run.get(namespaces, namespace)));
    const down = all.filter((_, index) => homes[index]?.deleting === false);
    return flatEach(down, (controller) => describe(run, controller));
  },
};

async function describe(run: DoctorRun, controller: Deployment): Promise<Found[]> {
  const { name, namespace, podLabels, replicas } = controller;
  const found = (why: string, causedBy?: Finding): Found[] => [
    {
      severity: 'error',
      object: `Deployment/${namespace}/${name}`,
      cause: `Agones's controller ${why}. Matches go on, but no server starts or shuts down, and no Fleet scales.`,
      steps: [causedBy ? seeAbove(causedBy) : restoreDeployment(controller)],
      causedBy,
    },
  ];
  if (replicas === 0) return found('is scaled to 0');
  for (const diagnosis of [installIncomplete, controllerRbacMissing]) {
    const [cause] = await run.causes(diagnosis);
    if (cause) return found(`has no available replica, because of ${cause.id}`, cause);
  }
  const all = seenIn(await run.partOf(controllerDown, run.all(pods, namespace)));
  const own = all.filter(({ labels, endsAt }) => !endsAt && hasLabels(labels, podLabels));
  if (own.length > 0 && own.every(isStarting)) {
    run.note(
      `Agones's controller in ${namespace} is starting, as after a node drain. No server starts until it is up.`,
    );
    return [];
  }
  // Where no pod could be made or started, only an Event says why.
  const events = seenIn(await run.partOf(controllerDown, run.all(warnings, namespace)));
  const trouble =
    own.find((pod) => pod.trouble)?.trouble ??
    events.filter(({ object }) => object.startsWith(`${name}-`)).sort(latestFirst)[0];
  return found(
    `has no available replica${trouble ? `: ${clip(`${trouble.reason}: ${trouble.message}`, 300)}` : ''}`,
  );
}

const isStarting = ({ trouble, restarted, createdAt }: Pod): boolean =>
  !trouble && !restarted && !isOlderThan(SLOW_MS, createdAt);
