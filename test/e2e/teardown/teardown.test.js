// `teardown` of a Fleet or a namespace, with every rule enforcing and every count kept.
import t from 'tap';
import { FaultProxy } from '../../sandbox/fault-proxy.js';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually, start } from '../../sandbox/processes.js';
import { denied, exists, fleetPath } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';
import { launchTeardown, withPlayers } from '../../support/teardown.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install({ helm: 'helm', values: { keepReplicas: true } });

const teardown = (args, options) => plane.sh(`agones-guard teardown ${args}`, options);
const settings = (namespace) =>
  plane.must(
    `kubectl get fleets,fleetautoscalers -n ${namespace} -o jsonpath='{.items[*].spec} {..metadata.annotations}'`,
  );
const isPlaying = async (match) => make.isMatch(await api.get(match));

const launch = (args) => launchTeardown(plane, args);

await agones.addFleet('games', 'arena', { buffer: {} });
await agones.addFleet('games', 'lobby', { replicas: 3 });
const match = await agones.allocate('games', 'arena');
// No Fleet gives this set its count back.
const { metadata: owner } = await api.get(pathOf(make.serviceAccount('games', 'agones-sdk')));
const ownerReferences = [{ apiVersion: 'v1', kind: 'ServiceAccount', name: owner.name, uid: owner.uid }];
const ownSet = await api.create({
  ...make.fleet('games', 'own', 1, { ownerReferences }),
  kind: 'GameServerSet',
});
const before = await settings('games');

t.test('bad input, and each failed check, changes nothing', async (t) => {
  t.match(await teardown('nowhere'), {
    code: 0,
    stdout: 'There is no namespace nowhere in context sandbox.\n',
  });
  t.match(await teardown('games --fleet none'), {
    code: 0,
    stdout: /no Fleet games\/none in context sandbox/,
  });

  await plane.apply([
    make.clusterRole('looker', [
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch', 'patch'] },
    ]),
    make.clusterRoleBinding('looker', 'looker', 'looker'),
  ]);
  await api.create(make.namespace('synced', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'games' } }));
  await agones.addFleet('locked', 'arena', { replicas: 0 });
  await plane.must('kubectl annotate fleet arena --namespace locked agones-guard/allow-deletion=false');
  for (const [args, cause] of [
    ['locked --yes', /Fleet locked\/arena is locked/],
    ['locked --fleet arena --yes --end-matches', /Fleet locked\/arena is locked/],
    ['games', /no terminal to ask on.*--yes/],
    ['games --yes --timeout soon', /such as 90s/],
    ['default --yes', /with --keep-namespace, or one with --fleet/],
    [
      `games --yes --kubeconfig ${plane.writeKubeconfig('looker', { token: plane.token, as: 'looker' })}`,
      /missing permission to delete fleetautoscalers/,
    ],
    ['synced --yes', /Flux Kustomization games would put everything back/],
  ]) {
    const { code, stderr } = await teardown(args);
    t.same([code, stderr.split('\n').length], [2, 2], args);
    t.match(stderr, cause);
  }
  t.equal(await settings('games'), before);
});

t.test('after a timeout, and after Ctrl-C, its commands restore service', async (t) => {
  const { code, stdout } = await teardown('games --yes --timeout 1s');
  t.equal(code, 1);
  t.match(stdout, /^paused fleetautoscalers games\/arena-scaler\n[^]*timed out: 1 match still in progress/m);
  await follow(plane, `1. ${stdout}`);
  t.equal(await settings('games'), before);
  t.equal((await api.get(pathOf(ownSet))).spec.replicas, 1);

  const child = launch('games --fleet arena --yes');
  await child.printed(/waiting for 1 match/);
  t.equal(await child.end('SIGINT'), 1);
  await child.printed(/"fleetName":"arena"/);
  await follow(plane, `1. ${child.lines.join('\n')}`);
  t.equal(await settings('games'), before);
  t.ok(await isPlaying(match));
});

