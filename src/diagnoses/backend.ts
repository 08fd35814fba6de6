// What stands behind a Service, and how to bring it back.
import { scale } from '../kubectl/commands.js';
import { one } from '../kubectl/target.js';
import { deployments, type Deployment } from '../kubernetes/deployments.js';
import { services, type ServiceRef } from '../kubernetes/services.js';
import { inNamespace, kubectl, type Command } from '../output/command.js';
import type { Step } from '../output/message.js';
import type { DoctorRun } from './diagnosis.js';

export interface Backend {
  service: ServiceRef;
  /** As in "Service ns/name". */
  label: string;
  gone: boolean;
  deployments: Deployment[];
  /** It has Deployments, and none is available. */
  down: boolean;
}

/** Never throws: whoever asks has a finding already, and must not lose it for want of detail. */
export async function backendOf(run: DoctorRun, service: ServiceRef): Promise<Backend> {
  const { name, namespace } = service;
  const [found, candidates] = await Promise.all([
    run.get(services, name, namespace).catch(() => ({ selector: {} })),
    run.all(deployments, namespace).catch(() => []),
  ]);
  const wanted = Object.entries(found?.selector ?? {});
  const behind = candidates.filter(
    ({ podLabels }) => wanted.length > 0 && wanted.every(([key, value]) => podLabels[key] === value),
  );
  const down = behind.length > 0 && !behind.some(({ available }) => available);
  return { service, label: `Service ${namespace}/${name}`, gone: !found, deployments: behind, down };
}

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
