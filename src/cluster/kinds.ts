// The built-in kinds that are read for their own sake.
import type {
  V1APIServiceSpec,
  V1DeploymentSpec,
  V1DeploymentStatus,
  V1PodSpec,
  V1PodStatus,
  V1ServiceSpec,
} from '@kubernetes/client-node';
import type { Resource } from './call.js';
import type { Condition, Kind, RawObject } from './kind.js';
import { accountName, infoOf, type ObjectInfo, type StringMap } from './metadata.js';

const namespaced = (group: string, plural: string, alias = plural): Resource => ({
  group,
  version: 'v1',
  plural,
  alias,
});
const clusterWide = (group: string, plural: string, alias: string): Resource => ({
  ...namespaced(group, plural, alias),
  clusterWide: true,
});

const [ADMISSION, RBAC] = ['admissionregistration.k8s.io', 'rbac.authorization.k8s.io'];

export const RESOURCES = {
  validating: clusterWide(ADMISSION, 'validatingwebhookconfigurations', 'validatingwebhookconfiguration'),
  mutating: clusterWide(ADMISSION, 'mutatingwebhookconfigurations', 'mutatingwebhookconfiguration'),
  crds: clusterWide('apiextensions.k8s.io', 'customresourcedefinitions', 'crd'),
  clusterRoles: clusterWide(RBAC, 'clusterroles', 'clusterrole'),
  clusterRoleBindings: clusterWide(RBAC, 'clusterrolebindings', 'clusterrolebinding'),
  priorityClasses: clusterWide('scheduling.k8s.io', 'priorityclasses', 'priorityclass'),
  roleBindings: namespaced(RBAC, 'rolebindings'),
  serviceAccounts: namespaced('', 'serviceaccounts'),
  disruptionBudgets: namespaced('policy', 'poddisruptionbudgets'),
  secrets: namespaced('', 'secrets'),
  events: namespaced('', 'events'),
};

export interface ServiceRef {
  name: string;
  namespace: string;
}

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
  resource: clusterWide('', 'namespaces', 'namespace'),
  parse: parseNamespace,
};

export interface ApiService extends ObjectInfo {
  group: string;
  version: string;
  service: ServiceRef;
  /** Why it is unavailable, if it is. */
  outage?: Condition;
}

/** Aggregated ones only: those that the API server serves itself are always available. */
export const apiServices: Kind<ApiService> = {
  resource: clusterWide('apiregistration.k8s.io', 'apiservices', 'apiservice'),
  parse: ({
    metadata,
    spec,
    status,
  }: RawObject & { spec?: V1APIServiceSpec; status?: { conditions?: Condition[] } }) =>
    spec?.service
      ? {
          ...infoOf(metadata),
          group: spec.group ?? '',
          version: spec.version ?? '',
          service: { name: spec.service.name ?? '', namespace: spec.service.namespace ?? '' },
          outage: status?.conditions?.find(({ type, status }) => type === 'Available' && status !== 'True'),
        }
      : undefined,
};

/** While any of these lasts, no namespace can finish deleting. */
export const unavailable = (all: ApiService[]): ApiService[] =>
  all.filter((api) => api.outage && !api.deleting);

export interface Deployment extends ObjectInfo {
  namespace: string;
  labels: StringMap;
  replicas: number;
  available: boolean;
  /** The user name of its ServiceAccount. */
  account: string;
  priorityClass?: string;
  podLabels: StringMap;
  /** Those without which its pods cannot start. */
  secrets: string[];
  /** Its first container's plain variables. */
  env: Record<string, string | undefined>;
}

export const deployments: Kind<Deployment> = {
  resource: namespaced('apps', 'deployments', 'deployment'),
  parse: ({
    metadata,
    spec,
    status,
  }: RawObject & { spec?: V1DeploymentSpec; status?: V1DeploymentStatus }) => ({
    ...infoOf(metadata),
    namespace: metadata.namespace ?? '',
    labels: metadata.labels ?? {},
    replicas: spec?.replicas ?? 1,
    available: (status?.availableReplicas ?? 0) > 0,
    account: accountName(metadata.namespace ?? '', spec?.template.spec?.serviceAccountName || 'default'),
    priorityClass: spec?.template.spec?.priorityClassName,
    podLabels: spec?.template.metadata?.labels ?? {},
    secrets:
      spec?.template.spec?.volumes?.flatMap(({ secret }) =>
        secret?.optional ? [] : (secret?.secretName ?? []),
      ) ?? [],
    env: Object.fromEntries(
      spec?.template.spec?.containers[0]?.env?.map(({ name, value }) => [name, value]) ?? [],
    ),
  }),
};

export const deploymentsNamed = (name: string): Kind<Deployment> => ({
  ...deployments,
  selectors: { fieldSelector: `metadata.name=${name}` },
});

export const services: Kind<{ selector: Record<string, string> }> = {
  resource: namespaced('', 'services'),
  parse: ({ spec }: RawObject & { spec?: V1ServiceSpec }) => ({ selector: spec?.selector ?? {} }),
};

export const serviceAccounts: Kind<true> = {
  resource: RESOURCES.serviceAccounts,
  metadataOnly: true,
  parse: () => true,
};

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
  resource: namespaced('', 'pods'),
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

export interface Warning {
  namespace: string;
  /** The name of what it is about. */
  object: string;
  reason: string;
  message: string;
  at: string;
}

export const warnings: Kind<Warning> = {
  resource: RESOURCES.events,
  selectors: { fieldSelector: 'type=Warning' },
  parse: ({
    metadata,
    involvedObject,
    reason = '',
    message = '',
    lastTimestamp,
  }: RawObject & {
    involvedObject?: { name?: string };
    reason?: string;
    message?: string;
    lastTimestamp?: string | null;
  }) => ({
    namespace: metadata.namespace ?? '',
    object: involvedObject?.name ?? '',
    reason,
    message,
    at: lastTimestamp ?? metadata.creationTimestamp ?? '',
  }),
};

export const latestFirst = (a: Warning, b: Warning): number => b.at.localeCompare(a.at);
