// `doctor` on contested Fleets, on the guard itself, with few rights, and on a terminal.
import t from 'tap';
import { DIAGNOSES } from '../../../dist/doctor/index.js';
import { WEBHOOK_SERVICE } from '../../sandbox/agones/agones-manifests.js';
import { FaultProxy } from '../../sandbox/fault-proxy.js';
import { DEPLOYMENT } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { reportReplicas } from '../../sandbox/agones/stand-in.js';
import { diagnose, textOf } from '../../support/cluster.js';
import { repair } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm' });
await guard.install({ args: ['--mode=dry-run'] });
await reportReplicas(api, DEPLOYMENT);
await agones.addFleet('games', 'arena', { buffer: {} });
await api.create(make.disruptionBudget('games'));

const isHealthy = async (t) =>
  t.match(await diagnose(plane), { code: 0, ids: { length: 0 }, skipped: undefined });

async function only(t, id) {
  const report = await diagnose(plane);
  t.same([report.code, report.ids], [1, [id]]);
  return report.findings[0];
}

t.test('it stores nothing, and finds the guard alive even in dry-run mode', async (t) => {
  const proxy = await FaultProxy.start(plane);
  t.teardown(() => proxy.stop());
  proxy.requests = [];
  t.match(
    await diagnose(plane, `--kubeconfig ${plane.writeKubeconfig('seen', { token: plane.token }, proxy.url)}`),
    { code: 0 },
  );
  t.ok(proxy.requests.some((line) => line.startsWith('DELETE')));
  t.same(
    proxy.requests.filter((line) => !/^GET |dryRun=All|subjectaccessreviews/.test(line)),
    [],
  );
  t.notOk((await api.get('/api/v1/namespaces/kube-node-lease')).metadata.deletionTimestamp);
  t.equal(await guard.replicas[0].metric('agones_guard_decisions_total'), 0);
});

t.test('autoscalers-overlap, piped and on a terminal', async (t) => {
  await api.create(make.autoscaler('games', 'arena', {}, 'second'));
  const finding = await only(t, 'autoscalers-overlap');
  t.match(finding, { severity: 'warning', object: 'Fleet/games/arena', cause: /arena-scaler and second/ });

  const ESCAPE = '\u001b[';
  const piped = await plane.sh('agones-guard doctor');
  t.match(piped, {
    stdout:
      /^FLEET +READY +ALLOCATED +STARTING +CEILING +OLDEST MATCH\ngames\/arena +2 +0 +0 +6 +-\n\nAgones: 1.56.0, in agones-system, installed as Helm release agones.\nGames: 1 Fleet, 2 GameServers, 0 matches.\nGuard: namespace dry-run, fleet dry-run, match dry-run, uninstall dry-run, drain dry-run, pod dry-run, keep-replicas false.\n\nwarning autoscalers-overlap Fleet\/games\/arena\n[^]*--context sandbox\n\nnote: The guard does not enforce namespace .*\n\n1 finding\.\n$/,
    stderr: /^$/,
  });
  t.notOk(piped.stdout.includes(ESCAPE));
  const script =
    process.platform === 'linux'
      ? "script -qc 'agones-guard doctor' /dev/null"
      : 'script -q /dev/null agones-guard doctor';
  const onTerminal = async (env) => (await plane.sh(script, { env: { TERM: 'xterm', ...env } })).stdout;
  const coloured = await onTerminal();
  t.ok(coloured.includes(`${ESCAPE}33mwarning`) && coloured.includes('Checking '));
  t.notOk((await onTerminal({ NO_COLOR: '1' })).includes(`${ESCAPE}33m`));

  await repair(plane, finding);
  await isHealthy(t);
});

t.test('a check that RBAC forbids is skipped, and never counts as healthy', async (t) => {
  const reader = make.clusterRole('reader', [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
  await plane.apply([reader, make.clusterRoleBinding('reader', 'reader', 'reader')]);
  const as = (user) => `--kubeconfig ${plane.writeKubeconfig(user, { token: plane.token, as: user })}`;
  const { code, findings, skipped } = await diagnose(plane, as('reader'));
  t.same([code, findings], [2, []]);
  t.same(
    skipped.map(({ id, reason }) => `${id}: ${reason.replace('missing permission to ', '')}`),
    [
      'controller-rbac-missing: create subjectaccessreviews.authorization.k8s.io',
      'webhook-unreachable: create gameservers.agones.dev',
      'sdk-account-missing: create localsubjectaccessreviews.authorization.k8s.io',
      'guard-inactive: delete namespaces',
      'guard-misconfigured: delete namespaces',
    ],
  );
  t.match(await plane.sh(`agones-guard doctor ${as('nobody')}`), {
    code: 2,
    stdout: `${DIAGNOSES.length} checks could not run`,
  });
});

t.test("someone else's APIService", async (t) => {
  await plane.apply(make.apiService('metrics.k8s.io', { name: 'metrics-server', namespace: 'kube-system' }));
  await plane.must('kubectl wait --for=condition=Available=False apiservice/v1.metrics.k8s.io');
  const finding = await only(t, 'apiservice-unavailable');
  t.equal(
    finding.cause,
    'Its Service kube-system/metrics-server is gone. This holds up every namespace deletion in the cluster.',
  );
  await repair(plane, finding);
  await isHealthy(t);
});

t.test('guard-inactive', async (t) => {
  /** Does the kubelet's part whenever a printed command waits for a rollout. */
  async function repairGuard({ steps }) {
    for (const command of steps.flatMap(({ commands }) => commands)) {
      if (command.startsWith('kubectl rollout status')) {
        await guard.restart();
        await reportReplicas(api, DEPLOYMENT);
      }
      await plane.must(command);
    }
    await isHealthy(t);
  }
  await plane.must('kubectl delete clusterrolebinding agones-guard');
  const blind = await only(t, 'guard-inactive');
  t.match(
    blind.cause,
    'answers, but cannot read the cluster: missing permission to list gameservers.agones.dev. ',
  );
  t.match(textOf(blind), "Apply the guard's install.yaml");
  await guard.install({ replicas: 0 });
  await repairGuard(blind);

  guard.replicas[0].child.kill('SIGSTOP');
  await guard.editWebhooks(() => ({ clientConfig: { caBundle: null } }));
  const untrusted = await only(t, 'guard-inactive');
  t.match(untrusted.cause, 'not trusted');
  guard.replicas[0].child.kill('SIGKILL');
  await repairGuard(untrusted);

  await guard.stopReplicas();
  await plane.must('kubectl delete deployment,service agones-guard --namespace agones-guard');
  await repair(plane, await only(t, 'guard-inactive'));
  await isHealthy(t);
});

t.test('a Service with no endpoints, where the API server resolves them itself', async (t) => {
  await agones.kill();
  const service = `/api/v1/namespaces/agones-system/services/${WEBHOOK_SERVICE}`;
  const { port } = agones.servers.get('agones-system');
  await api.patch(service, {
    spec: { type: 'ClusterIP', externalName: null, ports: [{ name: 'https', port }] },
  });
  await api.create({
    apiVersion: 'v1',
    kind: 'Endpoints',
    metadata: { name: WEBHOOK_SERVICE, namespace: 'agones-system' },
  });
  await plane.apiServer.end();
  await plane.startApiServer(['--enable-aggregator-routing']);
  t.match(
    (await diagnose(plane)).of('webhook-unreachable').cause,
    /has no endpoints\..*no endpoints available for service/,
  );
});
