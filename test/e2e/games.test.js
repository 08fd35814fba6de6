// Deleting a namespace that Agones itself does not need.
import t from 'tap';
import { pathOf } from '../sandbox/http.js';
import { commandsIn, startSandbox, stepsIn } from '../sandbox/index.js';
import * as make from '../sandbox/objects.js';
import { eventually } from '../sandbox/processes.js';
import { denied, exists, follow, leftovers } from '../support/cluster.js';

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
  const match = await agones.allocate('games', 'arena');
  const denial = await denied(plane, 'kubectl delete namespace games');
  t.match(denial, 'Deleting it now would end 1 match in progress.');
  t.notMatch(denial, /all-namespaces|Uninstall|crd/);

  await follow(plane, denial, (command) => command.startsWith('kubectl wait') && agones.endMatch(match));
  t.notOk(await exists(api, 'games'));
  t.same({ agones: await leftovers(plane), games: await otherGames() }, before);
});

t.test('a match outside any Fleet, past the first page, is waited for too', async (t) => {
  await api.create(make.namespace('loose'));
  for (let index = 10; index < 40; index++) await api.create(make.gameServer('loose', `idle-${index}`));
  const match = pathOf(await api.create(make.gameServer('loose', 'zzz', 'Allocated')));
  const denial = await denied(plane, 'kubectl delete namespace loose');
  t.match(denial, 'repeat the last wait until it prints nothing');
  const [wait, ...rest] = stepsIn(denial);

  t.match(await plane.sh(wait.replace('--timeout=30m', '--timeout=2s')), {
    code: 1,
    stderr: /timed out.*zzz/,
  });
  await agones.endMatch(match);
  await eventually('it prints nothing', async () => (await plane.must(wait)) === '');
  await follow(plane, rest.join('\n'));
  t.notOk(await exists(api, 'loose'));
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
    t.ok(await eventually('it is denied', async () => (await attempt()) === 403));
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
  t.ok(await guard.logged({ decision: 'override', object: 'Namespace/forced', user: 'admin' }));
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
    'Uninstall Agones',
    'the second is now the last',
  );
});
