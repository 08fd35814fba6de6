// Clusters on which no game can start, or on which nothing is wrong. A match runs throughout.
import { createServer } from 'node:http';
import t from 'tap';
import { issueAuthority } from '../../dist/tls/issue.js';
import { CONFIGURATION, DEPLOYMENT, MUTATIONS } from '../sandbox/guard.js';
import { pathOf } from '../sandbox/http.js';
import { startSandbox } from '../sandbox/index.js';
import * as make from '../sandbox/objects.js';
import { listenOnLoopback, reservePort } from '../sandbox/ports.js';
import { eventually } from '../sandbox/processes.js';
import { deploymentPath, reportReplicas } from '../sandbox/stand-in.js';
import { denied, diagnose, fleetPath, textOf } from '../support/cluster.js';
import { repair } from '../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm', account: 'renamed' });
await agones.addFleet('games', 'arena', { buffer: {} });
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

  const controller = deploymentPath('agones-system', 'agones-controller');
  await agones.pause(async () => {
    await reportReplicas(api, controller, 0);
    const { template } = (await api.get(controller)).spec;
    const pod = await api.create({
      apiVersion: 'v1',
      kind: 'Pod',
      spec: { ...template.spec, volumes: undefined, containers: [{ name: 'c', image: 'c' }] },
      metadata: { ...template.metadata, name: 'pod', namespace: 'agones-system' },
    });
    const conditions = [
      { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no node fits' },
    ];
    await api.patch(`${pathOf(pod)}/status`, { status: { conditions } });
    t.match((await diagnose(plane)).findings, [
      { id: 'controller-down', cause: /no available replica: Unschedulable: no node fits/ },
    ]);
  });
});

t.test('install-incomplete', async (t) => {
  await plane.must(
    'kubectl delete mutatingwebhookconfiguration/agones-mutation-webhook crd/gameserverallocationpolicies.multicluster.agones.dev',
  );
  await plane.must(
    'kubectl delete --namespace agones-system deployment/agones-controller service/agones-controller-service',
  );
  const { cause } = await isRepaired(t, { id: 'install-incomplete' });
  t.match(
    cause,
    /CRD gameserverallocationpolicies.*Deployment agones-controller, Service .* and MutatingWebhookConfiguration/,
  );
});

t.test("Agones's certificate Secret, which its running pods do not miss", async (t) => {
  await plane.must('kubectl delete secret agones-cert --namespace agones-system');
  await isRepaired(t, { id: 'install-incomplete', cause: 'Agones lacks Secret agones-cert.' });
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
  await plane.must('kubectl scale fleet arena --namespace bare --replicas=1');
  await agones.untilSettled('bare', 'arena', false);
  await plane.must('kubectl delete rolebinding agones-sdk-access --namespace bare');
  await isRepaired(t, { id: 'sdk-account-missing', cause: /may not watch/ });
});

t.test('autoscaler-failing', async (t) => {
  await addScaler('renamed', make.autoscaler().spec.policy);
  await isRepaired(t, { id: 'autoscaler-failing', cause: /names Fleet renamed, which does not exist/ });

  const port = await reservePort();
  await agones.addFleet('games', 'asked', { replicas: 0 });
  await addScaler('asked', { type: 'Webhook', webhook: { url: `http://127.0.0.1:${port}` } });
  t.match((await diagnose(plane)).findings, [{ id: 'autoscaler-failing', cause: /Agones says: / }]);
  const server = createServer((_, response) =>
    response.setHeader('content-type', 'application/json').end('{"response":{"scale":false}}'),
  );
  t.teardown(() => server.close().closeAllConnections());
  await listenOnLoopback(server, port);
  await agones.untilSettled('games', 'asked');
  await isHealthy(t);
  await api.delete(pathOf(make.autoscaler('games', 'asked')));
});