t.test('on a terminal it asks, and shows the matches that are left', async (t) => {
  const command = 'agones-guard teardown games --fleet lobby';
  const line =
    process.platform === 'linux'
      ? `script -qc 'stty cols 120 rows 40; ${command}' /dev/null`
      : `script -q /dev/null ${command}`;
  const lobby = await agones.allocate('games', 'lobby');
  const child = start('bash', ['-c', line], { env: { ...plane.env, TERM: 'xterm' } });
  let screen = '';
  child.stdout.on('data', (text) => (screen += text));
  await eventually('it asks', () => screen.includes('Go on?'));
  t.match(screen, 'This removes Fleet games/lobby in context sandbox. It ends no match.');
  t.match(screen, 'The Fleet goes offline. It will wait for 1 match to end.');
  child.stdin.write('y\r');
  await eventually('it waits', () => screen.includes('1 match left'));
  child.stdin.write('\x03');
  await child.exited;
  t.match(screen, /0:0\d {2}Wait until fleets lobby[^]*games\/lobby: 1 match left/);

  const { stdout } = await teardown('games --fleet lobby --yes --timeout 0 --end-matches -o json');
  t.match(JSON.parse(stdout), { result: 'gone', fleet: 'lobby', context: 'sandbox', matchesEnded: 1 });
  t.same(
    [await api.get(lobby), await api.get(fleetPath('games', 'lobby')), await isPlaying(match)],
    [undefined, undefined, true],
  );
});

t.test('it spares an autoscaler that has moved on, and a match that has lost its label', async (t) => {
  await agones.addFleet('games', 'blue', { buffer: {} });
  await agones.addFleet('games', 'green', { replicas: 1 });
  const [first, second] = [await agones.allocate('games', 'blue'), await agones.allocate('games', 'blue')];
  await api.patch(second, { metadata: { labels: { 'agones.dev/fleet': 'other' } } });
  const child = launch('games --fleet blue --yes');
  await child.printed(/waiting for 2 matches/);
  const scaler = pathOf(make.autoscaler('games', 'blue'));
  await api.patch(scaler, { spec: { fleetName: 'green' } });
  const { stdout } = await teardown('games --fleet blue --yes --timeout 0');
  t.match(stdout, /restore service[^]*kubectl scale fleets\S* blue/);
  t.notMatch(stdout, 'kubectl patch', 'the way back does not point it at the old Fleet');
  await agones.endMatch(first);
  await eventually(
    'one is left',
    async () => (await api.get(fleetPath('games', 'blue'))).status.replicas === 1,
  );
  await plane.must('agones-guard plan default');
  t.same([child.running(), await isPlaying(second)], [true, true]);
  await agones.endMatch(second);
  t.same([await child.exited, (await api.get(scaler))?.spec.fleetName], [0, 'green']);
});

t.test(
  'a Fleet that is scaled up as its last match ends is drained again, before anything is deleted',
  async (t) => {
    await agones.addFleet('games', 'revived', { buffer: {} });
    const last = await agones.allocate('games', 'revived');
    const child = launch('games --fleet revived --yes');
    await child.printed(/waiting for 1 match/);
    await eventually(
      'one is left',
      async () => (await api.get(fleetPath('games', 'revived'))).status.replicas === 1,
    );
    await agones.pause(async () => {
      await api.patch(`${fleetPath('games', 'revived')}/scale`, { spec: { replicas: 7 } });
      await agones.endMatch(last);
      await child.printed(/^(scaled from 7|deleted)/);
    });
    t.equal(await child.exited, 0);
    t.match(
      child.lines.find((line) => /^(scaled from 7|deleted)/.test(line)),
      /^scaled from 7 to 0/,
    );
  },
);

t.test('killed after each change in turn and run again, it loses no match', async (t) => {
  await agones.addFleet('games', 'second', { buffer: {} });
  for (const name of ['loose-1', 'loose-2']) await agones.addServer('games', name);
  let runs = 0;
  await withPlayers(plane, 'games', async () => {
    while (await exists(api, 'games')) {
      const child = launch('games --yes');
      child.stdout.on('data', (text) => /^(paused|scaled|deleted)/m.test(text) && child.end());
      await child.exited;
      runs++;
    }
  });
  t.ok(runs > 5, `${runs} runs`);
});

