// The example in docs/examples/terraform, run with OpenTofu.
import { cpSync, existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { writeChart } from '../../sandbox/agones/agones-chart.js';
import { CATALOGUE } from '../../sandbox/programs/catalogue.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { pathOf } from '../../sandbox/http.js';
import { eventually, ROOT } from '../../sandbox/processes.js';
import { deploymentPath } from '../../sandbox/agones/stand-in.js';
import { provide } from '../../sandbox/programs/programs.js';
import { exists, leftovers } from '../../support/cluster.js';
import { blocksIn } from '../../support/manual.js';
import { withPlayers } from '../../support/teardown.js';

const { plane, api, agones, guard } = await startSandbox(t);
await guard.install();
const { tofu: program } = await provide(CATALOGUE.tofu);
const tofu = (args) => plane.sh(`'${program}' ${args} -no-color`);

/** conda-forge's providers lie beside its tofu. Any other tofu gets its own. */
async function findProviders() {
  const plugins = path.join(program, '..', '..', 'plugins');
  if (!existsSync(plugins)) return tofu('init');
  const overrides = readdirSync(plugins, { recursive: true })
    .filter((file) => path.basename(file).startsWith('terraform-provider-'))
    .map(
      (file) =>
        `"hashicorp/${/provider-([a-z]+)/.exec(file)[1]}" = "${path.join(plugins, path.dirname(file))}"`,
    );
  return plane.write('.tofurc', `provider_installation {\n dev_overrides {\n${overrides.join('\n')}\n}\n}\n`);
}

cpSync(path.join(ROOT, 'docs/examples/terraform'), plane.folder, { recursive: true });
await findProviders();
// Helm waits for a load balancer's address, and nothing here gives one.
const objects = (await agones.manifests('agones-system')).filter(
  ({ kind, metadata, spec }) =>
    spec?.type !== 'LoadBalancer' && (kind !== 'Deployment' || /controller|extensions/.test(metadata.name)),
);
plane.write('fleet/Chart.yaml', { apiVersion: 'v2', name: 'fleet', version: '1.0.0' });
plane.write('fleet/templates/fleet.yaml', make.fleet('games', 'arena'));
plane.write('fleet/templates/autoscaler.yaml', make.autoscaler('games', 'arena'));
plane.write('terraform.tfvars.json', {
  kubeconfig: plane.kubeconfig,
  agones_chart: writeChart(plane, objects),
  fleet_chart: './fleet',
});

/** Helm waits for each Deployment's ReplicaSet, and no Deployment controller runs here. */
async function addReplicaSet(name) {
  const { apiVersion, kind, metadata, spec } = await eventually(
    `${name} is available`,
    async () => {
      const deployment = await api.get(deploymentPath('agones-system', name));
      return deployment.status.availableReplicas && deployment;
    },
    200_000,
  );
  const { replicas, selector, template } = spec;
  const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, controller: true }];
  const own = { name, namespace: 'agones-system', labels: template.metadata.labels, ownerReferences };
  const set = await api.create({
    apiVersion,
    kind: 'ReplicaSet',
    metadata: own,
    spec: { replicas, selector, template },
  });
  await api.patch(`${pathOf(set)}/status`, {
    status: { replicas, readyReplicas: replicas, observedGeneration: 1 },
  });
}

t.test('it applies, and leaves replicas to the autoscaler', async (t) => {
  const [applied] = await Promise.all([
    tofu('apply -auto-approve'),
    ...['agones-controller', 'agones-extensions'].map(addReplicaSet),
  ]);
  t.match(applied, { code: 0, stderr: /^$/ });
  await agones.untilSettled('games', 'arena');
  const sdk = '--namespace games --as system:serviceaccount:games:agones-sdk';
  t.match(
    await plane.sh(`kubectl auth can-i patch gameservers ${sdk}`),
    { code: 0 },
    'its servers can start',
  );
  t.match(await tofu('plan -detailed-exitcode'), { code: 0 });
});

t.test('a denial stops a destroy, and after a teardown it goes through', async (t) => {
  await api.create(make.gameServer('games', 'made-by-hand'));
  const { code, stderr } = await tofu('destroy -auto-approve');
  t.equal(code, 1);
  t.match(
    stderr,
    /Error: admission webhook "namespaces.agones-guard.internal" denied the request: Namespace games holds/,
  );

  const plan = await plane.sh('agones-guard plan games');
  t.equal(plan.code, 1);
  await withPlayers(plane, 'games', () => plane.must(blocksIn('docs/tasks/gitops.md')[0].split('\n')[0]));
  t.match(await plane.sh('agones-guard plan agones-system'), { code: 1 }, 'Agones is left to Terraform');
  t.match(await tofu('destroy -auto-approve'), { code: 0 });
  t.notOk(await exists(api, 'agones-system'));
  t.same(await leftovers(plane), []);
});