t.test('Schedules that never meet are healthy, and a pause and a pre-warm are notes', async (t) => {
  await agones.addFleet('games', 'timed', { replicas: 0 });
  await addScaler('timed', make.schedule(-1, 1), 'now');
  const later = await addScaler('timed', make.schedule(2, 3), 'later');
  const paused = await addScaler('arena.paused', make.autoscaler().spec.policy, 'resting');
  await api.patch(later, { metadata: { annotations: { 'agones-guard/changed-bounds': 'minReplicas=2:5' } } });
  t.match(await isHealthy(t), [/later still has bounds that were changed by hand/, /resting is paused/]);
  await api.patch(later, { spec: { policy: make.schedule(0.5, 3) } });
  t.same((await diagnose(plane)).ids, ['autoscalers-overlap']);
  for (const path of [later, paused]) await api.delete(path);
});

t.test('a Chain that fails before a closed Schedule is a note', async (t) => {
  await agones.addFleet('games', 'chained', { replicas: 0 });
  const failing = { type: 'Webhook', webhook: { url: `http://127.0.0.1:${await reservePort()}` } };
  const chain = [failing, make.schedule(2, 3)].map((policy, index) => ({ id: `entry-${index}`, ...policy }));
  const scaler = await addScaler('chained', { type: 'Chain', chain });
  t.match(await isHealthy(t), [/chained-scaler is not scaling: its Chain fails before a closed Schedule/]);
  await api.delete(scaler);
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
  'no conflict: a repeated live count, a Fleet that Argo CD ignores, and a person who tries twice',
  async (t) => {
    const apply = (manager, fleet) =>
      api.send(
        'PATCH',
        `${fleetPath('games', fleet.metadata.name)}?fieldManager=${manager}&force=true`,
        fleet,
        'application/apply-patch+yaml',
      );
    await apply('operator', make.fleet('games', 'arena', 2));
    for (const count of [4, 5])
      await denied(plane, `kubectl scale fleet arena --namespace games --replicas=${count}`);
    await eventually(
      'both are counted',
      async () =>
        (await api.list('/api/v1/namespaces/games/events?fieldSelector=reason=ReplicaWriteDenied'))[0].count >
        1,
    );

    await api.create(make.crd('argoproj.io', 'Application', { version: 'v1alpha1' }));
    await apply(
      'argocd-controller',
      make.fleet('games', 'synced', 2, { annotations: { 'argocd.argoproj.io/tracking-id': 'games:x' } }),
    );
    await addScaler('synced', make.autoscaler().spec.policy);
    t.same(
      (await diagnose(plane)).findings.map(({ object }) => object),
      ['Fleet/games/synced'],
    );
    const spec = {
      ignoreDifferences: [{ group: 'agones.dev', kind: 'Fleet', jsonPointers: ['/spec/replicas'] }],
      syncPolicy: { syncOptions: ['RespectIgnoreDifferences=true'] },
    };
    await api.create({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: 'games', namespace: 'default' },
      spec,
    });
    t.match(await isHealthy(t), [
      /^"operator" applies Fleet games\/arena. Whether it sets replicas cannot be seen/,
    ]);
  },
);

t.test('a HorizontalPodAutoscaler is still denied on a Fleet whose count is kept', async (t) => {
  const hpa = plane.client(plane.token, {
    'impersonate-user': 'system:serviceaccount:kube-system:horizontal-pod-autoscaler',
    'impersonate-group': 'system:masters',
  });
  await plane.must('kubectl annotate fleet arena --namespace games agones-guard/keep-replicas=true');
  for (const replicas of [7, 8])
    t.match(await hpa.send('PATCH', `${fleetPath('games', 'arena')}/scale`, { spec: { replicas } }), {
      status: 403,
    });
  await eventually('it is named', async () => (await diagnose(plane)).findings.length > 0);
  const finding = await isRepaired(t, {
    id: 'replicas-contested',
    cause: /horizontal-pod-autoscaler" sets it too/,
  });
  t.notMatch(textOf(finding), "keep the autoscaler's count");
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
