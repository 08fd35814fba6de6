import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { dump } from 'js-yaml';
import t from 'tap';
import { RULES } from '../../dist/rules/index.js';
import { renderRules, RULES_YAML } from '../../scripts/chart-rules.js';
import { CATALOGUE } from '../sandbox/programs/catalogue.js';
import { INSTALL_YAML } from '../sandbox/guard.js';
import { ROOT, run, scratchFolder } from '../sandbox/processes.js';
import { provide } from '../sandbox/programs/programs.js';
import { rendered, renderInstallYaml, template } from '../support/chart.js';

async function byKind(values) {
  const objects = Object.fromEntries((await rendered(values)).map((object) => [object.kind, object]));
  const pod = objects.Deployment.spec.template.spec;
  return { ...objects, pod, container: pod.containers[0], webhooks: objects.ValidatingWebhookConfiguration.webhooks };
}

t.test('the generated files are current, for Helm 3 and Helm 4 (npm run manifests)', async (t) => {
  t.equal(renderRules(), readFileSync(RULES_YAML, 'utf8'));
  for (const helm of ['helm3', 'helm4']) t.equal(await renderInstallYaml(helm), readFileSync(INSTALL_YAML, 'utf8'));
});

t.test('the webhooks and the mode flags are those of the list of rules', async (t) => {
  const { webhooks, MutatingWebhookConfiguration, container } = await byKind(Object.fromEntries(RULES.map(({ name }) => [`${name}Mode`, 'warn'])));
  const all = [...webhooks, ...MutatingWebhookConfiguration.webhooks];
  const sent = ({ rules, clientConfig }) =>
    rules.flatMap(({ operations, apiGroups, resources }) => resources.map((resource) => `${clientConfig.service.path} ${operations} ${apiGroups}/${resource}`));
  const taken = ({ route = 'validate', operations }) =>
    operations.map(({ operation, resource, subResource }) => `/${route} ${operation} ${resource.group}/${resource.plural}${subResource ? `/${subResource}` : ''}`);
  t.same(
    RULES.map((rule) => all.filter(({ name }) => rule.webhooks.includes(name)).flatMap(sent).sort()),
    RULES.map((rule) => rule.handlers().flatMap(taken).sort()),
  );
  t.same(all.map(({ name }) => name).sort(), RULES.flatMap((rule) => rule.webhooks).sort());
  t.same(container.args.filter((flag) => flag.includes('-mode=warn')), RULES.map(({ name }) => `--${name}-mode=warn`));
});

t.test('the defaults are safe', async (t) => {
  const { Deployment, PodDisruptionBudget, Namespace, pod, container, webhooks } = await byKind();
  t.match(Deployment.spec, { replicas: 2, strategy: { rollingUpdate: { maxUnavailable: 0 } } });
  t.match(pod, { enableServiceLinks: false, topologySpreadConstraints: [{ topologyKey: 'kubernetes.io/hostname' }] });
  t.match(container, { resources: { requests: { memory: '160Mi' }, limits: { memory: '512Mi' } }, securityContext: { readOnlyRootFilesystem: true } });
  t.same([PodDisruptionBudget.spec.maxUnavailable, Namespace], [1, undefined]);
  t.equal(container.image, `agones-guard:${JSON.parse(readFileSync(path.join(ROOT, 'package.json'), 'utf8')).version}`);
  for (const webhook of webhooks) {
    t.match(webhook, { failurePolicy: webhook.name.startsWith('required-') ? 'Fail' : 'Ignore', timeoutSeconds: 5, sideEffects: 'NoneOnDryRun' });
    if (webhook.name.includes('uninstall')) t.notOk(webhook.namespaceSelector);
    else t.match(webhook.namespaceSelector.matchExpressions, [{ operator: 'NotIn', values: ['agones-guard'] }]);
  }
});

