// How the installs of Agones in a cluster relate to one namespace.
import type { Kind } from '../../kubernetes/client/kind.js';
import type { LiveReader, Reader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { apiServices, type ApiService } from '../../kubernetes/kinds/services.js';
import { noController, readControllers } from './controller.js';
import { readCrds } from './crds.js';
import {
  clusterRoleBindings,
  clusterRoles,
  controllers,
  crdMetadata,
  isAgonesDomain,
  isAliased,
  priorityClasses,
  renderingOf,
  webhookKinds,
  type Binding,
  type Crd,
  type Rendering,
  type WebhookConfiguration,
} from './parts.js';

export interface AllParts {
  webhooks: WebhookConfiguration[];
  apiServices: ApiService[];
  crds: Crd[];
  controllers: Read<Deployment[]>;
}

export interface Installation {
  /** Agones's parts in the whole cluster. */
  all: AllParts;
  /** The webhooks, APIServices and CRDs that depend on the namespace. */
  webhooks: WebhookConfiguration[];
  apiServices: ApiService[];
  crds: Crd[];
  hostsAgones: boolean;
  /** The namespace hosts Agones, and no other runs a controller, so every game depends on it. */
  isOnlyInstall: boolean;
  controller?: Deployment;
  /** A controller that runs in another namespace. */
  successor?: Deployment;
  /** Another install's controller that is down, while none is available. What that install needs is then unknown. */
  dormant?: Deployment;
  /** No controller is available to remove GameServers' finalizers. False if the controllers could not be read. */
  noController: boolean;
  /** The reads that failed. Their objects are missing from the lists above. */
  unread: Unread[];
}

export const webhookCalls = (webhook: WebhookConfiguration, namespace: string): boolean =>
  !webhook.deleting && webhook.services.some((service) => service.namespace === namespace);

export const apiServiceCalls = (api: ApiService, namespace: string): boolean =>
  !api.deleting && isAgonesDomain(api.group) && api.service.namespace === namespace;

export const crdReleasedFrom = (crd: Crd, namespace: string): boolean =>
  !crd.hasKeepPolicy && crd.release?.namespace === namespace;

export function installationIn(namespace: string, all: AllParts, unread: Unread[] = []): Installation {
  const webhooks = all.webhooks.filter((webhook) => webhookCalls(webhook, namespace));
  const apiServices = all.apiServices.filter((api) => apiServiceCalls(api, namespace));
  const crds = all.crds.filter(
    (crd) => !crd.deleting && (crd.conversionNamespace === namespace || crdReleasedFrom(crd, namespace)),
  );
  const known = isUnread(all.controllers) ? [] : all.controllers;
  const controller = known.find((candidate) => candidate.namespace === namespace);
  const others = known.filter((candidate) => candidate !== controller && !candidate.deleting);
  const successor = others.find(({ available }) => available);
  const hostsAgones = controller !== undefined || webhooks.length + apiServices.length + crds.length > 0;
  return {
    all,
    webhooks,
    apiServices,
    crds,
    hostsAgones,
    isOnlyInstall: hostsAgones && !isUnread(all.controllers) && !successor,
    controller,
    successor,
    dormant: hostsAgones && !successor ? others[0] : undefined,
    noController: noController(all.controllers),
    unread,
  };
}

export const unreadInstallation = (cause: Unread): Installation =>
  installationIn('', { webhooks: [], apiServices: [], crds: [], controllers: cause }, [cause]);

/** What Agones's chart was rendered as, from whichever of its parts are left. */
export const renderingIn = ({ controller, webhooks, all }: Installation): Rendering | undefined =>
  (controller && renderingOf(controller)) ??
  webhooks.find(({ rendering }) => rendering)?.rendering ??
  // Another chart may define a CRD under agones.dev.
  all.crds.find(({ rendering }) => rendering && !isAliased(rendering))?.rendering;

export const partsOf = ({ controller, webhooks, apiServices, crds }: Installation): ObjectInfo[] => [
  ...(controller ? [controller] : []),
  ...webhooks,
  ...apiServices,
  ...crds,
];

export const INSTALLATION_KINDS: Kind<unknown>[] = [
  ...Object.values(webhookKinds),
  apiServices,
  crdMetadata,
  controllers,
];

export async function readInstallation(
  namespace: string,
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
): Promise<Installation> {
  const unread: Unread[] = [];
  // One blocker is enough to deny, so a failed read does not throw. It is recorded in `unread` instead.
  const part = async <T>(read: Promise<T[]>): Promise<T[]> => {
    const found = await attempt(read);
    if (isUnread(found)) unread.push(found);
    return isUnread(found) ? [] : found;
  };
  const [validating, mutating, aggregated, crds, found] = await Promise.all([
    part(reader.all(webhookKinds.validating, deadline)),
    part(reader.all(webhookKinds.mutating, deadline)),
    part(reader.all(apiServices, deadline)),
    part(readCrds(reader, live, deadline)),
    attempt(readControllers(reader, live, deadline, namespace)),
  ]);
  const webhooks = [...validating, ...mutating];
  const all = { webhooks, apiServices: aggregated, crds, controllers: found };
  return installationIn(namespace, all, [...unread, found].filter(isUnread));
}

/** An install's other cluster-wide objects. They block no deletion, but an uninstall must remove them. */
export interface RolesAndPriorities {
  clusterRoles: ObjectInfo[];
  bindings: Binding[];
  priorityClasses: ObjectInfo[];
}

export const ROLE_AND_PRIORITY_KINDS: Kind<unknown>[] = [clusterRoles, clusterRoleBindings, priorityClasses];

export async function readRolesAndPriorities(
  reader: Reader,
  deadline: Deadline,
): Promise<RolesAndPriorities> {
  const [roles, bindings, classes] = await Promise.all([
    reader.all(clusterRoles, deadline),
    reader.all(clusterRoleBindings, deadline),
    reader.all(priorityClasses, deadline),
  ]);
  return { clusterRoles: roles, bindings, priorityClasses: classes };
}
