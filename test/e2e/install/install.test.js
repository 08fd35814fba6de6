// install.yaml and the chart, on a real API server.
import t from 'tap';
import { CHART, CONFIGURATION, DEPLOYMENT, INSTALL_YAML, SECRET } from '../../sandbox/guard.js';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied } from '../../support/cluster.js';
import { post, write } from '../../support/reviews.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addFleet('games', 'arena', { buffer: {} });
await api.create(make.namespace('empty'));

const SCALE = 'kubectl scale fleet arena --namespace games --replicas=5 --dry-run=server';
const deleting = (name) => `kubectl delete namespace ${name} --dry-run=server`;
const AS_GUARD = '--as=system:serviceaccount:agones-guard:agones-guard';

async function bothReplicasDeny(t) {
  t.match(await denied(plane, SCALE), 'arena-scaler');
  t.match(await denied(plane, deleting('agones-system')), 'hosts Agones');
  const ca = Buffer.from((await api.get(CONFIGURATION)).webhooks[0].clientConfig.caBundle, 'base64');
  const verified = { ca, servername: 'agones-guard.agones-guard.svc', rejectUnauthorized: true };
  for (const replica of guard.replicas) {
    t.match((await post(replica, write('games', 'arena', 2, 5), verified)).body, {
      response: { allowed: false },
    });
    t.equal(await replica.metric('agones_guard_missing_permissions_total'), 0);
    await replica.untilCached();
    t.equal(replica.stderr, '');
  }
  t.equal(guard.replicas.length, 2);
}

async function nothingIsBlocked(t) {
  for (const command of [SCALE, deleting('empty')]) t.match(await plane.sh(command), { code: 0 });
}

t.test('install.yaml', async (t) => {
  await guard.install({ replicas: 2 });
  await bothReplicasDeny(t);

  t.test('its pod is admitted under the restricted level', async (t) => {
    const { spec, metadata } = (await api.get(DEPLOYMENT)).spec.template;
    const pod = (changes) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name: 'pod' },
      spec: { ...spec, ...changes },
    });
    const create = (object) => api.send('POST', '/api/v1/namespaces/agones-guard/pods?dryRun=All', object);
    t.match(await create(pod()), { status: 201 });
    t.match(await create(pod({ hostNetwork: true })), { status: 403, text: /restricted/ });
  });

  t.test('its reads are in the priority level workload-high', async (t) => {
    const { headers } = await plane
      .client(await plane.tokenFor('agones-guard', 'agones-guard'))
      .send('GET', '/api/v1/namespaces/games');
    const level = await api.get(
      '/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/workload-high',
    );
    t.equal(headers['x-kubernetes-pf-prioritylevel-uid'], level.metadata.uid);
  });

  t.test('it writes only its Secret, its configuration, Events, and what its policy narrows', async (t) => {
    const review = { spec: { namespace: 'agones-guard' } };
    const client = plane.client(await plane.tokenFor('agones-guard', 'agones-guard'));
    const { status } = (
      await client.send('POST', '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews', review)
    ).body;
    const writes = status.resourceRules
      .filter(
        ({ verbs, resources }) =>
          verbs.some((verb) => !['get', 'list', 'watch'].includes(verb)) &&
          !resources[0].startsWith('selfsubject'),
      )
      .map(({ resources, resourceNames = '*' }) => `${resources}/${resourceNames}`);
    t.same(writes.sort(), [
      'events/*',
      'gameservers/*',
      'gameserversets/*',
      'secrets/agones-guard-tls',
      'validatingwebhookconfigurations,mutatingwebhookconfigurations/agones-guard',
    ]);
    t.match(await plane.sh(`kubectl get secrets --namespace agones-system ${AS_GUARD}`), {
      code: 1,
      stderr: /Forbidden/,
    });
  });

  t.test('applying it again leaves the caBundle alone', async (t) => {
    const bundles = async () =>
      (await api.get(CONFIGURATION)).webhooks.map(({ clientConfig }) => clientConfig.caBundle);
    const before = await bundles();
    await guard.stopReplicas();
    await plane.must(`kubectl apply -f '${INSTALL_YAML}'`);
    t.same(await bundles(), before);
  });

  t.test('removing it blocks nothing, even with its configuration last', async (t) => {
    await guard.connect();
    await guard.restart();
    await plane.must('kubectl delete clusterrolebinding agones-guard');
    t.match(await plane.sh(SCALE), { code: 0, stderr: /could not check this/ });
    await guard.stopReplicas();
    await plane.must('kubectl delete namespace agones-guard');
    await nothingIsBlocked(t);
    await plane.must(`kubectl delete -f '${INSTALL_YAML}' --ignore-not-found`);
    t.notOk(await api.get(CONFIGURATION));
  });
});

