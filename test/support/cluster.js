// Helpers for tests that have a sandbox.
import { eventually } from '../sandbox/processes.js';

export const fleetPath = (namespace, name) => `/apis/agones.dev/v1/namespaces/${namespace}/fleets/${name}`;

/** Runs a command that the guard must deny, and gives what it printed. */
export async function denied(plane, command, options) {
  const { code, stdout, stderr } = await plane.sh(command, options);
  if (code === 0 || !/agones-guard\.internal\\?" denied the request/.test(stderr)) {
    throw new Error(`not denied: ${command}\n${stdout}${stderr}`);
  }
  return stderr;
}

/** Whatever of Agones's install is still there, cluster-wide or in the namespaces that never go. */
export async function leftovers(plane) {
  const clusterWide =
    'crd,validatingwebhookconfigurations,mutatingwebhookconfigurations,apiservices,clusterroles,clusterrolebindings,priorityclasses';
  const namespaced = 'serviceaccounts,rolebindings,poddisruptionbudgets';
  const all = await plane.must(
    `kubectl get ${clusterWide},${namespaced} -n default -o name && kubectl get rolebindings -n kube-system -o name`,
  );
  return all.split('\n').filter((name) => /agones|auth-reader/.test(name) && !name.endsWith('/agones-guard'));
}

export const exists = async (api, namespace) =>
  (await api.get(`/api/v1/namespaces/${namespace}`)) !== undefined;

export const untilCondition = (api, namespace, type) =>
  eventually(`namespace ${namespace} has the condition ${type}`, async () =>
    (await api.get(`/api/v1/namespaces/${namespace}`)).status.conditions.find(
      (c) => c.type === type && c.status === 'True',
    ),
  );

/** For `diagnose`'s `variables`. */
export const TEN_MINUTES_ON =
  "NODE_OPTIONS='--import=data:text/javascript,const{now}=Date;Date.now=()=>now()+600000'";

/** `doctor`'s JSON, with its exit code and its findings' ids. */
export async function diagnose(plane, flags = '', variables = '') {
  const { code, stdout, stderr } = await plane.sh(`${variables} agones-guard doctor --output json ${flags}`);
  if (!stdout) throw new Error(`doctor ended with ${code}: ${stderr}`);
  const report = JSON.parse(stdout);
  return {
    ...report,
    code,
    ids: report.findings.map(({ id }) => id),
    of: (id) => report.findings.find((f) => f.id === id),
  };
}

export const textOf = ({ steps }) => steps.map(({ text }) => text).join(' ');
