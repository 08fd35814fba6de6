import type { Condition, Kind, RawObject } from '../client/kind.js';
import { stringAt, type StringMap } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';
import { ALLOW_DELETION } from '../../names.js';

/** Kubernetes refuses to delete these before any webhook is asked. */
export const PERMANENT_NAMESPACES = ['default', 'kube-system', 'kube-public'];

export interface Namespace extends ObjectInfo {
  labels: StringMap;
  annotations: StringMap;
  deletedAt?: string;
  conditions: Condition[];
}

export function parseNamespace({
  metadata,
  status,
}: RawObject & { status?: { conditions?: Condition[] } }): Namespace {
  return {
    ...infoOf(metadata),
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    deletedAt: metadata.deletionTimestamp ?? undefined,
    conditions: status?.conditions ?? [],
  };
}

export const namespaces: Kind<Namespace> = {
  resource: RESOURCES.namespaces,
  parse: parseNamespace,
};

/** The override that lets a namespace be deleted unless someone is playing in it. */
export const WHEN_IDLE = 'when-idle';

export const isWhenIdle = ({ annotations }: Namespace): boolean =>
  stringAt(annotations, ALLOW_DELETION)?.trim().toLowerCase() === WHEN_IDLE;
