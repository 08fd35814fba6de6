// The built-in objects that make up an install of Agones.
import type {
  RbacV1Subject,
  V1CustomResourceDefinitionSpec,
  V1ValidatingWebhook,
} from '@kubernetes/client-node';
import { qualified, type Resource } from '../../kubernetes/client/call.js';
import {
  labelled,
  metadataOf,
  type Condition,
  type Kind,
  type RawObject,
} from '../../kubernetes/client/kind.js';
import { accountName, stringAt, type Metadata } from '../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { infoOf, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { deploymentsNamed, type Deployment } from '../../kubernetes/kinds/deployments.js';
import { services, type ServiceRef } from '../../kubernetes/kinds/services.js';
import { GUARD } from '../../names.js';

/** Agones's chart can rename much, but not this Deployment. */
export const CONTROLLER_DEPLOYMENT = 'agones-controller';

export const ALLOCATOR_DEPLOYMENT = 'agones-allocator';

/** The account of the chart's pre-delete hook. No value renames it. */
export const HOOK_ACCOUNT = 'helm-hook-cleanup';

/** The hook's Job, which deletes every game, is named after the release, with this suffix. */
export const HOOK_JOB_SUFFIX = '-delete-agones-resources';

export const pendingHookJobs: Kind<ObjectInfo> = {
  resource: RESOURCES.jobs,
  parse({ metadata, status }: RawObject & { status?: { conditions?: Condition[] } }) {
    const hasEnded = status?.conditions?.some(({ type }) => type === 'Complete' || type === 'Failed');
    return metadata.name.endsWith(HOOK_JOB_SUFFIX) && !hasEnded ? infoOf(metadata) : undefined;
  },
};

export const allocatorServices = labelled(services, 'component=allocator');

export const controllers: Kind<Deployment> = {
  ...deploymentsNamed(CONTROLLER_DEPLOYMENT),
  keyOf: ({ account }) => account,
};

export const isAgonesDomain = (name: string): boolean =>
  name === 'agones.dev' || name.endsWith('.agones.dev');

/** The release name and version that Agones's chart was rendered with, by Helm or for the YAML install. */
export interface Rendering {
  release: string;
  version: string;
  /** The `chart` label, such as `agones-1.60.0`. As a subchart with an alias, the chart has that name instead. */
  chart: string;
  /** The `app` label. With the `release` label, it selects every object of the install. */
  app: string;
}

export function renderingOf({ labels }: Pick<Metadata, 'labels'>): Rendering | undefined {
  const release = stringAt(labels, 'release');
  const chart = stringAt(labels, 'chart') ?? '';
  const version = /^[\w.-]+?-(\d+\.\d[\w.-]*)$/.exec(chart)?.[1];
  return release && version
    ? { release, version, chart, app: stringAt(labels, 'app') ?? 'agones' }
    : undefined;
}

export const isAliased = ({ chart, version }: Rendering): boolean => chart !== `agones-${version}`;

export interface WebhookConfiguration extends ObjectInfo {
  rendering?: Rendering;
  type: 'validating' | 'mutating';
  /** The Services that Agones's own webhooks call. */
  services: ServiceRef[];
  /** While such a webhook is dead, no finalizer can be removed from a GameServer. */
  seesGameServerUpdates: boolean;
  /** False for Agones's configuration that only mutates pods. */
  seesGames: boolean;
}

function webhookConfigurations(type: WebhookConfiguration['type']): Kind<WebhookConfiguration> {
  const covers = (list: string[] = [], value: string): boolean => list.includes(value) || list.includes('*');
  return {
    resource: RESOURCES[type],
    parse({ metadata, webhooks = [] }: RawObject & { webhooks?: V1ValidatingWebhook[] }) {
      const own = webhooks.filter(({ name }) => name.endsWith('.agones.dev'));
      if (own.length === 0) return undefined;
      return {
        ...infoOf(metadata),
        type,
        rendering: renderingOf(metadata),
        services: own.flatMap(({ clientConfig }) => clientConfig.service ?? []),
        seesGames: own.some(({ rules }) => rules?.some((rule) => covers(rule.resources, 'gameservers'))),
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

/** A CRD's name is always <plural>.<group>. */
export const isAgonesCrd = (name: string): boolean => isAgonesDomain(name.slice(name.indexOf('.') + 1));

export interface Crd extends ObjectInfo {
  rendering?: Rendering;
  /** Helm leaves it in place when its release goes. */
  hasKeepPolicy: boolean;
  conversionNamespace?: string;
}

export const crds: Kind<Crd> = {
  resource: RESOURCES.crds,
  parse: ({ metadata, spec }: RawObject & { spec?: V1CustomResourceDefinitionSpec }) =>
    isAgonesCrd(metadata.name)
      ? {
          ...infoOf(metadata),
          rendering: renderingOf(metadata),
          hasKeepPolicy:
            stringAt(metadata.annotations, 'helm.sh/resource-policy')?.trim().toLowerCase() === 'keep',
          conversionNamespace: spec?.conversion?.webhook?.clientConfig?.service?.namespace,
        }
      : undefined,
};

/** CRDs without their specs, which run to megabytes. `conversionNamespace` is therefore never set. */
export const crdMetadata: Kind<Crd> = metadataOf(crds);

export function inAgonesChart({ labels }: Pick<Metadata, 'labels'>): boolean {
  const chart = stringAt(labels, 'chart') ?? '';
  return chart.startsWith('agones-') && !chart.startsWith(GUARD);
}

export const clusterRoles: Kind<ObjectInfo> = {
  resource: RESOURCES.clusterRoles,
  metadataOnly: true,
  parse({ metadata }) {
    // As a subchart with an alias, the chart has another `chart` label, so the roles are known by their names.
    const hasAgonesName = /^agones-(controller|allocator|sdk)$/.test(metadata.name) && renderingOf(metadata);
    return inAgonesChart(metadata) || hasAgonesName ? infoOf(metadata) : undefined;
  },
};

export interface Binding extends ObjectInfo {
  inAgonesChart: boolean;
  /** The user name of its subject, if it has just one. */
  onlyUser?: string;
}

export const clusterRoleBindings: Kind<Binding> = {
  resource: RESOURCES.clusterRoleBindings,
  parse({ metadata, subjects }: RawObject & { subjects?: RbacV1Subject[] }) {
    const only = subjects?.length === 1 ? subjects[0] : undefined;
    const onlyUser =
      only?.kind === 'ServiceAccount'
        ? accountName(only.namespace ?? '', only.name)
        : only?.kind === 'User'
          ? only.name
          : undefined;
    return { ...infoOf(metadata), inAgonesChart: inAgonesChart(metadata), onlyUser };
  },
};

/** Kubernetes keeps the `system-` prefix for its built-in ones. */
export const priorityClasses: Kind<ObjectInfo> = {
  resource: RESOURCES.priorityClasses,
  parse: ({ metadata }) => (metadata.name.startsWith('system-') ? undefined : infoOf(metadata)),
};

/** Whether a printed command can name this type. kubectl fails once its CRD has gone, which is with its last object. */
export function crdState(known: Crd[], { resource }: { resource: Resource }): 'served' | 'deleting' | 'gone' {
  const crd = known.find(({ name }) => name === qualified(resource));
  if (!crd) return known.length === 0 ? 'served' : 'gone';
  return crd.deleting ? 'deleting' : 'served';
}
