// Clusters on which no game can start, or on which nothing is wrong. A match runs throughout.
import t from 'tap';
import { issueAuthority } from '../../../dist/webhook/tls/issue.js';
import { CONFIGURATION, DEPLOYMENT, MUTATIONS } from '../../sandbox/guard.js';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { reportReplicas } from '../../sandbox/agones/stand-in.js';
import { denied, diagnose, textOf } from '../../support/cluster.js';
import { repair } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm', account: 'renamed' });
await agones.addFleet('games', 'arena', { buffer: {} });
await api.create(make.disruptionBudget('games'));
const match = await agones.allocate('games', 'arena');

async function isHealthy(t) {
  const { code, findings, notes = [] } = await diagnose(plane);
  t.same([code, findings, make.isMatch(await api.get(match))], [0, [], true]);
  return notes;
}

/** Names the first finding, follows the commands of all, and sees them gone. */
async function isRepaired(t, expected) {
  const { findings } = await diagnose(plane);
  t.match(findings[0], expected);
  await repair(plane, ...findings);
  await agones.untilUp();
  await isHealthy(t);
  return findings[0];
}

async function addScaler(fleetName, policy, name) {
  const scaler = await api.create({
    ...make.autoscaler('games', fleetName, {}, name),
    spec: { fleetName, policy },
  });
  await eventually('it has a status', async () => (await api.get(pathOf(scaler))).status);
  return pathOf(scaler);
}

t.test('controller-down', async (t) => {
  await agones.kill('agones-controller');
  await isRepaired(t, { id: 'controller-down', cause: /is scaled to 0/ });
});

t.test('install-incomplete', async (t) => {
  await plane.must(
    'kubectl delete mutatingwebhookconfiguration/agones-mutation-webhook crd/gameserverallocationpolicies.multicluster.agones.dev',
  );
  await plane.must(
    'kubectl delete --namespace agones-system deployment/agones-controller service/agones-controller-service secret/agones-cert',
  );
  const { cause } = await isRepaired(t, { id: 'install-incomplete' });
  t.match(
    cause,
    /CRD gameserverallocationpolicies.*Deployment agones-controller, Service .*, MutatingWebhookConfiguration .* and Secret agones-cert\.$/,
  );
});

t.test('a stale caBundle on an APIService that says Available', async (t) => {
  const caBundle = Buffer.from((await issueAuthority(new Date(), 1)).cert).toString('base64');
  await api.patch('/apis/apiregistration.k8s.io/v1/apiservices/v1.allocation.agones.dev', {
    spec: { caBundle },
  });
  const { findings } = await diagnose(plane);
  t.match(findings, [{ id: 'apiservice-unavailable', cause: /x509.*allocations fail/ }]);
  await repair(plane, ...findings);
  await isHealthy(t);
});

t.test('sdk-account-missing, also for a user with rights in that namespace alone', async (t) => {
  await api.create(make.namespace('bare'));
  await api.create(make.fleet('bare', 'arena', 0));
  await plane.apply(make.roleBinding('bare', 'owner', 'cluster-admin', 'member'));
  const own = await diagnose(
    plane,
    `--namespace bare --kubeconfig ${plane.writeKubeconfig('member', { token: plane.token, as: 'member' })}`,
  );
  t.same([own.code, own.ids], [1, ['sdk-account-missing']]);
  t.same(
    own.skipped.filter(({ id }) => /autoscaler|replicas|namespace-stuck|webhook|sdk/.test(id)),
    [],
  );
  t.match(await diagnose(plane, '--namespace games'), { code: 0 });
  t.match(await plane.sh('agones-guard doctor --namespace typo'), { code: 2, stderr: /no namespace typo/ });

  t.match(
    textOf(await isRepaired(t, { id: 'sdk-account-missing', cause: /goes to Error/ })),
    'add bare to gameservers.namespaces',
  );
  t.match(await api.get(pathOf(make.disruptionBudget('bare'))), {
    metadata: { annotations: { 'meta.helm.sh/release-name': 'agones' } },
    spec: make.disruptionBudget().spec,
  });
  await plane.must('kubectl scale fleet arena --namespace bare --replicas=1');
  await agones.untilSettled('bare', 'arena', false);
  await plane.must('kubectl delete rolebinding agones-sdk-access --namespace bare');
  await isRepaired(t, { id: 'sdk-account-missing', cause: /may not watch/ });
});

t.test('autoscaler-failing', async (t) => {
  await addScaler('renamed', make.autoscaler().spec.policy);
  await isRepaired(t, { id: 'autoscaler-failing', cause: /names Fleet renamed, which does not exist/ });
});

t.test("replicas-contested, from a release's manifest", async (t) => {
  for (const [helm, policy] of [
    ['helm3', make.autoscaler().spec.policy],
    ['helm', make.schedule(1, 2)],
  ]) {
    plane.write(`${helm}-chart/Chart.yaml`, { apiVersion: 'v2', name: 'chart', version: '1.0.0' });
    plane.write(`${helm}-chart/templates/fleet.yaml`, make.fleet('games', helm, 1));
    await plane.must(`${helm} install ${helm} ./${helm}-chart --namespace games`);
    await addScaler(helm, policy);
    await isRepaired(t, {
      id: 'replicas-contested',
      object: `Fleet/games/${helm}`,
      cause: /the manifest of Helm release/,
    });
  }
});

t.test('guard-misconfigured', async (t) => {
  await guard.install({ helm: 'helm', values: { uninstallMode: 'enforce' } });
  await reportReplicas(api, DEPLOYMENT);
  await isRepaired(t, {
    id: 'guard-misconfigured',
    cause: /runs as system:serviceaccount:agones-system:renamed/,
  });

  await denied(plane, 'helm uninstall agones --namespace agones-system');
  await isRepaired(t, { id: 'install-incomplete', cause: /left `uninstalling`/ });
});

t.test(
  "a chart that lacks a rule's webhook or permission, and a guard whose namespace is gone",
  async (t) => {
    const remove = (what, path) =>
      plane.must(`kubectl patch ${what} agones-guard --type=json -p '[{"op":"remove","path":"${path}"}]'`);
    await remove('validatingwebhookconfiguration', '/webhooks/2');
    await remove('clusterrole', '/rules/1');
    const { findings } = await diagnose(plane);
    t.match(findings, {
      length: 1,
      0: {
        id: 'guard-misconfigured',
        cause: /the webhook matches.agones-guard.internal.*permission to list apiservices/,
      },
    });
    // The chart is to be right for this Agones, and the sandbox's route to the guard is no part of it.
    await api.delete(CONFIGURATION);
    await api.delete(MUTATIONS);
    await api.delete('/api/v1/namespaces/agones-guard/services/agones-guard');
    await repair(plane, ...findings);
    await guard.connect();
    await guard.restart();
    t.notMatch(JSON.stringify((await diagnose(plane)).findings), 'lacks');

    await guard.stopReplicas();
    await plane.must('kubectl delete namespace agones-guard');
    const gone = (await diagnose(plane)).of('guard-inactive');
    t.match(textOf(gone), 'helm install --create-namespace');
    t.notMatch(textOf(gone), 'upgrade');
    await repair(plane, gone);
    await isHealthy(t);
  },
);
