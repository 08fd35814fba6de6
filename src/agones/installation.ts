// How the installs of Agones in a cluster relate to one namespace.
import type { Kind } from '../cluster/kind.js';
import type { Failures, LiveReader, Reader } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import type { ObjectInfo } from '../deployers/ownership.js';
import type { Deployment } from '../kubernetes/deployments.js';
import { namespaces } from '../kubernetes/namespaces.js';
import { apiServices, type ApiService } from '../kubernetes/services.js';
import {
  clusterRoleBindings,
  clusterRoles,
  controllers,
  crdMetadata,
  crds,
  isAgonesDomain,
  priorityClasses,
  webhookKinds,
  type Binding,
  type Crd,
  type WebhookConfiguration,
} from './parts.js';

export interface Controller extends Deployment {
  /** It has an available replica, in a namespace that is not Terminating. */
  running: boolean;
}

export interface AllParts {
  webhooks: WebhookConfiguration[];
  apiServices: ApiService[];
  crds: Crd[];
  /** Undefined if they could not be read. */
  controllers?: Controller[];
}

export interface Installation {
  /** Those of the whole cluster. */
  all: AllParts;
  /** Those that point at the namespace. */
  webhooks: WebhookConfiguration[];
  apiServices: ApiService[];
  crds: Crd[];
  hostsAgones: boolean;
  /** It hosts Agones, and no other namespace runs a controller: everything depends on it. */
  isOnlyInstall: boolean;
  controller?: Controller;
  /** A controller that runs in another namespace. */
  successor?: Controller;
  /** Nothing will release a finalizer. False when that is not known. */
  noController: boolean;
}

export const webhookCalls = (webhook: WebhookConfiguration, namespace: string): boolean =>
  !webhook.deleting && webhook.services.some((service) => service.namespace === namespace);

export const apiServiceCalls = (api: ApiService, namespace: string): boolean =>
  !api.deleting && isAgonesDomain(api.group) && api.service.namespace === namespace;

export const crdReleasedFrom = (crd: Crd, namespace: string): boolean =>
  !crd.hasKeepPolicy && crd.release?.namespace === namespace;

function installationIn(namespace: string, all: AllParts): Installation {
  const webhooks = all.webhooks.filter((webhook) => webhookCalls(webhook, namespace));
  const apiServices = all.apiServices.filter((api) => apiServiceCalls(api, namespace));
  const crds = all.crds.filter(
    (crd) => !crd.deleting && (crd.conversionNamespace === namespace || crdReleasedFrom(crd, namespace)),
  );
  const controller = all.controllers?.find((candidate) => candidate.namespace === namespace);
  const successor = all.controllers?.find((candidate) => candidate.running && candidate !== controller);
  const hostsAgones = controller !== undefined || webhooks.length + apiServices.length + crds.length > 0;
  return {
    all,
    webhooks,
    apiServices,
    crds,
    hostsAgones,
    isOnlyInstall: hostsAgones && all.controllers !== undefined && !successor,
    controller,
    successor,
    noController: all.controllers?.every(({ running }) => !running) ?? false,
  };
}

/** For when nothing of it could be read. */
export const noInstallation = (): Installation =>
  installationIn('', { webhooks: [], apiServices: [], crds: [] });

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
  failures: Failures,
): Promise<Installation> {
  const [validating = [], mutating = [], aggregated = [], definitions = [], found] = await Promise.all([
    failures.attempt(reader.all(webhookKinds.validating, deadline)),
    failures.attempt(reader.all(webhookKinds.mutating, deadline)),
    failures.attempt(reader.all(apiServices, deadline)),
    failures.attempt(readCrds(reader, live, deadline)),
    failures.attempt(readControllers(reader, live, deadline, namespace)),
  ]);
  const webhooks = [...validating, ...mutating];
  return installationIn(namespace, {
    webhooks,
    apiServices: aggregated,
    crds: definitions,
    controllers: found,
  });
}

const wholeCrds = new WeakMap<LiveReader, Crd[]>();

/** A conversion webhook shows only in the whole CRD, which is read once for each resourceVersion. */
async function readCrds(reader: Reader, live: LiveReader, deadline: Deadline): Promise<Crd[]> {
  const known = wholeCrds.get(live) ?? [];
  const reads = (await reader.all(crdMetadata, deadline)).map(
    async ({ name, resourceVersion }) =>
      known.find((crd) => crd.name === name && crd.resourceVersion === resourceVersion) ??
      live.get(crds, deadline, name),
  );
  const whole = (await Promise.all(reads)).filter((crd) => crd !== undefined);
  wholeCrds.set(live, whole);
  return whole;
}

/** `active` names a namespace that is known not to be Terminating, which saves a read. */
export async function readControllers(
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
  active?: string,
): Promise<Controller[]> {
  const isActive = async (name: string): Promise<boolean> =>
    name === active || (await live.get(namespaces, deadline, name))?.deleting === false;
  const found = await reader.all(controllers, deadline);
  return Promise.all(
    found
      .sort((a, b) => a.namespace.localeCompare(b.namespace))
      .map(async (controller) => ({
        ...controller,
        running: controller.available && (await isActive(controller.namespace)),
      })),
  );
}

/** The rest of an install that is cluster-wide. It blocks nothing, but must go with it. */
export interface Access {
  clusterRoles: ObjectInfo[];
  bindings: Binding[];
  priorityClasses: ObjectInfo[];
}

export const ACCESS_KINDS: Kind<unknown>[] = [clusterRoles, clusterRoleBindings, priorityClasses];

export async function readAccess(reader: Reader, deadline: Deadline, failures: Failures): Promise<Access> {
  const [roles = [], bindings = [], classes = []] = await Promise.all([
    failures.attempt(reader.all(clusterRoles, deadline)),
    failures.attempt(reader.all(clusterRoleBindings, deadline)),
    failures.attempt(reader.all(priorityClasses, deadline)),
  ]);
  return { clusterRoles: roles, bindings, priorityClasses: classes };
}
