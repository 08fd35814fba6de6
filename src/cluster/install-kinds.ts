// The built-in resources that make up an installation of Agones.
import { ALLOW_DELETION, CONTROLLER_DEPLOYMENT, GUARD } from '../names.js';
import type { Condition, Kind, RawObject } from './kind.js';
import {
  accountName,
  identityOf,
  isAgonesDomain,
  overrideIn,
  textIn,
  type Identity,
  type Metadata,
  type Override,
  type Texts,
} from './metadata.js';

export interface ServiceRef {
  name: string;
  namespace: string;
}

export interface Namespace extends Identity {
  override: Override;
  labels: Texts;
  deletedAt?: string;
  conditions: Condition[];
}

export function parseNamespace({
  metadata,
  status,
}: RawObject & { status?: { conditions?: Condition[] } }): Namespace {
  return {
    ...identityOf(metadata),
    override: overrideIn(metadata, ALLOW_DELETION),
    labels: metadata.labels ?? {},
    deletedAt: metadata.deletionTimestamp ?? undefined,
    conditions: status?.conditions ?? [],
  };
}

export const namespaces: Kind<Namespace> = {
  resource: { group: '', version: 'v1', plural: 'namespaces' },
  parse: parseNamespace,
};

export interface RawWebhook {
  name: string;
  clientConfig: { service?: ServiceRef & { port?: number }; caBundle?: string };
  rules?: { operations?: string[]; resources?: string[] }[];
}

/** What Agones's chart was rendered as, by Helm or for the YAML install. */
export interface Rendering {
  release: string;
  version: string;
}

function renderingOf({ labels }: Metadata): Rendering | undefined {
  const release = textIn(labels, 'release');
  const version = /^agones-(\d[\w.-]*)$/.exec(textIn(labels, 'chart') ?? '')?.[1];
  return release && version ? { release, version } : undefined;
}

export interface WebhookConfiguration extends Identity {
  rendering?: Rendering;
  type: 'validating' | 'mutating';
  /** What Agones's own webhooks in it call. */
  services: ServiceRef[];
  /** While such a webhook is dead, no finalizer can be removed from a GameServer. */
  seesGameServerUpdates: boolean;
}

function webhookConfigurations(type: WebhookConfiguration['type']): Kind<WebhookConfiguration> {
  const covers = (list: string[] = [], value: string): boolean => list.includes(value) || list.includes('*');
  return {
    resource: {
      group: 'admissionregistration.k8s.io',
      version: 'v1',
      plural: `${type}webhookconfigurations`,
    },
    parse({ metadata, webhooks = [] }: RawObject & { webhooks?: RawWebhook[] }) {
      const own = webhooks.filter(({ name }) => name.endsWith('.agones.dev'));
      if (own.length === 0) return undefined;
      return {
        ...identityOf(metadata),
        type,
        rendering: renderingOf(metadata),
        services: own.flatMap(({ clientConfig }) => clientConfig.service ?? []),
        seesGameServerUpdates: own
          .flatMap(({ rules }) => rules ?? [])
          .some((rule) => covers(rule.operations, 'UPDATE') && covers(rule.resources, 'gameservers')),
      };
    },
  };
}

export const webhookKinds = {
  validating: webhookConfigurations('validating'),
  mutating: webhookConfigurations('mutating'),
};

export interface ApiService extends Identity {
  agones: boolean;
  service: ServiceRef;
  /** Why it is unavailable, if it is. */
  outage?: Condition;
}

interface RawApiService extends RawObject {
  spec?: { group?: string; service?: ServiceRef | null };
  status?: { conditions?: Condition[] };
}

/** Aggregated ones only: those that the API server serves itself are always available. */
export const apiServices: Kind<ApiService> = {
  resource: { group: 'apiregistration.k8s.io', version: 'v1', plural: 'apiservices' },
  parse: ({ metadata, spec, status }: RawApiService) =>
    spec?.service
      ? {
          ...identityOf(metadata),
          agones: isAgonesDomain(spec.group ?? ''),
          service: spec.service,
          outage: status?.conditions?.find(({ type, status }) => type === 'Available' && status !== 'True'),
        }
      : undefined,
};

