// Each way in which Agones breaks is made for real, named by `doctor`, and repaired as it says.
import t from 'tap';
import { issueAuthority, issueLeaf } from '../../../dist/webhook/tls/issue.js';
import { writeChart } from '../../sandbox/agones/agones-chart.js';
import { WEBHOOK_SERVICE } from '../../sandbox/agones/agones-manifests.js';
import { reportReplicas } from '../../sandbox/agones/stand-in.js';
import { DEPLOYMENT, INSTALL_YAML } from '../../sandbox/guard.js';
import { asList } from '../../sandbox/control-plane.js';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { diagnose, exists, textOf, untilCondition } from '../../support/cluster.js';
import { repair } from '../../support/follow.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
const ALLOCATION = 'apiservice/v1.allocation.agones.dev';
const untilAvailable = (value) =>
  plane.must(`kubectl wait --for=condition=Available=${value} ${ALLOCATION} --timeout=90s`);

async function isHealthy(t) {
  t.same(await plane.sh('agones-guard doctor --output json'), {
    code: 0,
    stdout: '{\n  "findings": []\n}\n',
    stderr: '',
  });
}

t.test('a healthy cluster has no findings, without Agones or with it', async (t) => {
  await isHealthy(t);
  await agones.install();
  await agones.addFleet('games', 'arena', { buffer: {} });
  await api.create(make.disruptionBudget('games'));
  await guard.install();
  await reportReplicas(api, DEPLOYMENT);
  await isHealthy(t);
});

t.test('a deleted binding comes before the symptoms that it causes', async (t) => {
  await plane.must('kubectl delete clusterrolebinding agones-controller-access');
  await untilAvailable(false);
  await agones.catchUp();
  const report = await diagnose(plane);
  t.same(
    [report.code, report.ids],
    [1, ['controller-rbac-missing', 'controller-down', 'webhook-unreachable', 'apiservice-unavailable']],
  );
  t.match(report.findings[0].cause, /may not get customresourcedefinitions.*webhook has no endpoints/);
  t.match(report.findings[2].cause, 'no endpoints, because of controller-rbac-missing');
  await repair(plane, ...report.findings);
  await isHealthy(t);
});

t.test('an expired certificate', async (t) => {
  const server = agones.servers.get('agones-system');
  const hosts = [`${WEBHOOK_SERVICE}.agones-system.svc`];
  server.serve(await issueLeaf(plane.authority, hosts, new Date(), -0.01));
  const byHand = [[/issues a new certificate/, async () => server.serve(await plane.issue(hosts))]];
  t.match((await clears(t, plane, 'webhook-unreachable', { byHand })).cause, /^Its certificate has expired/);
  await untilAvailable(true);
  await isHealthy(t);
});

t.test("a stale caBundle on a YAML install is repaired without the chart's hook", async (t) => {
  const match = await agones.allocate('games', 'arena');
  const stranger = Buffer.from((await issueAuthority(new Date(), 1)).cert).toString('base64');
  await api.patch(
    '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/agones-mutation-webhook',
    [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: stranger }],
    'application/json-patch+json',
  );
  const finding = (await diagnose(plane)).of('webhook-unreachable');
  t.match(textOf(finding), 'Add any values that you installed it with');
  const [, draft] = /`(helm template .*)`/.exec(textOf(finding));
  t.match(
    draft,
    /^helm template agones-manual agones\/agones --version 1.56.0 --namespace agones-system --no-hooks/,
  );

  writeChart(plane, await agones.manifests('agones-system'));
  await repair(plane, { steps: [{ text: '', commands: [draft] }] }, finding);
  await isHealthy(t);
  await api.patch(match, { status: { state: 'Ready' } });
});

t.test('EKS with an overlay network, whose error text is canned', async (t) => {
  const server = agones.servers.get('agones-system');
  server.cannedError = 'Address is not allowed';
  const finding = (await diagnose(plane)).of('webhook-unreachable');
  t.match(finding.cause, /EKS with an overlay network/);
  await repair(plane, finding);
  t.equal(
    await plane.must('kubectl get deployment agones-extensions -n agones-system -o jsonpath={..hostNetwork}'),
    'true',
  );
  server.cannedError = undefined;
  await isHealthy(t);
});

