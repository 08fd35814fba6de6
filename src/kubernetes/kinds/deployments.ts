import type { V1DeploymentSpec, V1DeploymentStatus } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import { accountName, type StringMap } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

export interface Deployment extends ObjectInfo {
  labels: StringMap;
  replicas: number;
  available: boolean;
  /** The user name of its ServiceAccount. */
  account: string;
  priorityClass?: string;
  podLabels: StringMap;
  /** The Secrets that its pods mount, and cannot start without. */
  secrets: string[];
  /** The environment variables of its first container. Those set with `valueFrom` are undefined. */
  env: Record<string, string | undefined>;
}

export const deployments: Kind<Deployment> = {
  resource: RESOURCES.deployments,
  parse: ({
    metadata,
    spec,
    status,
  }: RawObject & { spec?: V1DeploymentSpec; status?: V1DeploymentStatus }) => ({
    ...infoOf(metadata),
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
