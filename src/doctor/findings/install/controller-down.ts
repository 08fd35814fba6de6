// With no controller, no server starts or shuts down, although every status still looks as it did.
import { attempt, isUnread } from '../../../kubernetes/client/unread.js';
import type { Deployment } from '../../../kubernetes/kinds/deployments.js';
import { hasLabels, pods, type Pod } from '../../../kubernetes/kinds/pods.js';
import { latestFirst, warnings } from '../../../kubernetes/kinds/warnings.js';
import type { Finding } from '../../rendering/findings.js';
import { clip } from '../../../output/text.js';
import { restorable, restoreDeployment } from '../../evidence/backend.js';
import { controllerRbacMissing } from './controller-rbac-missing.js';
import { flatEach, knownCause, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { isOlderThan, NORMAL_START_MS } from '../../evidence/fleet-servers.js';
import { isActive } from '../../evidence/install.js';
import { installIncomplete } from './install-incomplete.js';

/** How a finding describes one of Agones's Deployments, and which checks may explain its outage. */
export interface Component {
  diagnosis: Diagnosis;
  name: string;
  /** What happens while it is down. */
  effect: string;
  causes: Diagnosis[];
}

export const controllerDown: Diagnosis = {
  id: 'controller-down',
  async find(run) {
    const all = await run.controllers();
    if (all.some(({ available }) => available)) return [];
    const component: Component = {
      diagnosis: controllerDown,
      name: 'controller',
      effect: 'Matches go on, but no server starts or shuts down, and no Fleet scales.',
      causes: [installIncomplete, controllerRbacMissing],
    };
    return flatEach(all, (controller) => outageOf(run, controller, component));
  },
};

export async function outageOf(
  run: DoctorRun,
  deployment: Deployment,
  component: Component,
): Promise<Found[]> {
  const { name, namespace, podLabels, replicas } = deployment;
  if (!(await isActive(run, namespace))) return [];
  const found = async (why: string, causedBy?: Finding): Promise<Found[]> => [
    {
      severity: 'error',
      object: `Deployment/${namespace}/${name}`,
      cause: `Agones's ${component.name} ${why}. ${component.effect}`,
      steps: [causedBy ? seeAbove(causedBy) : restoreDeployment(await restorable(run, deployment))],
      causedBy,
    },
  ];
  if (replicas === 0) return found('is scaled to 0');
  const cause = (await Promise.all(component.causes.map((check) => knownCause(run, check)))).find(Boolean);
  if (cause) return found(`has no available replica, because of ${cause.id}`, cause);

  const all = await run.orSkip(component.diagnosis, run.all(pods, namespace));
  const own = isUnread(all)
    ? []
    : all.filter(({ labels, endsAt }) => !endsAt && hasLabels(labels, podLabels));
  if (own.length > 0 && own.every(isStarting)) {
    run.note(
      `Agones's ${component.name} in ${namespace} is starting, as after a node drain. ${component.effect}`,
    );
    return [];
  }
  // Where no pod could be made or started, only an Event says why.
  const events = await run.orNote(`why ${name} is down`, attempt(run.all(warnings, namespace)));
  const trouble =
    own.find((pod) => pod.trouble)?.trouble ??
    (isUnread(events)
      ? undefined
      : events.toSorted(latestFirst).find(({ object }) => object.startsWith(`${name}-`)));
  return found(
    `has no available replica${trouble ? `: ${clip(`${trouble.reason}: ${trouble.message}`, 300)}` : ''}`,
  );
}

const isStarting = ({ trouble, restarted, createdAt }: Pod): boolean =>
  !trouble && !restarted && !isOlderThan(NORMAL_START_MS, createdAt);
