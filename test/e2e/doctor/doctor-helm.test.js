// The repairs of what Helm has installed: Agones, a game and the guard. A match runs throughout.
import t from 'tap';
import { issueAuthority } from '../../../dist/webhook/tls/issue.js';
import { writeChart } from '../../sandbox/agones/agones-chart.js';
import { deploymentPath, reportReplicas } from '../../sandbox/agones/stand-in.js';
import { CONFIGURATION, DEPLOYMENT, MUTATIONS } from '../../sandbox/guard.js';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose, fleetPath, textOf, untilCondition } from '../../support/cluster.js';
import { repair } from '../../support/follow.js';
import { withMetadata } from '../../support/offline/fake-cluster.js';
import { withPlayers } from '../../support/teardown.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
await guard.install({ helm: 'helm', values: { replicas: 3 } });
await reportReplicas(api, DEPLOYMENT);

const HOME = 'agones-system';
const allocator = make.deployment(HOME, 'agones-allocator');
allocator.spec.replicas = 4;
const objects = [
  ...(await agones.manifests(HOME, 'renamed')).filter(
    ({ kind, metadata }) => metadata.name !== 'agones-allocator' || !['Deployment', 'Service'].includes(kind),
  ),
  allocator,
  withMetadata(make.service(HOME, 'agones-allocator', { role: 'agones-allocator' }), {
    labels: { component: 'allocator' },
  }),
];
const commandsOf = ({ steps }) =>
  steps.flatMap(({ commands }) => commands.map((each) => each.replace(/ --(kube-)?context \S+$/, '')));
let match;

async function isHealthy(t) {
  await agones.untilUp();
  const { code, findings } = await diagnose(plane);
  t.same([code, findings, make.isMatch(await api.get(match))], [0, [], true]);
}

t.test("Helm 4's install fails on a CRD, as that of Agones 1.60 does", async (t) => {
  const refused = structuredClone(objects);
  const { spec } = refused.find(({ metadata }) => metadata.name === 'fleets.agones.dev');
  spec.versions[0].schema.openAPIV3Schema['x-kubernetes-patch-strategy'] = 'merge';
  t.match(await plane.sh(`helm install agones ${writeChart(plane, refused)} -n ${HOME} --create-namespace`), {
    code: 1,
  });
  const { cause } = await clears(t, plane, 'install-incomplete', { players: false });
  t.match(cause, /^Agones lacks CRD fleets.agones.dev. Helm says: [^\n]*field not declared in schema/);

  await agones.untilUp();
  await plane.restartControllers();
  await agones.addFleet('games', 'arena', { buffer: {} });
  await api.create(make.disruptionBudget('games'));
  match = await agones.allocate('games', 'arena');
});

t.test('guard-misconfigured: the wrong account for the controller', async (t) => {
  t.match(
    (await clears(t, plane, 'guard-misconfigured')).cause,
    /runs as system:serviceaccount:agones-system:renamed/,
  );
  await isHealthy(t);
});

t.test("what is scaled to 0 comes back with its chart's count", async (t) => {
  await agones.kill('agones-controller agones-allocator');
  await agones.catchUp();
  t.match((await clears(t, plane, 'controller-down')).cause, /is scaled to 0/);
  t.match((await clears(t, plane, 'allocator-down')).cause, /is scaled to 0/);
  t.equal((await api.get(deploymentPath(HOME, 'agones-allocator'))).spec.replicas, 4);

  await guard.stopReplicas();
  await api.patch(DEPLOYMENT, { spec: { replicas: 0 } });
  await reportReplicas(api, DEPLOYMENT);
  const kubelet = eventually('it is scaled up', async () => (await api.get(DEPLOYMENT)).spec.replicas)
    .then(() => guard.restart())
    .then(() => reportReplicas(api, DEPLOYMENT));
  t.match((await clears(t, plane, 'guard-inactive')).cause, /no available replica/);
  await kubelet;
  t.equal((await api.get(DEPLOYMENT)).spec.replicas, 3);
  await isHealthy(t);
});

