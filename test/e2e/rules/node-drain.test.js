// A real `kubectl drain`, against Agones's disruption budget and two replicas of the guard.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually, ROOT } from '../../sandbox/processes.js';
import { Arrivals, finishMatch, takeReadyServer } from '../../support/arrivals.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addNodes(2);
await guard.install({ helm: 'helm', replicas: 2 });

await plane.must('kubectl cordon node-2');
await agones.addFleet('games', 'quiet', { replicas: 8 });
await agones.addFleet('games', 'busy', { replicas: 8 });
await plane.must('kubectl uncordon node-2');

const drain = (node, flags, options) =>
  plane.sh(`kubectl drain ${node} --ignore-daemonsets --delete-emptydir-data ${flags}`, options);
const servers = (query = '') => api.list(`/apis/agones.dev/v1/namespaces/games/gameservers${query}`);
const standing = async (query) =>
  (await servers(query)).filter(
    ({ metadata, status }) => !metadata.deletionTimestamp && status.state === 'Ready',
  );
const placement = async () =>
  (await standing()).map(({ metadata, status }) => `${metadata.uid} ${status.nodeName}`);

/** Runs a drain of node-1 that cannot finish, and checks that it was answered for all 16 servers and moved none. */
async function changesNothing(t, flags, answer) {
  const before = await placement();
  const { code, stderr } = await drain('node-1', `--timeout=4s ${flags}`);
  t.match({ code, stderr }, { code: 1, stderr: /global timeout reached/ });
  t.equal(new Set(stderr.split('\n').filter((line) => answer.test(line))).size, 16);
  t.equal(before.length, 16);
  t.same(await placement(), before);
  return stderr;
}

t.test('a dry run moves nothing, even on a cordoned node', async (t) => {
  await plane.must('kubectl cordon node-1');
  await changesNothing(t, '--dry-run=server', /is idle, and would be moved/);
});

t.test("with Agones's controller stopped, a drain leaves every server alone", async (t) => {
  await agones.kill('agones-controller');
  await changesNothing(t, '', /no available controller/);
  await plane.must('kubectl scale deployment agones-controller --namespace agones-system --replicas=1');
  await agones.untilUp();
});

t.test('in warn mode the budget holds the drain up, and the warning says so', async (t) => {
  await guard.restart({ args: ['--drain-mode=warn'] });
  t.match(
    await changesNothing(t, '', /violate the pod's disruption budget/),
    /^Warning: .*agones-guard can move it/m,
  );
  await guard.restart();
  await guard.addReplica();
});

t.test('a drain finishes with players arriving, ends no match and turns no one away', async (t) => {
  const long = await takeReadyServer(api, 'games', 'busy');
  const stream = {
    namespace: 'games',
    fleet: 'busy',
    allocate: takeReadyServer,
    // A new server takes about eight passes. By the clock alone, players would empty the Fleet on a slow machine.
    gap: () => Promise.all([sleep(1500), agones.catchUp(4)]),
    playMs: 1500,
  };
  const players = new Arrivals(api, stream);
  t.teardown(() => players.stop());
  let [said, fewestReady] = ['', Infinity];
  const draining = drain('node-1', '--timeout=220s', { onOutput: (text) => (said += text) });

  await eventually(
    'the quiet Fleet has moved',
    async () => {
      const ready = await standing('?labelSelector=agones.dev/fleet=quiet');
      fewestReady = Math.min(fewestReady, ready.length);
      return ready.filter(({ status }) => status.nodeName === 'node-2').length === 8;
    },
    150_000,
  );
  t.ok(fewestReady >= 4, `half of it stayed Ready: ${fewestReady} at the least`);
  t.match(said, `games/${long} has a match in progress`);
  t.notMatch(said, 'node-1 drained');

  await eventually('five have played', () => players.played >= 5);
  await finishMatch(api, 'games', long);
  t.match(await draining, { code: 0, stdout: 'node/node-1 drained' });
  await players.stop();
  t.same({ lost: players.lost, refused: players.refused }, { lost: [], refused: [] });
  t.same(await api.list('/api/v1/pods?fieldSelector=spec.nodeName=node-1'), []);
});

t.test(
  'a server that nothing would replace gets a command, which spares it once it has a match',
  async (t) => {
    const lone = '/apis/agones.dev/v1/namespaces/games/gameservers/lone';
    await agones.addServer('games', 'lone');
    await eventually('the Fleets are whole again', async () => (await standing()).length === 17);
    const { stderr } = await drain('node-2', '--pod-selector=agones.dev/gameserver=lone --timeout=2s');
    t.match(stderr, 'games/lone is idle, but no GameServerSet would replace it');
    const [shutDown] = commandsIn(stderr);

    await api.patch(lone, { status: { state: 'Allocated' } });
    t.equal((await plane.sh(shutDown)).code, 1);
    t.match(await api.get(lone), { status: { state: 'Allocated' } });

    await api.patch(lone, { status: { state: 'Ready' } });
    await plane.must(shutDown);
    await eventually('it has gone', async () => !(await api.get(lone)));
    t.equal((await placement()).length, 16);
  },
);

t.test('a server that tolerates the cordon is not moved, and the drain says why', async (t) => {
  const fleet = make.fleet('games', 'tolerant', 1);
  const { spec } = fleet.spec.template;
  const pod = { ...spec.template.spec, tolerations: [{ operator: 'Exists' }] };
  fleet.spec.template = {
    spec: { ...spec, template: { metadata: { labels: { tolerant: 'yes' } }, spec: pod } },
  };
  await api.create(fleet);
  await agones.untilSettled('games', 'tolerant', false);
  const own = async () =>
    (await standing('?labelSelector=agones.dev/fleet=tolerant')).map(({ metadata }) => metadata.uid);
  const before = await own();
  const { code, stderr } = await drain('node-1 node-2', '--pod-selector=tolerant --timeout=2s');
  t.same([code, await own()], [1, before]);
  t.match(stderr, /could land on this node again: its pod tolerates .* template of Fleet tolerant/);
});

t.test('the acceptance run refuses this cluster, which has games', async (t) => {
  const script = path.join(ROOT, 'test/acceptance/run.js');
  t.match(
    await plane.sh(`node '${script}' --kubeconfig admin.kubeconfig --game-image game`, {
      env: { INIT_CWD: plane.folder },
    }),
    {
      code: 2,
      stderr: /already has games, such as Fleet games\/busy/,
    },
  );
});