t.test('a user with rights in one namespace, through an API server that throttles and resets', async (t) => {
  await agones.addFleet('team', 'arena', { buffer: {} });
  const own = await agones.allocate('team', 'arena');
  await plane.apply(make.roleBinding('team', 'owner', 'cluster-admin', 'member'));
  const proxy = await FaultProxy.start(plane);
  t.teardown(() => proxy.stop());
  proxy.requests = [];
  const child = launch(
    `team --yes --kubeconfig ${plane.writeKubeconfig('member', { token: plane.token, as: 'member' }, proxy.url)}`,
  );
  await child.printed(/waiting for 1 match/);
  t.equal(proxy.requests.filter((line) => /gameservers\?.*watch=true/.test(line)).length, 1);

  proxy.inject(429, /fleets(\?|\/)/);
  proxy.cutConnections();
  await agones.endMatch(own);
  await new Promise((resolve) =>
    child.stderr.on('data', (text) => /waiting for the API server/.test(text) && resolve()),
  );
  proxy.inject(undefined);
  t.equal(await child.exited, 0);
  await eventually('it has gone', async () => !(await exists(api, 'team')));
});

t.test('a ServiceAccount may follow the printed steps, and run teardown', async (t) => {
  const user = 'system:serviceaccount:ci:deployer';
  await api.create(make.clusterRoleBinding('deployer', 'cluster-admin', user));
  const env = { KUBECONFIG: plane.writeKubeconfig('deployer', { token: plane.token, as: user }) };
  for (const namespace of ['by-steps', 'by-teardown']) {
    await agones.addFleet(namespace, 'arena', { buffer: {} });
    await agones.addServer(namespace, 'lone');
    await api.create({ ...make.fleet(namespace, 'own', 1), kind: 'GameServerSet' });
    await agones.allocate(namespace, 'arena');
  }
  await agones.addFleet('by-teardown', 'old');
  await agones.allocate('by-teardown', 'old');
  await plane.must('kubectl delete fleet old --namespace by-teardown', { env });
  await eventually('its set is released', async () =>
    /^There is no Fleet.*\nIt was deleted with 1 match still in progress/.test(
      (await teardown('by-teardown --fleet old')).stdout,
    ),
  );
  await follow(plane, (await plane.sh('agones-guard plan by-steps', { env })).stdout, { env });
  await withPlayers(plane, 'by-teardown', () =>
    plane.must('agones-guard teardown by-teardown --yes', { env }),
  );
  t.same([await exists(api, 'by-steps'), await exists(api, 'by-teardown')], [false, false]);
  t.same(
    guard.lines.filter((line) => line.user === user && line.decision === 'deny'),
    [],
  );
});

async function playWorld(namespace) {
  await agones.addNamespace(namespace);
  // No controller of the sandbox would take Kubernetes's own finalizer off.
  await api.patch(pathOf(await api.create(make.claim(namespace, 'save'))), {
    metadata: { finalizers: null },
  });
  await api.create(make.savingTo(make.fleet(namespace, 'world', 1), 'save'));
  return agones.allocate(namespace, 'world');
}

t.test('the printed steps, and teardown, remove a namespace with a world in it', async (t) => {
  await playWorld('world-a');
  const message = await denied(plane, 'kubectl delete namespace world-a');
  t.match(message, 'also deletes at least 1 PersistentVolumeClaim');
  await follow(plane, message);

  await playWorld('world-b');
  await withPlayers(plane, 'world-b', async () =>
    t.match(await plane.must('agones-guard teardown world-b --yes'), 'also deletes 1 PersistentVolumeClaim'),
  );
  t.same([await exists(api, 'world-a'), await exists(api, 'world-b')], [false, false]);
});

t.test('with no controller it stops, unless it may end matches', async (t) => {
  await agones.addFleet('stranded', 'arena', { buffer: {} });
  const stranded = await agones.allocate('stranded', 'arena');
  await playWorld('stranded-world');
  await agones.kill('agones-controller');
  t.match(await teardown('stranded --yes'), {
    code: 1,
    stdout: /No Agones controller is available.*ends 1 match/,
  });
  t.ok((await isPlaying(stranded)) && (await api.get(pathOf(make.autoscaler('stranded', 'arena')))));
  t.match(await teardown('stranded --yes --end-matches'), { code: 0, stdout: /Ended 1 match\.\n$/ });
  t.notOk(await exists(api, 'stranded'));
  t.match(await teardown('stranded-world --yes --end-matches'), { code: 0, stdout: /Ended 1 match\.\n$/ });
});
