// What "installing Agones" applies: its real install.yaml if AGONES_INSTALL_YAML names one, else a small set.
import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import { CHART_VERSION } from './agones-chart.js';
import * as make from '../objects.js';

export const WEBHOOK_SERVICE = 'agones-controller-service';

/** `account` renames the controller's ServiceAccount, as Agones's chart can. */
export function agonesManifests(namespace, account = 'agones-controller') {
  const file = process.env.AGONES_INSTALL_YAML;
  const objects = file ? loadAll(readFileSync(file, 'utf8')).filter(Boolean) : smallSet();
  const text = JSON.stringify(objects)
    .replaceAll('"serviceAccountName":"agones-controller"', `"serviceAccountName":"${account}"`)
    .replaceAll('agones-system:agones-controller"', `agones-system:${account}"`)
    .replaceAll(/("kind":"ServiceAccount",(?:"metadata":\{)?"name":)"agones-controller"/g, `$1"${account}"`)
    .replaceAll('agones-controller-auth-reader', `${account}-auth-reader`)
    .replaceAll('agones-system', namespace);
  // A CRD's schema has no such fields, so a server-side apply of Agones 1.60's install.yaml fails over them.
  return JSON.parse(text, (key, value) => (key.startsWith('x-kubernetes-patch-') ? undefined : value));
}

/** The GameServer CRD of Agones 1.58 and later has these. An older one answers a selector on them with 400. */
export const SELECTABLE_FIELDS = [{ jsonPath: '.status.state' }, { jsonPath: '.status.nodeName' }];
export const GAME_SERVER_CRD = 'gameservers.agones.dev';

function gameServerCrd(labels) {
  const open = (properties) => ({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true, properties });
  const immutableReplicas = { type: 'integer', default: 1 };
  const crd = make.crd('agones.dev', 'GameServer', {
    labels,
    schema: open({
      spec: open({ immutableReplicas }),
      status: open({ immutableReplicas, state: { type: 'string' }, nodeName: { type: 'string' } }),
    }),
    // The disruption controller counts a budget's pods through their owners' scale.
    subresources: {
      scale: { specReplicasPath: '.spec.immutableReplicas', statusReplicasPath: '.status.immutableReplicas' },
    },
  });
  Object.assign(crd.spec.versions[0], {
    selectableFields: SELECTABLE_FIELDS,
    additionalPrinterColumns: [
      { name: 'State', type: 'string', jsonPath: '.status.state' },
      { name: 'Node', type: 'string', jsonPath: '.status.nodeName' },
    ],
  });
  return crd;
}

export function smallSet(ns = 'agones-system') {
  const labels = {
    app: 'agones',
    chart: `agones-${CHART_VERSION}`,
    release: 'agones-manual',
    heritage: 'Helm',
  };
  const user = `system:serviceaccount:${ns}:agones-controller`;
  const scalable = {
    status: {},
    scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' },
  };
  const rule = (group, resources, operations) => ({
    apiGroups: [group],
    apiVersions: ['v1'],
    resources,
    operations,
  });
  const hook = (name, path, rules) => ({
    name,
    rules,
    clientConfig: { service: { name: WEBHOOK_SERVICE, namespace: ns, path } },
  });
  const creates = rule('agones.dev', ['gameservers', 'fleets'], ['CREATE']);
  const deployment = (name) =>
    make.deployment(ns, name, {
      account: 'agones-controller',
      labels,
      podLabels: { role: name, release: labels.release },
      priorityClassName: 'agones-system',
      volumes: [{ name: 'certs', secret: { secretName: 'agones-manual-cert' } }],
    });
  const groups = [
    '',
    'apiextensions.k8s.io',
    'coordination.k8s.io',
    ...['', 'autoscaling.', 'multicluster.'].map((part) => `${part}agones.dev`),
  ];
  return [
    {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: 'agones-system' },
      value: 1000,
    },
    make.serviceAccount(ns, 'agones-controller'),
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'agones-manual-cert', namespace: ns, labels } },
    make.crd('agones.dev', 'Fleet', { labels, subresources: scalable }),
    gameServerCrd(labels),
    make.crd('agones.dev', 'GameServerSet', { labels, subresources: scalable }),
    make.crd('autoscaling.agones.dev', 'FleetAutoscaler', { labels, subresources: { status: {} } }),
    make.clusterRole('agones-controller', [{ apiGroups: groups, resources: ['*'], verbs: ['*'] }], labels),
    make.clusterRoleBinding('agones-controller-access', 'agones-controller', user, labels),
    make.clusterRoleBinding('agones-controller:system:auth-delegator', 'system:auth-delegator', user),
    make.service(ns, WEBHOOK_SERVICE, { role: 'agones-extensions' }),
    deployment('agones-controller'),
    deployment('agones-extensions'),
    make.apiService('allocation.agones.dev', { name: WEBHOOK_SERVICE, namespace: ns }, labels),
    make.webhookConfiguration(
      'Mutating',
      'agones-mutation-webhook',
      hook('mutations.agones.dev', '/mutate', [creates]),
      labels,
    ),
    make.webhookConfiguration(
      'Validating',
      'agones-validation-webhook',
      hook('validations.agones.dev', '/validate', [
        creates,
        rule('agones.dev', ['fleets', 'gameserversets'], ['UPDATE']),
        rule('autoscaling.agones.dev', ['fleetautoscalers'], ['CREATE', 'UPDATE']),
      ]),
      labels,
    ),
    make.crd('multicluster.agones.dev', 'GameServerAllocationPolicy', { labels }),
    make.clusterRole(
      'agones-sdk',
      [{ apiGroups: ['agones.dev'], resources: ['gameservers'], verbs: ['list', 'watch', 'patch'] }],
      labels,
    ),
    ...make.sdkAccess('default', labels),
    make.roleBinding('kube-system', 'agones-controller-auth-reader', 'view', user),
    make.disruptionBudget('default'),
  ];
}
