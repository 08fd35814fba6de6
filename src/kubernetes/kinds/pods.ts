import type { V1PodSpec, V1PodStatus } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import type { StringMap } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';

export interface PodTrouble {
  by: 'scheduler' | 'kubelet';
  reason: string;
  message: string;
  container?: string;
}

export interface Pod {
  name: string;
  namespace: string;
  labels: StringMap;
  account?: string;
  createdAt: number;
  running: boolean;
  restarted: boolean;
  /** Why it does not run, if its status says. */
  trouble?: PodTrouble;
  node?: string;
  /** A drain leaves a DaemonSet's pods and static ones alone. */
  staysOnNode: boolean;
  finalizers: string[];
  /** The end of its grace period, once it is being deleted. */
  endsAt?: string;
}

export type RawPod = RawObject & { spec?: V1PodSpec; status?: V1PodStatus };

export const parsePod = ({ metadata, spec, status }: RawPod): Pod => ({
  name: metadata.name,
  namespace: metadata.namespace ?? '',
  labels: metadata.labels ?? {},
  account: spec?.serviceAccountName,
  createdAt: Date.parse(metadata.creationTimestamp ?? ''),
  running: status?.phase === 'Running',
  restarted: status?.containerStatuses?.some(({ restartCount }) => restartCount > 0) ?? false,
  trouble: troubleIn(status),
  node: spec?.nodeName,
  staysOnNode: metadata.ownerReferences?.some(({ kind }) => ['DaemonSet', 'Node'].includes(kind)) ?? false,
  finalizers: metadata.finalizers ?? [],
  endsAt: metadata.deletionTimestamp ?? undefined,
});

export const pods: Kind<Pod> = { resource: RESOURCES.pods, parse: parsePod };

function troubleIn(status?: V1PodStatus): PodTrouble | undefined {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  // While all goes well, a container waits with a reason and no message.
  const held = containers.find(({ state }) => state?.waiting?.message);
  const trouble: { reason?: string; message?: string } | undefined =
    held?.state?.waiting ??
    status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const { reason, message = '' } = trouble ?? {};
  return reason ? { by: held ? 'kubelet' : 'scheduler', reason, message, container: held?.name } : undefined;
}

/** As a Service selects pods: an empty selector takes none. */
export function hasLabels(labels: StringMap, selector: StringMap): boolean {
  const wanted = Object.entries(selector);
  return wanted.length > 0 && wanted.every(([key, value]) => labels[key] === value);
}

/** The pod's grace period is over, and it remains only because its kubelet has not confirmed that it stopped. */
export const isOverdue = ({ node, finalizers, endsAt = '' }: Pod): boolean =>
  node !== undefined && finalizers.length === 0 && Date.parse(endsAt) < Date.now();
