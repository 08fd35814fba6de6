// Deleting a namespace that Agones itself does not need.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, exists, leftovers } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm' });
await guard.install();
await agones.addFleet('others', 'bystander', { buffer: {} });
await agones.allocate('others', 'bystander');

const otherGames = () =>
  plane.must(
    'kubectl get fleets,fleetautoscalers,gameservers --namespace others -o jsonpath={..metadata.uid}',
  );
const before = { agones: await leftovers(plane), games: await otherGames() };
const tryDeleting = (name) => plane.sh(`kubectl delete namespace ${name} --dry-run=server`);

t.test('a namespace that only holds games gets steps confined to itself', async (t) => {
  await agones.addFleet('games', 'arena', { buffer: {} });
  await agones.allocate('games', 'arena');
  const denial = await denied(plane, 'kubectl delete namespace games');
  t.match(denial, 'Deleting it now would end 1 match in progress.');
  t.notMatch(denial, /all-namespaces|uninstall|crd/i);
  t.match(denial, 'kubectl delete fleets --all --namespace games');
  t.match(denial, /take it off gameservers.namespaces in Helm release agones.*\n.*delete namespace games/);

  await follow(plane, denial);
  t.notOk(await exists(api, 'games'));
  t.same({ agones: await leftovers(plane), games: await otherGames() }, before);
});

t.test('removing the blocker and retrying at once passes', async (t) => {
  await api.create(make.namespace('retry'));
  const attempt = async () =>
    (await api.send('DELETE', '/api/v1/namespaces/retry', { dryRun: ['All'] })).status;
  const hook = { name: 'extra.agones.dev', clientConfig: { service: { name: 'hook', namespace: 'retry' } } };
  const blockers = ['one', 'two', 'three'].flatMap((name) => [
    make.gameServer('retry', name),
    make.webhookConfiguration('Validating', name, hook),
  ]);
  for (const blocker of blockers) {
    await api.create(blocker);
    await eventually('it is denied', async () => (await attempt()) === 403);
    await api.delete(pathOf(blocker));
    t.equal(await attempt(), 200);
  }
});

t.test('GameServers that are all on their way out only draw a warning', async (t) => {
  await api.create(make.namespace('leaving'));
  const leave = async (name) =>
    api.delete(
      pathOf(
        await api.create(make.gameServer('leaving', name, 'Ready', { finalizers: ['example.com/slow'] })),
      ),
    );
  await leave('first');
  t.match(await tryDeleting('leaving'), {
    code: 0,
    stderr: /^Warning: .*until Agones has released its GameServers/,
  });

  for (let index = 0; index < 25; index++) await leave(`more-${index}`);
  t.match(
    await tryDeleting('leaving'),
    { code: 1, stderr: /retry in a moment/ },
    'a partial page proves nothing',
  );
});

t.test('the printed override lets the deletion through, with a warning', async (t) => {
  await agones.addFleet('forced', 'arena');
  await plane.must(commandsIn(await denied(plane, 'kubectl delete namespace forced')).at(-1));
  t.match(await plane.sh('kubectl delete namespace forced --wait=false'), {
    code: 0,
    stderr: /^Warning: .*override/,
  });
  await guard.logged({ decision: 'override', object: 'Namespace/forced', user: 'admin' });
});

t.test('the override counts as True, and a denial says why a label does not', async (t) => {
  await agones.addFleet('spelled', 'arena', { replicas: 1 });
  await plane.must('kubectl label namespace spelled agones-guard/allow-deletion=true');
  t.match(await tryDeleting('spelled'), {
    code: 1,
    stderr: /is set as a label. It counts only as an annotation/,
  });
  await plane.must('kubectl annotate namespace spelled agones-guard/allow-deletion=True');
  t.match(await tryDeleting('spelled'), { code: 0, stderr: /^Warning: .*override/ });
});

t.test("an allowed deletion warns of another namespace's callers", async (t) => {
  const service = { name: 'brain', namespace: 'services', path: 'scale' };
  const scaler = make.autoscaler('others', 'absent');
  scaler.spec.policy = { type: 'Chain', chain: [{ id: 'ask', type: 'Webhook', webhook: { service } }] };
  const connectionInfo = { clusterName: 'here', namespace: 'others', secretName: 'client' };
  await plane.apply([
    make.namespace('services'),
    scaler,
    {
      apiVersion: 'multicluster.agones.dev/v1',
      kind: 'GameServerAllocationPolicy',
      metadata: { name: 'local', namespace: 'others' },
      spec: {
        priority: 1,
        weight: 1,
        connectionInfo: { ...connectionInfo, allocationEndpoints: ['front.services.svc:443'] },
      },
    },
  ]);
  t.match(await tryDeleting('services'), {
    code: 0,
    stderr:
      'Warning: FleetAutoscaler others/absent-scaler will lose Service brain\n' +
      'Warning: GameServerAllocationPolicy others/local will lose Service front\n',
  });
  await api.delete(pathOf(scaler));
});

t.test("an allowed deletion warns of anyone's unavailable APIService", async (t) => {
  await plane.apply([
    make.namespace('empty'),
    make.apiService('metrics.example.com', { name: 'gone', namespace: 'default' }),
  ]);
  await plane.must('kubectl wait --for=condition=Available=False apiservice/v1.metrics.example.com');
  t.match(await tryDeleting('empty'), {
    code: 0,
    stderr: /Warning: deletion will hang until APIService v1.metrics.example.com/,
  });
  await plane.must('kubectl delete apiservice v1.metrics.example.com');
});

t.test('beside a second install, the shared parts pass to it and other games go on', async (t) => {
  const namespaced = (objects) => objects.filter(({ metadata }) => metadata.namespace === 'second');
  const binding = make.clusterRoleBinding(
    'second',
    'agones-controller',
    'system:serviceaccount:second:agones-controller',
  );
  await agones.install({ namespace: 'second', change: (objects) => [...namespaced(objects), binding] });
  await agones.addFleet('agones-system', 'own');

  const denial = await denied(plane, 'kubectl delete namespace agones-system');
  t.match(denial, /CRDs must first pass to the install in second/);
  t.notMatch(denial, /helm uninstall|all-namespaces|delete (crd|clusterrole|priorityclass)/);
  await follow(plane, denial);

  t.notOk(await exists(api, 'agones-system'));
  t.same(
    await leftovers(plane),
    before.agones.filter((name) => !/allocation\.agones|webhookconfiguration/.test(name)),
  );
  t.equal(await otherGames(), before.games);
  t.match(
    await denied(plane, 'kubectl delete namespace second'),
    /uninstall Agones/i,
    'the second is now the last',
  );
});
