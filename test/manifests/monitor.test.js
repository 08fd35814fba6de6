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
  t.same([...new Set(rules.flatMap(({ verbs }) => verbs))], ['get', 'list', 'watch']);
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

t.test("a game's namespace label survives the scrape", async (t) => {
  t.has((await chart()).monitor.ServiceMonitor.spec.endpoints, [{ honorLabels: true }]);
});

t.test('one cause fires one alert, which goes on when only the cause changes', async (t) => {
  const series = (name, values = '1x30') => ({ series: `agones_guard_${name}`, values });
  const lastRun = (values) => series('last_run_timestamp_seconds', values);
  const running = lastRun('0+60x30');
  const ofNode = (values, id = 'a', severity = 'error') => series(`finding{id="${id}",severity="${severity}",object="Node/a",namespace="agones-guard"}`, values);
  const ofFleet = (values, labels = 'id="a",severity="error",object="Fleet/games/arena"') =>
    series(`finding{${labels},namespace="games",fleet="arena",pod="x"}`, values);
  const serving = (values, fleet = 'arena') => series(`fleet_serving{namespace="games",fleet="${fleet}",pod="x"}`, values);
  const [even, odd] = ['1 stale ', 'stale 1 '].map((pair) => pair.repeat(15).trim());

  const ADVICE = 'For the cause and the repair, run: agones-guard doctor';
  const FLAGS = '--namespace games --fleet arena';
  const expected = (severity, labels, summary) => ({ exp_labels: { severity, ...labels }, exp_annotations: { summary } });
  const arena = { namespace: 'games', fleet: 'arena' };
  const NOT_SERVING = { AgonesGuardFleetNotServing: [expected('critical', arena, `Players cannot get a server from Fleet games/arena. ${ADVICE} ${FLAGS}`)] };
  const ON_FLEET = { AgonesGuardFinding: [expected('warning', arena, `Fleet/games/arena has a finding. ${ADVICE} ${FLAGS}`)] };
  const ON_NODE = { AgonesGuardFinding: [expected('error', { namespace: 'agones-guard', object: 'Node/a' }, `Node/a has a finding. ${ADVICE}`)] };
  const [STOPPED, CANNOT_READ] = [{ AgonesGuardMonitorStopped: undefined }, { AgonesGuardMonitorCannotRead: undefined }];
  const cases = {
    'a short finding, and a check that needs a write': [{}, running, series('check_skipped{id="a",code="privileged"}'), ofNode('_x21 1x3')],
    'a repaired finding': [{}, running, ofNode('1x20 stale')],
    'a Fleet that has just stopped serving': [{}, running, serving('1x22 0x5')],
    'a Fleet that has become full or parked': [{}, running, serving('0x20 stale')],
    'a Fleet that has not served for 2 minutes': [NOT_SERVING, running, serving('1x21 0x5'), serving('1x30', 'lobby')],
    'its finding stays quiet': [NOT_SERVING, running, serving('0x30'), ofFleet()],
    'and so does a cause that is filed under it': [NOT_SERVING, running, serving('0x30'), ofFleet('1x30', 'id="b",severity="error",object="ServiceAccount/games/a"')],
    'a finding on a Fleet that still serves': [ON_FLEET, running, serving('1x30'), ofFleet()],
    'or serves only now and then': [ON_FLEET, running, serving('0 1 '.repeat(15).trim()), ofFleet()],
    'whose cause, severity and object keep changing': [ON_FLEET, running, ofFleet(even), ofFleet(odd, 'id="b",severity="warning",object="FleetAutoscaler/games/a"')],
    'another object, whose cause keeps changing': [ON_NODE, running, ofNode(even), ofNode(odd, 'b', 'warning')],
    'nothing is scraped': [STOPPED],
    'no run has finished': [STOPPED, lastRun('0x30')],
    'the runs have stopped': [STOPPED, lastRun('0+60x9 600x20')],
    'the API server is unreachable': [CANNOT_READ, running, series('check_skipped{id="a",code="unreachable"}')],
    'a right is missing': [CANNOT_READ, running, series('check_skipped{id="a",code="forbidden"}')],
  };
  const { spec } = (await chart()).monitor.PrometheusRule;
  t.same(spec.groups[0].rules.map(({ alert }) => alert), [...new Set(Object.values(cases).flatMap(([firing]) => Object.keys(firing)))]);
  const tests = Object.entries(cases).map(([name, [firing, ...input_series]]) => ({
    name,
    interval: '1m',
    input_series,
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '24m',
        exp_samples: Object.keys(firing).map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 })),
      },
    ],
    alert_rule_test: Object.entries(firing).flatMap(([alertname, exp_alerts]) => (exp_alerts ? { alertname, eval_time: '24m', exp_alerts } : [])),
  }));
  const cwd = scratchFolder();
  writeFileSync(path.join(cwd, 'rules.yaml'), dump(spec));
  writeFileSync(path.join(cwd, 'tests.yaml'), dump({ rule_files: ['rules.yaml'], tests }));
  const { promtool } = await provide(CATALOGUE.promtool);
  for (const args of ['check rules rules.yaml', 'test rules tests.yaml'])
    t.match(await run(promtool, args.split(' '), { cwd }), { code: 0, stdout: /SUCCESS/, stderr: /^$/ });
});