t.test('a guard that is frozen holds up no eviction, account or namespace in kube-system', async (t) => {
  const skip = { key: 'throwaway', operator: 'DoesNotExist' };
  const objects = await rendered({ strict: true, namespaceSelector: { matchExpressions: [skip] } });
  const { webhooks } = objects.find(({ kind }) => kind === 'ValidatingWebhookConfiguration');
  const selectorOf = (name) => webhooks.find((each) => each.name === `${name}.agones-guard.internal`).namespaceSelector;
  for (const name of ['namespaces', 'required-namespaces', 'drains', 'accounts'])
    t.same(selectorOf(name).matchExpressions, [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['agones-guard', 'kube-system'] }, skip]);
  const binding = objects.find(({ spec }) => spec?.policyName === 'agones-guard-matches');
  t.same(binding.spec.matchResources.namespaceSelector, selectorOf('releases'), 'the policy follows the selector');
});

t.test('what writes, holds or fails closed is there only while its rule enforces', async (t) => {
  const MATCH = ['delete gameserversets', 'patch gameserversets', 'policy agones-guard-matches', 'releases', 'required-matches', 'required-releases'];
  const [OWN, DRAIN] = ['policy agones-guard', 'delete gameservers'];
  for (const [values, expected] of [
    [{}, [...MATCH, OWN, DRAIN, 'required-namespaces', 'required-uninstall']],
    [{ mode: 'warn', strict: true }, []],
    [{ mode: 'dry-run' }, []],
    [{ mode: 'warn', drainMode: 'enforce' }, [OWN, DRAIN]],
    [{ mode: 'warn', matchMode: 'enforce' }, [...MATCH, OWN]],
    [{ matchMode: 'warn', drainMode: 'warn', namespaceMode: 'warn' }, ['required-uninstall']],
  ]) {
    const objects = await rendered(values);
    const of = (kind) => objects.filter((each) => each.kind === kind);
    const policies = of('ValidatingAdmissionPolicy').map(({ metadata }) => metadata.name);
    const found = [
      ...of('ClusterRole')[0].rules.flatMap(({ apiGroups, resources, verbs }) =>
        verbs.filter((verb) => apiGroups[0] === 'agones.dev' && !/get|list|watch/.test(verb)).map((verb) => `${verb} ${resources}`),
      ),
      ...policies.map((name) => `policy ${name}`),
      ...of('ValidatingWebhookConfiguration')[0].webhooks.flatMap(({ name, failurePolicy }) =>
        failurePolicy === 'Fail' || name.startsWith('releases') ? name.split('.')[0] : [],
      ),
    ];
    t.same(found.sort(), expected.sort(), JSON.stringify(values));
    t.same(of('ValidatingAdmissionPolicyBinding').map(({ spec }) => spec.policyName), policies);
  }
});

t.test('an administrator can read the rendered webhooks', async (t) => {
  for (const values of [{}, { strict: true, keepReplicas: true, exemptUsers: ['system:serviceaccount:backend:*', 'manager'] }]) {
    const objects = await rendered(values);
    const conditions = objects.flatMap(({ webhooks = [], spec }) => [...webhooks.flatMap(({ matchConditions }) => matchConditions), ...(spec?.validations ?? [])]);
    const lines = conditions.flatMap(({ expression }) => expression.split('\n'));
    t.same(lines.filter((line) => line.length > 140 || /\((false|true)\)/.test(line)), []);
    const webhooks = objects.flatMap(({ webhooks = [] }) => webhooks);
    t.same(webhooks.filter(({ matchConditions }) => matchConditions.length !== 1), [], 'the API server evaluates every condition');
    const text = await template(values);
    for (const { name, failurePolicy } of webhooks)
      t.match(text, new RegExp(`# .+\\n *# While the guard is down, .*${failurePolicy === 'Fail' ? 'REFUSES' : 'pass'}.*\\n *- name: ${name}`));
  }
});

