import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { dump } from 'js-yaml';
import t from 'tap';
import { RESOURCES } from '../../dist/kubernetes/client/resources.js';
import { run, scratchFolder } from '../sandbox/processes.js';
import { CATALOGUE } from '../sandbox/programs/catalogue.js';
import { provide } from '../sandbox/programs/programs.js';
import { rendered } from '../support/chart.js';

const ALL = { monitor: { enabled: true }, serviceMonitor: { enabled: true }, networkPolicy: { enabled: true } };

/** The monitor's objects and the guard's, by kind. */
async function chart(values, helm) {
  const objects = await rendered({ ...ALL, ...values }, helm);
  const named = (name) =>
    Object.fromEntries(objects.filter(({ metadata }) => metadata.name === name).map((object) => [object.kind, object]));
  return { monitor: named('agones-guard-monitor'), guard: named('agones-guard') };
}
const podOf = ({ Deployment }) => Deployment.spec.template;

t.test('there is none unless it is asked for', async (t) => {
  t.same((await chart({ monitor: {} })).monitor, {});
  const { monitor } = await chart({ serviceMonitor: {}, networkPolicy: {} }, 'helm3');
  t.same(Object.keys(monitor).sort(), ['ClusterRole', 'ClusterRoleBinding', 'Deployment', 'Service', 'ServiceAccount']);
});

t.test("its account reads every kind that the program knows, but no Secret, and writes nothing", async (t) => {
  const { monitor } = await chart();
  const { rules } = monitor.ClusterRole;
  t.same([...new Set(rules.flatMap(({ verbs }) => verbs))], ['get', 'list']);
  const granted = rules.flatMap(({ apiGroups, resources }) => resources.map((plural) => `${apiGroups}/${plural}`));
  t.same(granted.filter((name) => name.includes('*')), []);
  const known = Object.values(RESOURCES).map(({ group, plural }) => `${group}/${plural}`);
  t.same(known.filter((name) => !granted.includes(name)), ['/secrets']);
  t.same(monitor.ClusterRoleBinding.subjects.map(({ name }) => name), [podOf(monitor).spec.serviceAccountName]);
  t.equal(podOf(monitor).spec.serviceAccountName, monitor.ServiceAccount.metadata.name);
});

t.test("the guard's selectors and the monitor's each take only their own", async (t) => {
  const both = await chart({ podLabels: { 'app.kubernetes.io/name': 'agones-guard' } });
  const selectorsIn = (value) =>
    Object.entries(value ?? {}).flatMap(([key, inner]) =>
      key === 'matchLabels' ? [inner] : typeof inner === 'object' ? selectorsIn(inner) : [],
    );
  const takes = (selector, { metadata }) => Object.entries(selector).every(([key, value]) => metadata.labels[key] === value);
  for (const [own, other] of [[both.guard, both.monitor], [both.monitor, both.guard]]) {
    const { Service, Deployment, PodDisruptionBudget, NetworkPolicy, ServiceMonitor } = own;
    for (const selector of [Service.spec.selector, ...selectorsIn([Deployment, PodDisruptionBudget, NetworkPolicy, ServiceMonitor])])
      t.same([podOf(own), Service, podOf(other), other.Service].map((each) => takes(selector, each)), [true, true, false, false]);
  }
});

t.test("it has the guard's image, placement and security, but not its priority or the host's network", async (t) => {
  const shared = { nodeSelector: { pool: 'ops' }, tolerations: [{ key: 'ops' }], imagePullSecrets: [{ name: 'pull' }] };
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const values = { ...shared, affinity, image: { tag: 20261227 }, priorityClassName: 'high', hostNetwork: true, opsPort: 9090 };
  const { monitor, guard } = await chart(values);
  const [pod, { image, securityContext }] = [podOf(monitor).spec, podOf(guard).spec.containers[0]];
  t.has(pod, { ...shared, enableServiceLinks: false, securityContext: podOf(guard).spec.securityContext });
  t.same([pod.affinity, pod.priorityClassName, pod.hostNetwork], [affinity, undefined, undefined]);
  t.has(pod.containers[0], { image, securityContext, args: ['monitor', '--ops-port=9090'], ports: [{ name: 'ops', containerPort: 9090 }] });
  t.same(monitor.NetworkPolicy.spec.ingress, [{ ports: [{ protocol: 'TCP', port: 9090 }] }]);
});

t.test('each alert fires on its fault, and none on a passing finding or a check that needs a write', async (t) => {
  const series = (name, values = '1x30') => ({ series: `agones_guard_${name}`, values });
  const lastRun = (values) => series('last_run_timestamp_seconds', values);
  const running = lastRun('0+60x30');
  const finding = (object, values) => series(`finding{id="a",severity="error",object="${object}",pod="x"}`, values);
  const advice = (object, flags) => ({
    exp_labels: { id: 'a', severity: 'error', object },
    exp_annotations: { summary: `a on ${object}. For the cause and the repair, run: agones-guard doctor${flags}` },
  });
  const cases = [
    ['', [running, series('check_skipped{id="a",code="privileged"}'), finding('Node/a', '_x21 1x3')]],
    ['', [running, finding('Node/a', '1x20 stale')]],
    [
      'AgonesGuardFinding',
      [running, finding('Fleet/games/arena'), finding('Deployment/agones-system/a'), finding('Node/a')],
      [advice('Fleet/games/arena', ' --namespace games'), advice('Deployment/agones-system/a', ''), advice('Node/a', '')],
    ],
    [
      'AgonesGuardFinding',
      [running, finding('Node/a', '1 stale '.repeat(15).trim()), series('finding{id="a",severity="warning",object="Node/a"}', 'stale 1 '.repeat(15).trim())],
      ['error', 'warning'].map((severity) => ({ ...advice('Node/a', ''), exp_labels: { id: 'a', severity, object: 'Node/a' } })),
    ],
    ['AgonesGuardMonitorStopped', []],
    ['AgonesGuardMonitorStopped', [lastRun('0x30')]],
    ['AgonesGuardMonitorStopped', [lastRun('0+60x9 600x20')]],
    ['AgonesGuardMonitorCannotRead', [running, series('check_skipped{id="a",code="unreachable"}')]],
    ['AgonesGuardMonitorCannotRead', [running, series('check_skipped{id="a",code="forbidden"}')]],
  ];
  const { spec } = (await chart()).monitor.PrometheusRule;
  t.same(spec.groups[0].rules.map(({ alert }) => alert), [...new Set(cases.map(([alert]) => alert))].slice(1));
  const tests = cases.map(([alert, input_series, exp_alerts = []]) => ({
    interval: '1m',
    input_series,
    promql_expr_test: [
      {
        expr: 'group by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '24m',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
    alert_rule_test: [{ alertname: 'AgonesGuardFinding', eval_time: '24m', exp_alerts }],
  }));
  const cwd = scratchFolder();
  writeFileSync(path.join(cwd, 'rules.yaml'), dump(spec));
  writeFileSync(path.join(cwd, 'tests.yaml'), dump({ rule_files: ['rules.yaml'], tests }));
  const { promtool } = await provide(CATALOGUE.promtool);
  for (const args of ['check rules rules.yaml', 'test rules tests.yaml'])
    t.match(await run(promtool, args.split(' '), { cwd }), { code: 0, stdout: /SUCCESS/, stderr: /^$/ });
});