t.test('deleted parts', async (t) => {
  await plane.must('kubectl delete mutatingwebhookconfiguration/agones-mutation-webhook');
  await plane.must(
    `kubectl delete -n ${HOME} deployment/agones-controller service/agones-controller-service secret/agones-cert`,
  );
  t.match(
    (await clears(t, plane, 'install-incomplete')).cause,
    /Deployment agones-controller, Service .*, MutatingWebhookConfiguration .* and Secret agones-cert\.$/,
  );
  await agones.untilUp();
  await plane.must('kubectl delete clusterrole agones-controller');
  await clears(t, plane, 'controller-rbac-missing');
  await isHealthy(t);
});

t.test('a stale caBundle on an APIService that says Available', async (t) => {
  const caBundle = Buffer.from((await issueAuthority(new Date(), 1)).cert).toString('base64');
  await api.patch('/apis/apiregistration.k8s.io/v1/apiservices/v1.allocation.agones.dev', {
    spec: { caBundle },
  });
  t.match((await clears(t, plane, 'apiservice-unavailable')).cause, /x509.*allocations fail/);
  await isHealthy(t);
});

t.test('a denied uninstall, also with the Secrets where Flux keeps them', async (t) => {
  await denied(plane, `helm uninstall agones -n ${HOME}`);
  t.match((await clears(t, plane, 'install-incomplete')).cause, /left `uninstalling`/);

  const moveRecords = async (from, namespace) => {
    for (const secret of await api.list(`/api/v1/namespaces/${from}/secrets?labelSelector=owner=helm`)) {
      await api.create({
        ...withMetadata(secret, { namespace, resourceVersion: '' }),
        apiVersion: 'v1',
        kind: 'Secret',
      });
      await api.delete(`/api/v1/namespaces/${from}/secrets/${secret.metadata.name}`);
    }
  };
  const label = (name, namespace) =>
    api.patch(deploymentPath(HOME, 'agones-controller'), {
      metadata: {
        labels: { 'helm.toolkit.fluxcd.io/name': name, 'helm.toolkit.fluxcd.io/namespace': namespace },
      },
    });
  await api.create(make.namespace('flux'));
  await moveRecords(HOME, 'flux');
  await label('agones', 'flux');
  await denied(plane, 'helm uninstall agones -n flux');
  t.match(commandsOf(await clears(t, plane, 'install-incomplete')), [
    /^helm rollback agones \d+ --namespace flux$/,
  ]);
  await moveRecords('flux', HOME);
  await label(null, null);
  await isHealthy(t);
});

function writeGame(name, ...parts) {
  plane.write(`${name}/Chart.yaml`, { apiVersion: 'v2', name, version: '1.0.0' });
  plane.write(`${name}/templates/all.yaml`, parts.map((part) => JSON.stringify(part)).join('\n---\n'));
  return `${name} ./${name} --namespace games`;
}

t.test('release-stuck: an upgrade that the fleet rule denied', async (t) => {
  for (const [helm, force] of [
    ['helm3', ''],
    ['helm', '--force-conflicts'],
  ]) {
    const chart = (count) =>
      writeGame(helm, make.fleet('games', helm, count), make.autoscaler('games', helm));
    await plane.must(`${helm} install ${chart(1)}`);
    await agones.untilSettled('games', helm);
    await denied(plane, `${helm} upgrade ${chart(5)} ${force}`);
    t.match(commandsOf(await clears(t, plane, 'release-stuck', { players: false })), [
      /keep-replicas=true/,
      /^helm rollback/,
    ]);
    t.equal((await api.get(fleetPath('games', helm))).spec.replicas, 2);
  }
  await isHealthy(t);
});

t.test('release-stuck: an uninstall that was denied a locked Fleet', async (t) => {
  const annotations = { 'agones-guard/allow-deletion': 'false' };
  const scaler = make.autoscaler('games', 'locked');
  await plane.must(
    `helm install ${writeGame('locked', make.fleet('games', 'locked', undefined, { annotations }), scaler)}`,
  );
  await agones.untilSettled('games', 'locked');
  t.match(await plane.sh('helm uninstall locked --namespace games'), { code: 1 });
  await clears(t, plane, 'release-stuck', { players: false });
  t.ok(await api.get(pathOf(scaler)));
});