t.test('exemptUsers and strict become flags', async (t) => {
  const { container } = await byKind({ strict: true, exemptUsers: ['a: b', '$(HOME)'] });
  t.same(container.args.slice(0, 5), ['serve', '--mode=enforce', '--exempt-user=a: b', '--exempt-user=$$(HOME)', '--strict']);
});

t.test('the replicas prefer different nodes and zones, and can share a node', async (t) => {
  const { topologySpreadConstraints, affinity } = (await byKind()).pod;
  t.same(topologySpreadConstraints.map(({ topologyKey, whenUnsatisfiable }) => [topologyKey, whenUnsatisfiable]), [['kubernetes.io/hostname', 'ScheduleAnyway']]);
  const { preferredDuringSchedulingIgnoredDuringExecution: preferred, ...others } = affinity.podAntiAffinity;
  for (const { matchLabelKeys } of [...topologySpreadConstraints, ...preferred.map(({ podAffinityTerm }) => podAffinityTerm)])
    t.same(matchLabelKeys, ['pod-template-hash'], 'the pods that a rollout replaces do not count');
  t.same([preferred.map(({ podAffinityTerm }) => podAffinityTerm.topologyKey), others], [['kubernetes.io/hostname', 'topology.kubernetes.io/zone'], {}]);
});