export interface Crd extends Identity {
  rendering?: Rendering;
  version: string;
  /** Helm leaves it in place when its release goes. */
  kept: boolean;
  conversionNamespace?: string;
}

interface RawCrd extends RawObject {
  spec?: { conversion?: { webhook?: { clientConfig?: RawWebhook['clientConfig'] } } };
}

export const crds: Kind<Crd> = {
  resource: { group: 'apiextensions.k8s.io', version: 'v1', plural: 'customresourcedefinitions' },
  parse: ({ metadata, spec }: RawCrd) =>
    // A CRD's name is always <plural>.<group>.
    isAgonesDomain(metadata.name.slice(metadata.name.indexOf('.') + 1))
      ? {
          ...identityOf(metadata),
          rendering: renderingOf(metadata),
          version: metadata.resourceVersion ?? '',
          kept: textIn(metadata.annotations, 'helm.sh/resource-policy')?.trim().toLowerCase() === 'keep',
          conversionNamespace: spec?.conversion?.webhook?.clientConfig?.service?.namespace,
        }
      : undefined,
};

/** Without their schemas, which run to megabytes, and so without `conversionNamespace`. */
export const crdHeads: Kind<Crd> = { ...crds, metadataOnly: true };

export interface Deployment extends Identity {
  rendering?: Rendering;
  namespace: string;
  replicas: number;
  available: boolean;
  /** The user name of its ServiceAccount. */
  account: string;
  priorityClass?: string;
  podLabels: Texts;
}

interface RawDeployment extends RawObject {
  spec?: {
    replicas?: number;
    template?: {
      metadata?: Partial<Metadata>;
      spec?: { serviceAccountName?: string; priorityClassName?: string };
    };
  };
  status?: { availableReplicas?: number };
}

export const deployments: Kind<Deployment> = {
  resource: { group: 'apps', version: 'v1', plural: 'deployments' },
  parse: ({ metadata, spec, status }: RawDeployment) => ({
    ...identityOf(metadata),
    namespace: metadata.namespace ?? '',
    rendering: renderingOf(metadata),
    replicas: spec?.replicas ?? 1,
    available: (status?.availableReplicas ?? 0) > 0,
    account: accountName(metadata.namespace ?? '', spec?.template?.spec?.serviceAccountName || 'default'),
    priorityClass: spec?.template?.spec?.priorityClassName,
    podLabels: spec?.template?.metadata?.labels ?? {},
  }),
};

export const controllers: Kind<Deployment> = {
  ...deployments,
  selectors: { fieldSelector: `metadata.name=${CONTROLLER_DEPLOYMENT}` },
  keyOf: ({ account }) => account,
};

const rbac = { group: 'rbac.authorization.k8s.io', version: 'v1' };

function inAgonesChart({ labels }: Metadata): boolean {
  const chart = textIn(labels, 'chart') ?? '';
  return chart.startsWith('agones-') && !chart.startsWith(GUARD);
}

export const clusterRoles: Kind<Identity> = {
  resource: { ...rbac, plural: 'clusterroles' },
  metadataOnly: true,
  parse: ({ metadata }) => (inAgonesChart(metadata) ? identityOf(metadata) : undefined),
};

export interface Binding extends Identity {
  inAgonesChart: boolean;
  /** The user name of its subject, if it has just one. */
  onlyUser?: string;
}

export const clusterRoleBindings: Kind<Binding> = {
  resource: { ...rbac, plural: 'clusterrolebindings' },
  parse({
    metadata,
    subjects,
  }: RawObject & { subjects?: { kind: string; name: string; namespace?: string }[] }) {
    const only = subjects?.length === 1 ? subjects[0] : undefined;
    const onlyUser =
      only?.kind === 'ServiceAccount'
        ? accountName(only.namespace ?? '', only.name)
        : only?.kind === 'User'
          ? only.name
          : undefined;
    return { ...identityOf(metadata), inAgonesChart: inAgonesChart(metadata), onlyUser };
  },
};

/** Kubernetes keeps the `system-` prefix for its built-in ones. */
export const priorityClasses: Kind<Identity> = {
  resource: { group: 'scheduling.k8s.io', version: 'v1', plural: 'priorityclasses' },
  parse: ({ metadata }) => (metadata.name.startsWith('system-') ? undefined : identityOf(metadata)),
};