t.test("Agones's namespace is deleted during a match", async (t) => {
  // On a node, its pods end before the rest goes.
  await agones.kill();
  await plane.must('kubectl wait --for=condition=Available=false apiservice/v1.allocation.agones.dev');
  await plane.must(
    `kubectl annotate namespace ${HOME} agones-guard/allow-deletion=true && kubectl delete namespace ${HOME} --wait=false`,
  );
  await untilCondition(api, HOME, 'NamespaceDeletionDiscoveryFailure');
  const install = async ({ text }) => {
    writeChart(plane, objects);
    await plane.must(`${/`(helm install .*)`/.exec(text)[1]} --server-side=false`);
  };
  await clears(t, plane, 'install-incomplete', { byHand: [[/Install it again/, install]] });
  await isHealthy(t);
});

t.test("a hook's Job that waits for its account", async (t) => {
  const spec = {
    serviceAccountName: 'absent',
    restartPolicy: 'Never',
    containers: [{ name: 'hook', image: 'hook' }],
  };
  const metadata = { name: 'agones-delete-agones-resources', namespace: HOME };
  await guard.stopReplicas();
  await api.create({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: { spec } } });
  await guard.restart();
  t.match((await clears(t, plane, 'install-incomplete', { upTo: 1 })).cause, /deletes every game/);
});

