// The Deployments behind a Service, and the steps that restore them.
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { LAST_APPLIED, stringAt } from '../../kubernetes/client/metadata.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { scale } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { deployments, type Deployment } from '../../kubernetes/kinds/deployments.js';
import { hasLabels } from '../../kubernetes/kinds/pods.js';
import { services, type ServiceRef } from '../../kubernetes/kinds/services.js';
import { inNamespace, kubectl, type Command } from '../../output/command.js';
import type { Step } from '../../output/message.js';
import type { DoctorRun } from '../run.js';
import { countIn } from './fleets.js';
import { recordOf } from './releases.js';

export interface Backend {
  service: ServiceRef;
  /** As in "Service ns/name". */
  label: string;
  /** `empty`: no Deployment stands behind it. `down`: some do, and none is available. */
  state: 'gone' | 'empty' | 'down' | 'up' | 'unknown';
  deployments: Restorable[];
}

/** `wanted` is the count to restore, for a Deployment that is scaled to 0. */
type Restorable = Deployment & { wanted: number };

/** Never throws. The caller already has a finding, and a failed read here must not make it lose that. */
export async function backendOf(run: DoctorRun, service: ServiceRef): Promise<Backend> {
  const { name, namespace } = service;
  const label = `Service ${namespace}/${name}`;
  const question = `what runs behind ${label}`;
  const found = await run.orNote(question, attempt(run.get(services, name, namespace)));
  if (!found) return { service, label, state: 'gone', deployments: [] };
  const candidates = await run.orNote(question, attempt(run.all(deployments, namespace)));
  if (isUnread(found) || isUnread(candidates)) return { service, label, state: 'unknown', deployments: [] };
  const behind = candidates.filter(({ podLabels }) => hasLabels(podLabels, found.selector));
  const state = behind.length === 0 ? 'empty' : behind.some(({ available }) => available) ? 'up' : 'down';
  return {
    service,
    label,
    state,
    deployments: await Promise.all(behind.map((each) => restorable(run, each))),
  };
}

/** The defaults of the two charts, for an install that has left no record of its own count. */
const CHART_COUNTS = new Map([
  ['agones-guard', 2],
  ['agones-controller', 2],
  ['agones-extensions', 2],
  ['agones-allocator', 3],
]);

const appliedCounts: Kind<number> = {
  resource: deployments.resource,
  parse: ({ metadata }: RawObject) => countIn(stringAt(metadata.annotations, LAST_APPLIED)),
};

export async function restorable(run: DoctorRun, deployment: Deployment): Promise<Restorable> {
  const { name, namespace, release, replicas } = deployment;
  if (replicas > 0) return { ...deployment, wanted: replicas };
  const declared = release
    ? recordOf(run, release).then((record) => record?.object('Deployment', deployment)?.replicas)
    : run.get(appliedCounts, name, namespace);
  const count = await run.orNote(`how many replicas ${name} was installed with`, attempt(declared));
  return { ...deployment, wanted: (!isUnread(count) && count) || (CHART_COUNTS.get(name) ?? 1) };
}

export const rollout = (verb: 'restart' | 'status', { name, namespace }: Deployment): Command =>
  kubectl(
    'rollout',
    verb,
    `deployment/${name}`,
    ...inNamespace(namespace),
    ...(verb === 'status' ? ['--timeout=5m'] : []),
  );

const restart = (deployment: Restorable): Command[] => [
  deployment.replicas === 0
    ? scale(one(deployments, deployment), deployment.wanted)
    : rollout('restart', deployment),
  rollout('status', deployment),
];

export const restartStep = (text: string, some: Restorable[] = []): Step => ({
  text: [text + (some.length > 0 ? ':' : '.')],
  commands: some.flatMap(restart),
});

const lookAtPods = (namespace: string): Command =>
  kubectl('get', 'pods', ...inNamespace(namespace), '-o', 'wide');

export function restoreDeployment(deployment: Restorable): Step {
  const { name, namespace, replicas } = deployment;
  if (replicas === 0) return restartStep(`Restore Deployment ${name}, which is scaled to 0`, [deployment]);
  return {
    text: [`Restore Deployment ${name}. See why its pods do not serve, fix that, and restart it:`],
    commands: [lookAtPods(namespace), ...restart(deployment)],
  };
}

export function restore({ service, label, deployments: behind }: Backend): Step[] {
  if (behind.length > 0) return behind.map(restoreDeployment);
  const text = [`Restore what ran behind ${label}. This shows what runs there now:`];
  return [{ text, commands: [lookAtPods(service.namespace)] }];
}
