// Helpers for tests that have a sandbox.
import { stepsIn } from '../sandbox/index.js';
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

/** Runs a denial's commands in order. Each must succeed. */
export async function follow(plane, denial, before = () => {}) {
  for (const command of stepsIn(denial)) {
    await before(command);
    await plane.must(command);
  }
}

/** Whatever cluster-wide object of Agones is still there. */
export async function leftovers(plane) {
  const types =
    'crd,validatingwebhookconfigurations,mutatingwebhookconfigurations,apiservices,clusterroles,clusterrolebindings,priorityclasses';
  const all = (await plane.must(`kubectl get ${types} -o name`)).split('\n');
  return all.filter((name) => name.includes('agones') && !name.endsWith('/agones-guard'));
}

export const exists = async (api, namespace) =>
  (await api.get(`/api/v1/namespaces/${namespace}`)) !== undefined;

export const untilCondition = (api, namespace, type) =>
  eventually(`namespace ${namespace} has the condition ${type}`, async () =>
    (await api.get(`/api/v1/namespaces/${namespace}`)).status.conditions.find(
      (c) => c.type === type && c.status === 'True',
    ),
  );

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

export async function repair(plane, ...findings) {
  for (const command of findings.flatMap(({ steps }) => steps).flatMap(({ commands }) => commands))
    await plane.must(command);
}

export const textOf = ({ steps }) => steps.map(({ text }) => text).join(' ');