t.test("hostNetwork leaves the kubelet's port, and rolls without a spare node", async (t) => {
  const { Deployment, NetworkPolicy, pod, container } = await byKind({ hostNetwork: true, networkPolicy: { enabled: true } });
  t.match(pod, { hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' });
  t.same(container.args.slice(-2), ['--port=10263', '--ops-port=10264']);
  t.same(container.ports.map(({ containerPort }) => containerPort), [10263, 10264]);
  t.same(NetworkPolicy.spec.ingress.map(({ ports }) => ports[0].port), [10263, 10264]);
  t.same(Deployment.spec.strategy.rollingUpdate, { maxSurge: 0, maxUnavailable: 1 });
});

t.test('with cert-manager it mounts the certificate, and may write neither a Secret nor its configuration', async (t) => {
  const { Certificate, ClusterRole, Role, ValidatingWebhookConfiguration, pod, container } = await byKind({ certManager: { enabled: true } });
  t.same(Certificate.spec.dnsNames, ['agones-guard.agones-guard.svc']);
  t.equal(pod.volumes[0].secret.secretName, Certificate.spec.secretName);
  t.ok(container.args.includes(`--tls-cert-file=${container.volumeMounts[0].mountPath}/tls.crt`));
  t.equal(ValidatingWebhookConfiguration.metadata.annotations['cert-manager.io/inject-ca-from'], `agones-guard/${Certificate.metadata.name}`);
  t.same((await byKind({ certManager: { enabled: true } })).MutatingWebhookConfiguration.metadata.annotations, ValidatingWebhookConfiguration.metadata.annotations);
  t.same([Role, ClusterRole.rules.filter(({ verbs }) => verbs.includes('patch')).map(({ resources }) => resources)], [undefined, [['gameserversets'], ['events']]]);
});

t.test("the modes, the image and the controller's account", async (t) => {
  const values = { mode: 'warn', fleetMode: 'dry-run', image: { repository: 'mine', tag: '1' }, controllerAccount: { namespace: 'ops', name: 'ctl' } };
  const { container, webhooks } = await byKind(values);
  t.match(container, { image: 'mine:1', args: ['serve', '--mode=warn', '--fleet-mode=dry-run'] });
  t.match(webhooks.find(({ name }) => name.startsWith('fleets')).matchConditions[0].expression, "'system:serviceaccount:ops:ctl'");
});

t.test('a tag may be a number', async (t) => {
  for (const tag of [0, 1234, 20261227]) t.equal((await byKind({ image: { tag } })).container.image, `agones-guard:${tag}`);
});

t.test('the values for managed clusters', async (t) => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const { Deployment, ValidatingWebhookConfiguration, pod, container } = await byKind({
    image: { tag: '1', digest },
    podLabels: { team: 'games', 'app.kubernetes.io/name': 'other' },
    podAnnotations: { note: 'yes' },
    affinity: { nodeAffinity: {} },
    extraEnv: [{ name: 'TZ', value: 'UTC' }],
    podSecurityContext: { runAsUser: 'unset', runAsGroup: null, fsGroup: 7 },
    securityContext: { readOnlyRootFilesystem: false },
    keepReplicas: true,
  });
  t.match(Deployment.spec.template.metadata, { labels: { team: 'games', 'app.kubernetes.io/name': 'agones-guard' }, annotations: { note: 'yes' } });
  t.same([container.image, container.env, pod.affinity.nodeAffinity], [`agones-guard:1@${digest}`, [{ name: 'TZ', value: 'UTC' }], {}]);
  t.strictSame(pod.securityContext, { runAsNonRoot: true, fsGroup: 7, seccompProfile: { type: 'RuntimeDefault' } });
  t.match(container.securityContext, { readOnlyRootFilesystem: false, allowPrivilegeEscalation: false });
  t.ok(container.args.includes('--keep-replicas'));
  t.equal(ValidatingWebhookConfiguration.metadata.annotations['admissions.enforcer/disabled'], 'true');
});

t.test('the schema refuses a wrong or unknown value', async (t) => {
  for (const helm of ['helm3', 'helm4']) {
    await t.rejects(template({ mode: 'audit' }, helm), /mode/);
    await t.rejects(template({ port: 8080 }, helm), /port and opsPort must differ/);
    for (const key of ['stritc', 'allRules', 'strictMatches', 'onError']) await t.rejects(template({ [key]: false }, helm), new RegExp(key));
    await t.rejects(template({ controllerAccount: { name: "x' || true" } }, helm), /controllerAccount/);
  }
});

t.test('each alert fires on its fault, and none on a healthy guard', async (t) => {
  const { PrometheusRule, ServiceMonitor, Service } = await byKind({ serviceMonitor: { enabled: true, labels: { release: 'kps' } } });
  t.match(ServiceMonitor, { metadata: { labels: { release: 'kps' } }, spec: { endpoints: [{ port: Service.spec.ports[1].name }] } });

  const expiry = (values) => ({ series: 'agones_guard_certificate_expiry_timestamp_seconds', values });
  const rising = (series) => ({ series: `agones_guard_${series}`, values: '0+1x30' });
  const healthy = expiry('99999999+0x30');
  const faults = {
    '': [healthy, ...['deny', 'waiting', 'moved'].map((decision) => rising(`decisions_total{decision="${decision}"}`))],
    AgonesGuardDown: [],
    AgonesGuardUnchecked: [healthy, rising('decisions_total{decision="unchecked",rule="fleet"}')],
    AgonesGuardMissingPermission: [healthy, rising('missing_permissions_total{verb="get",resource="fleets"}')],
    AgonesGuardCertificateExpiring: [expiry('86400+0x30')],
    AgonesGuardSlow: [healthy, ...['5', '+Inf'].map((le) => rising(`decision_duration_seconds_bucket{le="${le}"}`))],
  };
  t.same(PrometheusRule.spec.groups[0].rules.map(({ alert }) => alert), Object.keys(faults).slice(1));
  const tests = Object.entries(faults).map(([alert, series]) => ({
    interval: '1m',
    input_series: series,
    promql_expr_test: [
      { expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: '25m', exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [] },
    ],
  }));
  const cwd = scratchFolder();
  writeFileSync(path.join(cwd, 'rules.yaml'), dump(PrometheusRule.spec));
  writeFileSync(path.join(cwd, 'tests.yaml'), dump({ rule_files: ['rules.yaml'], tests }));
  const { promtool } = await provide(CATALOGUE.promtool);
  for (const args of ['check rules rules.yaml', 'test rules tests.yaml']) t.match(await run(promtool, args.split(' '), { cwd }), { code: 0, stdout: /SUCCESS/ });
});