for (const helm of ['helm', 'helm3']) {
  t.test(`${helm} install`, async (t) => {
    await guard.install({ helm, replicas: 2 });
    await bothReplicasDeny(t);
    await plane.must(`${helm} uninstall agones-guard --namespace agones-guard`);
    await nothingIsBlocked(t);
    await guard.stopReplicas();
    t.ok(await api.get(SECRET), 'the Secret stays, for the next install');
  });
}

t.test('helm upgrade, after the guard has written its caBundle', async (t) => {
  await plane.must(`helm install agones-guard '${CHART}' --namespace agones-guard --set mode=dry-run`);
  await guard.issueToken();
  await guard.addReplica();
  await plane.must(
    `helm upgrade agones-guard '${CHART}' --namespace agones-guard --reuse-values --set mode=warn --set namespaceSelector.matchLabels.a=b`,
  );
  await guard.stopReplicas();
  t.match((await api.get(CONFIGURATION)).webhooks[0], {
    clientConfig: { caBundle: /^LS0t/ },
    namespaceSelector: { matchLabels: { a: 'b' } },
  });
  await plane.must('helm uninstall agones-guard --namespace agones-guard');
});

t.test('a namespaceSelector rolls it out a namespace at a time', async (t) => {
  await plane.must('kubectl label namespace kube-node-lease guarded=yes');
  await guard.install({ helm: 'helm', values: { namespaceSelector: { matchLabels: { guarded: 'yes' } } } });
  for (const command of [SCALE, deleting('games')]) t.match(await plane.sh(command), { code: 0 });
  await plane.must('kubectl label namespace games guarded=yes');
  for (const command of [SCALE, deleting('games')]) await denied(plane, command);
  await guard.stopReplicas();
  await plane.must('helm uninstall agones-guard --namespace agones-guard');
});

t.test('strict mode', async (t) => {
  await guard.install({ helm: 'helm', values: { strict: true }, replicas: 2 });

  t.test('refuses a deletion that it cannot check, but never a Fleet write', async (t) => {
    const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/agones-guard';
    const { rules } = await api.get(path);
    await api.patch(path, { rules: rules.filter(({ apiGroups }) => !apiGroups[0].endsWith('agones.dev')) });
    const denial = await denied(plane, deleting('empty'));
    t.match(denial, 'missing permission to list gameservers.agones.dev');
    t.match(await plane.sh(SCALE), { code: 0 });

    await api.patch(path, { rules });
    await api.create(make.namespace('later'));
    for (const command of commandsIn(denial).reverse())
      await plane.must(command.replace('--timeout=5m', '--wait=false'));
  });

  t.test('survives the loss of one replica', async () => {
    await guard.replicas[0].stop();
    await guard.untilAnswering();
    await eventually('the other answers', () => denied(plane, deleting('games')));
  });

  t.test(
    'with both lost, blocks other deletions only, until the way out in its notes is taken',
    async (t) => {
      await guard.stopReplicas();
      t.match(await plane.sh(deleting('later')), { code: 1, stderr: /failed calling webhook/ });
      for (const command of [SCALE, deleting('agones-guard')]) t.match(await plane.sh(command), { code: 0 });
      const [override] = /agones-guard\/allow-deletion=\w+/.exec(guard.notes);
      await plane.must(`kubectl annotate namespace later ${override}`);
      t.match(await plane.sh(deleting('later')), { code: 0 });
    },
  );
});

t.test('the API server accepts the optional objects', async (t) => {
  const values =
    '--set hostNetwork=true,networkPolicy.enabled=true,clientCaConfigMap=ca,priorityClassName=high,nodeSelector.a=b';
  const render = `helm template agones-guard '${CHART}' --namespace default ${values}`;
  t.match(
    await plane.must(`${render} | kubectl apply --server-side --force-conflicts --dry-run=server -f -`),
    'networkpolicy',
  );
});
