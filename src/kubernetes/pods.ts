import type { V1PodSpec, V1PodStatus } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../cluster/kind.js';
import type { StringMap } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';

export interface Pod {
  labels: StringMap;
  /** Why it does not run, if its status says. */
  trouble?: string;
  node?: string;
  finalizers: string[];
  /** The end of its grace period, once it is being deleted. */
  endsAt?: string;
}

export const pods: Kind<Pod> = {
  resource: RESOURCES.pods,
  parse: ({ metadata, spec, status }: RawObject & { spec?: V1PodSpec; status?: V1PodStatus }) => ({
    labels: metadata.labels ?? {},
    trouble: troubleIn(status),
    node: spec?.nodeName,
    finalizers: metadata.finalizers ?? [],
    endsAt: metadata.deletionTimestamp ?? undefined,
  }),
};

function troubleIn(status?: V1PodStatus): string | undefined {
  const waiting = status?.containerStatuses?.find(({ state }) => state?.waiting?.message)?.state?.waiting;
  const trouble: { reason?: string; message?: string } | undefined =
    waiting ?? status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return trouble?.reason && `${trouble.reason}: ${trouble.message ?? ''}`;
}

/** As a Service selects pods: an empty selector takes none. */
export function hasLabels(labels: StringMap, selector: StringMap): boolean {
  const wanted = Object.entries(selector);
  return wanted.length > 0 && wanted.every(([key, value]) => labels[key] === value);
}

/** Its grace period is over, and only its node's word is missing. */
export const isOverdue = ({ node, finalizers, endsAt = '' }: Pod): boolean =>
  node !== undefined && finalizers.length === 0 && Date.parse(endsAt) < Date.now();
