// Where Kubernetes's built-in objects are served.
import type { Resource } from './call.js';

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
  policies: clusterWide(ADMISSION, 'validatingadmissionpolicies', 'validatingadmissionpolicy'),
  policyBindings: clusterWide(
    ADMISSION,
    'validatingadmissionpolicybindings',
    'validatingadmissionpolicybinding',
  ),
  jobs: namespaced('batch', 'jobs'),
  crds: clusterWide('apiextensions.k8s.io', 'customresourcedefinitions', 'customresourcedefinition'),
  clusterRoles: clusterWide(RBAC, 'clusterroles', 'clusterrole'),
  clusterRoleBindings: clusterWide(RBAC, 'clusterrolebindings', 'clusterrolebinding'),
  priorityClasses: clusterWide('scheduling.k8s.io', 'priorityclasses', 'priorityclass'),
  roleBindings: namespaced(RBAC, 'rolebindings'),
  serviceAccounts: namespaced('', 'serviceaccounts'),
  disruptionBudgets: namespaced('policy', 'poddisruptionbudgets'),
  claims: namespaced('', 'persistentvolumeclaims'),
  secrets: namespaced('', 'secrets'),
  events: namespaced('', 'events'),
  namespaces: clusterWide('', 'namespaces', 'namespace'),
  nodes: clusterWide('', 'nodes', 'node'),
  apiServices: clusterWide('apiregistration.k8s.io', 'apiservices', 'apiservice'),
  deployments: namespaced('apps', 'deployments', 'deployment'),
  services: namespaced('', 'services'),
  pods: namespaced('', 'pods'),
};