/** Installs a chart whose Fleet of one has its own account, and starts a match. `claims` make it a world. */
async function ownAccount(helm, namespace, ...claims) {
  const chart = (name) => {
    const fleet = claims.reduce(
      (each, save) => make.savingTo(each, save),
      structuredClone(make.fleet(namespace, name, 1)),
    );
    fleet.spec.template.spec.template.spec.serviceAccountName = name;
    const binding = make.roleBinding(
      namespace,
      name,
      'agones-sdk',
      `system:serviceaccount:${namespace}:${name}`,
    );
    const saves = claims.map((each) => make.claim(namespace, each));
    writeGame('own', fleet, make.serviceAccount(namespace, name), binding, ...saves);
    return `own ./own --namespace ${namespace}`;
  };
  await agones.addNamespace(namespace);
  await plane.must(`${helm} install ${chart('old')}`);
  const stuck = async () => (await diagnose(plane, `--namespace ${namespace}`)).of('release-stuck');
  // Each is run with the Helm that installed the release.
  const run = (command) =>
    plane.sh(command.replace(/^helm /, `${helm} `).replace(/^agones-guard .*/, '$& --yes'));
  return {
    chart,
    stuck,
    run,
    match: await agones.allocate(namespace, 'old'),
    async goBack(t, ...matches) {
      const finding = await stuck();
      const [{ text, commands }] = finding.steps;
      t.match(commands.at(-1), /^helm rollback/);
      for (const command of commands) {
        const mayFail = helm === 'helm3' && /Helm 3 stops once/.test(text);
        const result = await run(command);
        t.match(result.code !== 0 && mayFail ? await run(command) : result, { code: 0 }, command);
      }
      t.equal(await stuck(), undefined);
      for (const path of matches) t.ok(make.isMatch(await api.get(path)), 'the match runs on');
      t.ok(await api.get(fleetPath(namespace, 'old')));
      return finding;
    },
    async goOn() {
      const drafts = (await stuck()).steps[1].text.match(/(?<=`)(kubectl|helm|agones-guard) [^`]*(?=`)/g);
      await withPlayers(plane, namespace, async () => {
        for (const command of drafts) {
          const { code, stderr } = await run(command);
          if (code !== 0) throw new Error(`${command}: ${stderr}`);
        }
      });
    },
  };
}
const leftIn = (namespace) =>
  plane.must(`helm list -n ${namespace} --short && kubectl get fleets,gameservers -n ${namespace} -o name`);

t.test("release-stuck: an uninstall that was denied the games' account", async (t) => {
  await agones.addNodes(1);
  const { run, stuck, goBack, goOn, match } = await ownAccount('helm', 'own');
  t.match(await run('helm uninstall own --namespace own'), { code: 1 });
  t.match((await goBack(t, match)).cause, 'did not remove ServiceAccount old');
  t.match(await run('helm uninstall own --namespace own'), { code: 1 });
  t.match((await stuck()).cause, 'did not remove ServiceAccount old and RoleBinding old, but');
  await goOn();
  t.equal(await leftIn('own'), '');
});

t.test(
  'release-stuck: a rename that was denied the old account, with a match on the new one too',
  async (t) => {
    const { run, chart, goBack, match } = await ownAccount('helm', 'renamed');
    t.match(await run(`helm upgrade ${chart('new')}`), { code: 1 });
    await goBack(t, match, await agones.allocate('renamed', 'new'));
    await plane.must('kubectl get serviceaccount/new rolebinding/new --namespace renamed');
  },
);

for (const helm of ['helm3', 'helm'])
  t.test(`release-stuck: a world under ${helm}`, async (t) => {
    const namespace = `world-${helm}`;
    const { run, chart, goBack, goOn, match } = await ownAccount(helm, namespace, 'save');
    for (const command of [`helm uninstall own --namespace ${namespace}`, `helm upgrade ${chart('new')}`]) {
      t.match(await run(command), { code: 1 }, command);
      t.match((await goBack(t, match)).steps[1].text, `agones-guard teardown ${namespace} --fleet old`);
    }
    t.match(await run(`helm upgrade ${chart('new')}`), { code: 1 });
    await goOn();
    t.match(await run(`helm upgrade ${chart('new')}`), { code: 0 });
    t.notOk(
      (await api.get(pathOf(make.claim(namespace, 'save')))).metadata.deletionTimestamp,
      'the save is kept',
    );
  });

t.test("guard-misconfigured: a webhook, a permission and a policy's binding are missing", async (t) => {
  const remove = (what, path) =>
    plane.must(`kubectl patch ${what} agones-guard --type=json -p '[{"op":"remove","path":"${path}"}]'`);
  const indexOf = async (path, list, test) => (await api.get(path))[list].findIndex(test);
  const ROLE = '/apis/rbac.authorization.k8s.io/v1/clusterroles/agones-guard';
  await remove(
    'validatingwebhookconfiguration',
    `/webhooks/${await indexOf(CONFIGURATION, 'webhooks', ({ name }) => name.startsWith('matches.'))}`,
  );
  for (
    let at;
    (at = await indexOf(ROLE, 'rules', ({ resources }) => resources.includes('apiservices'))) >= 0;
  )
    await remove('clusterrole', `/rules/${at}`);
  await plane.must('kubectl delete validatingadmissionpolicybinding agones-guard-matches');
  const { findings } = await diagnose(plane);
  t.match(findings, {
    length: 1,
    0: {
      id: 'guard-misconfigured',
      cause:
        /the webhook matches.agones-guard.internal.*PolicyBinding agones-guard-matches.*permission to list apiservices/,
    },
  });
  // The sandbox's route to the guard is no part of the chart.
  for (const path of [CONFIGURATION, MUTATIONS, '/api/v1/namespaces/agones-guard/services/agones-guard'])
    await api.delete(path);
  await repair(plane, ...findings);
  await guard.connect();
  await guard.restart();
  t.notMatch(JSON.stringify((await diagnose(plane)).findings), 'lacks');
});

t.test('webhooks and policies that have outlived the guard', async (t) => {
  await guard.stopReplicas();
  await plane.must('kubectl delete namespace agones-guard');
  const gone = (await diagnose(plane)).of('guard-inactive');
  t.match(textOf(gone), 'helm install --create-namespace');
  t.notMatch(textOf(gone), 'upgrade');
  await repair(plane, { steps: gone.steps.slice(0, 2) });
  await repair(plane, (await diagnose(plane)).of('guard-inactive'));
  const kinds =
    'validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings';
  t.notMatch(await plane.must(`kubectl get ${kinds} -o name`), 'agones-guard');
  // With no guard to keep their counts, the charts of earlier tests would contest them.
  await plane.must('kubectl delete fleetautoscalers --all --namespace games');
  await isHealthy(t);
});
