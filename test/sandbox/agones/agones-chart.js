// A Helm chart of Agones's manifests. Like Agones's own, it puts the release's name in its selectors, keeps its
// webhooks in templates/extensions.yaml, and has a pre-delete hook that deletes games.
import { pathOf } from '../http.js';
import * as make from '../objects.js';

export const CHART_VERSION = '1.56.0';
const HOOK_ACCOUNT = 'helm-hook-cleanup';
const GAME_NAMESPACES = ['default', 'games'];

function hooks() {
  const namespace = '{{ .Release.Namespace }}';
  const labels = { app: 'agones', chart: `agones-${CHART_VERSION}`, release: '{{ .Release.Name }}' };
  const games = {
    apiGroups: ['agones.dev', 'autoscaling.agones.dev'],
    resources: ['*'],
    verbs: ['list', 'delete'],
  };
  const containers = [{ name: 'clean-up', image: 'kubectl', args: GAME_NAMESPACES }];
  return [
    make.serviceAccount(namespace, HOOK_ACCOUNT),
    make.clusterRole(HOOK_ACCOUNT, [games]),
    make.clusterRoleBinding(HOOK_ACCOUNT, HOOK_ACCOUNT, `system:serviceaccount:${namespace}:${HOOK_ACCOUNT}`),
    {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: '{{ .Release.Name }}-delete-agones-resources', namespace },
      spec: { template: { spec: { serviceAccountName: HOOK_ACCOUNT, restartPolicy: 'Never', containers } } },
    },
  ].map((object, weight) => {
    const annotations = { 'helm.sh/hook': 'pre-delete', 'helm.sh/hook-weight': String(weight) };
    const own = object.kind === 'Job' ? { 'helm.sh/chart': labels.chart } : labels;
    return { ...object, metadata: { ...object.metadata, labels: own, annotations } };
  });
}

/** Gives the chart's path, which reads as the name that it has in Agones's repository. */
export function writeChart(plane, objects) {
  const write = (name, content) => plane.write(`agones/agones/${name}`, content);
  const documents = (some) => some.map((object) => JSON.stringify(object)).join('\n---\n');
  const isExtension = ({ kind }) => /WebhookConfiguration|APIService/.test(kind);

  write('Chart.yaml', { apiVersion: 'v2', name: 'agones', version: CHART_VERSION });
  write('templates/hooks.yaml', documents(hooks()));
  for (const [name, some] of Object.entries({
    extensions: objects.filter(isExtension),
    rest: objects.filter((object) => !isExtension(object)),
  })) {
    write(`${name}.txt`, documents(some));
    write(`templates/${name}.yaml`, `{{ .Files.Get "${name}.txt" | replace "agones-manual" .Release.Name }}`);
  }
  return 'agones/agones';
}

/** Runs the hook's Job, however it came to exist. Like Agones's script, it ignores errors. */
export async function runHookJobs(api, clientFor) {
  for (const { metadata, spec, status } of await api.list('/apis/batch/v1/jobs')) {
    const { serviceAccountName, containers } = spec.template.spec;
    if (serviceAccountName !== HOOK_ACCOUNT || status.completionTime) continue;
    const hook = clientFor(`system:serviceaccount:${metadata.namespace}:${HOOK_ACCOUNT}`);
    for (const namespace of containers[0].args) {
      const collections = [
        `/apis/autoscaling.agones.dev/v1/namespaces/${namespace}/fleetautoscalers`,
        ...['fleets', 'gameserversets', 'gameservers'].map(
          (plural) => `/apis/agones.dev/v1/namespaces/${namespace}/${plural}`,
        ),
      ];
      for (const collection of collections)
        for (const object of await hook.list(collection)) await hook.send('DELETE', pathOf(object));
    }
    const now = new Date().toISOString();
    const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
    await api.patch(`${pathOf({ apiVersion: 'batch/v1', kind: 'Job', metadata })}/status`, {
      status: { startTime: now, completionTime: now, succeeded: 1, conditions },
    });
  }
}
