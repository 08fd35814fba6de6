// Builders for the objects that tests create. They are valid under Agones's real CRDs.
import { pluralOf } from './http.js';

const template = { spec: { containers: [{ name: 'game', image: 'game' }] } };
const serverSpec = { ports: [{ name: 'default', containerPort: 7654 }], template };

export const FINALIZER = 'agones.dev/controller';

export const namespace = (name, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, ...metadata },
});

export const fleet = (ns, name, replicas, metadata = {}) => ({
  apiVersion: 'agones.dev/v1',
  kind: 'Fleet',
  metadata: { name, namespace: ns, ...metadata },
  spec: { replicas, template: { spec: serverSpec } },
});

export const gameServer = (ns, name, state = 'Ready', metadata = {}) => ({
  apiVersion: 'agones.dev/v1',
  kind: 'GameServer',
  metadata: { name, namespace: ns, finalizers: [FINALIZER], ...metadata },
  spec: serverSpec,
  status: { state },
});

/** A patch for a Fleet. A server whose image starts with "broken" never becomes Ready. */
export const withImage = (image) => ({
  spec: {
    template: { spec: { ...serverSpec, template: { spec: { containers: [{ name: 'game', image }] } } } },
  },
});

export const claim = (ns, name, accessMode = 'ReadWriteOnce') => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, namespace: ns },
  spec: { accessModes: [accessMode], resources: { requests: { storage: '1Gi' } } },
});

/** A copy of the Fleet, whose game mounts the claim. */
export function savingTo(original, claimName, mount = {}) {
  const copy = structuredClone(original);
  const { spec } = copy.spec.template.spec.template;
  spec.volumes = [{ name: 'save', persistentVolumeClaim: { claimName } }];
  spec.containers[0].volumeMounts = [{ name: 'save', mountPath: '/save', ...mount }];
  return copy;
}

export const hasBrokenImage = (spec) => spec.template.spec.containers[0].image.startsWith('broken');

export const isMatch = ({ metadata, status }) =>
  !metadata.deletionTimestamp && ['Allocated', 'Reserved'].includes(status?.state);

/** A patch that fails if the server has changed since it was read, as Agones's own writes do. */
export const setState = ({ metadata: { resourceVersion } }, state) => ({
  metadata: { resourceVersion },
  status: { state },
});

export const autoscaler = (ns, fleetName, buffer = {}, name = `${fleetName}-scaler`) => ({
  apiVersion: 'autoscaling.agones.dev/v1',
  kind: 'FleetAutoscaler',
  metadata: { name, namespace: ns },
  spec: {
    fleetName,
    policy: { type: 'Buffer', buffer: { bufferSize: '30%', minReplicas: 2, maxReplicas: 6, ...buffer } },
  },
});

/** A policy that is in force from one day to another, counted from now. */
export function schedule(from, to) {
  const [start, end] = [from, to].map((days) =>
    new Date(Date.now() + days * 86_400_000).toISOString().replace(/\.\d+/, ''),
  );
  return { type: 'Schedule', schedule: { between: { start, end }, policy: autoscaler().spec.policy } };
}

export const deployment = (
  ns,
  name,
  { account = name, labels, podLabels = { role: name }, ...pod } = {},
) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, namespace: ns, labels },
  spec: {
    replicas: 1,
    selector: { matchLabels: podLabels },
    template: {
      metadata: { labels: podLabels },
      spec: { ...template.spec, serviceAccountName: account, ...pod },
    },
  },
});

export const serviceAccount = (ns, name, labels = undefined) => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace: ns, labels },
});

const RBAC = 'rbac.authorization.k8s.io';

export const clusterRole = (name, rules = [], labels = undefined) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRole',
  metadata: { name, labels },
  rules,
});

export const clusterRoleBinding = (name, role, user, labels = undefined) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRoleBinding',
  metadata: { name, labels },
  roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
  subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
});

export const roleBinding = (ns, name, role, user, labels = undefined) => ({
  ...clusterRoleBinding(name, role, user),
  kind: 'RoleBinding',
  metadata: { name, namespace: ns, labels },
});

/** What a namespace needs before a game server can start in it. */
export const sdkAccess = (ns, labels = undefined) => [
  serviceAccount(ns, 'agones-sdk', labels),
  roleBinding(ns, 'agones-sdk-access', 'agones-sdk', `system:serviceaccount:${ns}:agones-sdk`, labels),
];

/** Agones's own, which refuses the eviction of every game pod whose owner has not allowed it. */
export const disruptionBudget = (ns) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'agones-gameserver-safe-to-evict-false', namespace: ns },
  spec: { maxUnavailable: '0%', selector: { matchLabels: { 'agones.dev/safe-to-evict': 'false' } } },
});

export const node = (name) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { 'kubernetes.io/hostname': name } },
  status: {
    addresses: [{ type: 'ExternalIP', address: '127.0.0.1' }],
    conditions: [{ type: 'Ready', status: 'True' }],
  },
});

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true },
];

export const warning = ({ apiVersion, kind, metadata: { name, namespace, uid } }, reason, message) => ({
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { generateName: `${name}-`, namespace },
  involvedObject: { apiVersion, kind, name, namespace, uid },
  type: 'Warning',
  reason,
  message,
});

export function crd(group, kind, { labels, subresources, schema, version = 'v1' } = {}) {
  const plural = pluralOf(kind);
  const openAPIV3Schema = schema ?? { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, labels },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, subresources, schema: { openAPIV3Schema } }],
    },
  };
}

export const apiService = (group, service, labels = undefined) => ({
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  metadata: { name: `v1.${group}`, labels },
  spec: { group, version: 'v1', groupPriorityMinimum: 1000, versionPriority: 15, service },
});

export const webhookConfiguration = (type, name, webhook, labels = undefined) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: `${type}WebhookConfiguration`,
  metadata: { name, labels },
  webhooks: [{ admissionReviewVersions: ['v1'], sideEffects: 'None', failurePolicy: 'Fail', ...webhook }],
});

export const service = (ns, name, selector) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, namespace: ns },
  spec: { selector, ports: [{ name: 'https', port: 443 }] },
});