t.test('a controller that is only down is restored, and living games are left alone', async (t) => {
  await agones.kill();
  await untilAvailable(false);
  const [doomed, living] = await api.list('/apis/agones.dev/v1/namespaces/games/gameservers');
  await api.delete(pathOf(doomed));
  const report = await diagnose(plane);
  t.same(report.ids, [
    'controller-down',
    'webhook-unreachable',
    'apiservice-unavailable',
    'finalizers-orphaned',
  ]);
  t.match(report.of('webhook-unreachable').cause, 'has no endpoints');
  t.notMatch(JSON.stringify(report.of('apiservice-unavailable')), 'delete apiservice');

  await clears(t, plane, 'finalizers-orphaned');
  t.notOk(await api.get(pathOf(doomed)), "released while Agones's webhook is dead");
  t.same((await api.get(pathOf(living))).metadata.finalizers, [make.FINALIZER]);

  t.match(
    textOf(report.of('finalizers-orphaned')),
    'restore the controller, Deployment agones-system/agones-controller',
  );
  await repair(
    plane,
    report.of('controller-down'),
    report.of('webhook-unreachable'),
    report.of('apiservice-unavailable'),
  );
  await isHealthy(t);
});

t.test("without the guard, deleting Agones's namespace leaves the cluster stuck", async (t) => {
  await guard.stopReplicas();
  await plane.must(`kubectl delete -f '${INSTALL_YAML}'`);
  await api.create(make.namespace('bystander'));
  await plane.must('kubectl delete namespace agones-system --wait=false');
  await untilAvailable(false);
  await plane.must('kubectl delete namespace bystander games --wait=false');
  await untilCondition(api, 'games', 'NamespaceFinalizersRemaining');
  await untilCondition(api, 'bystander', 'NamespaceDeletionDiscoveryFailure');
  t.ok(await exists(api, 'bystander'), 'even an empty namespace cannot go');
  t.match(
    await api.send('POST', '/apis/agones.dev/v1/namespaces/default/fleets', make.fleet('default', 'new', 1)),
    { status: 500 },
  );

  const report = await eventually('the damage has settled', async () => {
    const found = await diagnose(plane);
    return /is gone/.test(found.of('apiservice-unavailable').cause) && found;
  });
  t.match(report.findings.slice(0, 2), [
    { id: 'webhook-unreachable', cause: /Service agones-system\/\S+ is gone/ },
    { id: 'apiservice-unavailable' },
  ]);
  t.match(
    report.findings.find(({ object }) => object === 'Namespace/bystander'),
    {
      id: 'namespace-stuck',
      cause: /because of apiservice-unavailable \(APIService\/v1.allocation.agones.dev\)/,
    },
  );
  t.match(
    report.findings.findLast(({ object }) => object === 'Namespace/games').cause,
    'finalizers-orphaned (Namespace/games)',
  );
  t.notMatch(JSON.stringify(report.findings), /finalize\b|(patch|edit|replace) (namespace|ns)\b/);

  await repair(plane, ...report.findings);
  await eventually('every namespace has gone', async () =>
    (await api.list('/api/v1/namespaces')).every(({ metadata }) => !metadata.deletionTimestamp),
  );
  await isHealthy(t);
});

t.test('after `kubectl delete -f install.yaml` with a match, it says what each choice ends', async (t) => {
  await agones.install();
  await agones.addFleet('games', 'arena');
  await agones.addFleet('default', 'lobby', { replicas: 1 });
  await agones.allocate('games', 'arena');
  await agones.kill();
  const input = asList(await agones.manifests('agones-system'));
  await plane.must('kubectl delete --wait=false --ignore-not-found -f -', { input });
  await eventually('every server is held', async () =>
    (await api.list('/apis/agones.dev/v1/gameservers')).every(({ metadata }) => metadata.deletionTimestamp),
  );

  const { findings } = await diagnose(plane);
  t.match(findings, [{ object: 'Namespace/default' }, { object: 'Namespace/games' }]);
  t.match(
    textOf(findings[0]),
    /Installing Agones now would end their matches too.*This ends 1 match on deleted.*install it only now/,
  );
  await repair(plane, ...findings);
  await agones.untilCrdsHaveGone();
  await agones.install();
  await agones.addFleet('games', 'again');
  await plane.apply(make.disruptionBudget('games'));
  await isHealthy(t);
});
