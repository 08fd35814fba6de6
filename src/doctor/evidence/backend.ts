// What stands behind a Service, and how to bring it back.
import { isUnread } from '../../kubernetes/client/unread.js';
import { scale } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { deployments, type Deployment } from '../../kubernetes/kinds/deployments.js';
import { hasLabels } from '../../kubernetes/kinds/pods.js';
import { services, type ServiceRef } from '../../kubernetes/kinds/services.js';
import { inNamespace, kubectl, type Command } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import type { DoctorRun } from '../run.js';

export interface Backend {
  service: ServiceRef;
  /** As in "Service ns/name". */
  label: string;
  /** `empty`: no Deployment stands behind it. `down`: some do, and none is available. */
  state: 'gone' | 'empty' | 'down' | 'up' | 'unknown';
  deployments: Deployment[];
}

/** Never throws: whoever asks has a finding already, and must not lose it for want of detail. */
export async function backendOf(run: DoctorRun, service: ServiceRef): Promise<Backend> {
  const { name, namespace } = service;
  const label = `Service ${namespace}/${name}`;
  const question = `what runs behind ${label}`;
  const found = await run.detail(question, run.get(services, name, namespace));
  if (!found) return { service, label, state: 'gone', deployments: [] };
  const candidates = await run.detail(question, run.all(deployments, namespace));
  if (isUnread(found) || isUnread(candidates)) return { service, label, state: 'unknown', deployments: [] };
  const behind = candidates.filter(({ podLabels }) => hasLabels(podLabels, found.selector));
  const state = behind.length === 0 ? 'empty' : behind.some(({ available }) => available) ? 'up' : 'down';
  return { service, label, state, deployments: behind };
}

export const isMissing = ({ state }: Backend): boolean => state === 'gone' || state === 'empty';

const about = ({ name, namespace }: Deployment): string[] => [
  `deployment/${name}`,
  ...inNamespace(namespace),
];

export const awaitRollout = (deployment: Deployment): Command =>
  kubectl('rollout', 'status', ...about(deployment), '--timeout=5m');

export const restart = (deployment: Deployment): Command[] => [
  deployment.replicas === 0
    ? scale(one(deployments, deployment), 1)
    : kubectl('rollout', 'restart', ...about(deployment)),
  awaitRollout(deployment),
];

export const restartStep = (text: string, backend?: Backend): Step =>
  backend?.deployments.length
    ? { text: [`${text}:`], commands: backend.deployments.flatMap(restart) }
    : say(`${text}.`);

const lookAtPods = (namespace: string): Command =>
  kubectl('get', 'pods', ...inNamespace(namespace), '-o', 'wide');

export const restoreDeployment = (deployment: Deployment): Step =>
  deployment.replicas === 0
    ? {
        text: [`Restore Deployment ${deployment.name}, which is scaled to 0:`],
        commands: restart(deployment),
      }
    : {
        text: [
          `Restore Deployment ${deployment.name}. See why its pods do not serve, fix that, and restart it:`,
        ],
        commands: [lookAtPods(deployment.namespace), ...restart(deployment)],
      };

export const restore = ({ service, label, deployments: behind }: Backend): Step[] =>
  behind.length > 0
    ? behind.map(restoreDeployment)
    : [
        {
          text: [`Restore what ran behind ${label}. This shows what runs there now:`],
          commands: [lookAtPods(service.namespace)],
        },
      ];
