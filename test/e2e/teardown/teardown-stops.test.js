// `teardown` when it is stopped, or when the cluster changes under it. test/teardown/ has the cases that need no cluster.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually, start } from '../../sandbox/processes.js';
import { denied, exists, fleetPath, leftovers } from '../../support/cluster.js';
import { parseSteps, runSteps } from '../../support/follow.js';
import { launchTeardown, withPlayers } from '../../support/teardown.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install({ helm: 'helm', values: { keepReplicas: true } });
await agones.addFleet('games', 'arena', { buffer: {} });
const match = await agones.allocate('games', 'arena');

const scalerPath = (fleet) => pathOf(make.autoscaler('games', fleet));
const countOf = async (fleet) => (await api.get(fleetPath('games', fleet))).spec.replicas;
const launch = (args, options) => launchTeardown(plane, args, options);

async function undoWorks(t, { code, stdout }, fleet = 'arena') {
  t.equal(code, 1, stdout);
  await runSteps(plane, [{ text: '', commands: stepsIn(stdout) }]);
  t.same([await countOf(fleet), (await api.get(scalerPath(fleet))).spec.fleetName], [2, fleet]);
  t.ok(make.isMatch(await api.get(match)));
}

for (const flag of ['--yes', '']) {
  t.test(`Ctrl-C on a terminal gives the undo: ${flag || 'after the question'}`, async (t) => {
    const child = launch(`games --fleet arena ${flag}`, { onTerminal: true });
    if (!flag) {
      await eventually('it asks', () => child.screen.includes('Go on?'));
      child.stdin.write('y\r');
    }
    await child.printed(/1 match left/);
    child.stdin.write('\u0003');
    await undoWorks(t, await child.finished);
  });
}

t.test('so does a hang-up, with the count from before a deploy', async (t) => {
  const child = launch('games --fleet arena --yes');
  await child.printed(/waiting for 1 match/);
  await plane.must('kubectl scale fleet arena --namespace games --replicas=1');
  await child.printed(/scaled from 1 to 0/);
  t.equal(
    (await api.get(fleetPath('games', 'arena'))).metadata.annotations['agones-guard/drained-from'],
    '2',
  );
  child.end('SIGHUP');
  await undoWorks(t, await child.finished);
});

t.test(
  'a terminal that has gone still gives exit code 1, and the next run has the undo',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const shell =
      'stty cols 200 rows 40; agones-guard teardown games --fleet arena --yes & p=$!; trap "kill -HUP $p" HUP; wait; wait $p; echo $? > code';
    const terminal = start('script', ['-qc', `bash ${plane.write('hang-up.sh', shell)}`, '/dev/null'], {
      env: { ...plane.env, TERM: 'xterm', SHELL: '/bin/bash' },
      cwd: plane.folder,
    });
    let screen = '';
    terminal.stdout.on('data', (text) => (screen += text));
    await eventually('it waits', () => screen.includes('1 match left'));
    await terminal.end();
    t.equal(await eventually('it has ended', () => plane.must('cat code')), '1\n');
    await undoWorks(t, await plane.sh('agones-guard teardown games --fleet arena --yes --timeout 0'));
  },
);

t.test('and a timeout while the API server is frozen', async (t) => {
  const child = launch('games --fleet arena --yes --timeout 8s');
  await child.printed(/waiting for 1 match/);
  plane.apiServer.kill('SIGSTOP');
  await undoWorks(t, await child.finished.finally(() => plane.apiServer.kill('SIGCONT')));
});

t.test("it stops at a new Fleet of Flux's, and leaves that alone", async (t) => {
  const child = launch('games --yes');
  await child.printed(/waiting for 1 match/);
  const synced = await api.create(
    make.fleet('games', 'synced', 1, { labels: { 'kustomize.toolkit.fluxcd.io/name': 'games' } }),
  );
  const result = await child.finished;
  t.match(result.stdout, 'Flux Kustomization games would put everything back');
  t.equal(await countOf('synced'), 1);
  await api.delete(pathOf(synced));
  await undoWorks(t, result);
});

t.test('a Chain whose launch Schedule has ended', async (t) => {
  const usual = { id: 'usual', ...make.autoscaler().spec.policy };
  const names = ['launched', 'by-hand'];
  for (const name of names) await agones.addFleet('games', name);
  for (const name of names) {
    const policy = { type: 'Chain', chain: [{ id: 'launch', ...make.schedule(-1, 6 / 86_400) }, usual] };
    await api.create({ ...make.autoscaler('games', name), spec: { fleetName: name, policy } });
  }
  await Promise.all([
    sleep(6000),
    agones.allocate('games', 'launched'),
    agones.untilSettled('games', 'by-hand'),
  ]);
  const entries = async (name) => (await api.get(scalerPath(name))).spec.policy.chain.map(({ id }) => id);

  const result = await plane.sh('agones-guard teardown games --fleet launched --yes --timeout 1s');
  t.match(
    result.stdout,
    /Drop the ended Schedule "launch"[^]*paused fleetautoscalers[^]*gone for good[^]*"launch" of launched-scaler/,
  );
  await undoWorks(t, result, 'launched');
  t.same(await entries('launched'), ['usual']);

  const deny = () => denied(plane, 'kubectl scale fleet by-hand --namespace games --replicas=4');
  const [drop] = parseSteps(await deny());
  t.match(drop.text, 'This drops "launch" from the Chain for good');
  await runSteps(plane, [drop]);
  const [pause, resume] = parseSteps(await deny());
  await runSteps(plane, [pause]);
  t.equal(await countOf('by-hand'), 4);
  t.match(await plane.sh(drop.commands[0]), { code: 1 }, 'pasted again, it drops no other entry');
  await runSteps(plane, [resume]);
  t.same(await entries('by-hand'), ['usual']);
});

t.test('an account that may not read Deployments is not told that it ends no match', async (t) => {
  const rules = [{ apiGroups: ['', 'agones.dev', 'autoscaling.agones.dev'], resources: ['*'], verbs: ['*'] }];
  await plane.apply([
    make.clusterRole('games', rules),
    make.roleBinding('agones-system', 'games', 'games', 'member'),
  ]);
  const kubeconfig = plane.writeKubeconfig('member', { token: plane.token, as: 'member' });
  t.same(await plane.sh(`agones-guard teardown agones-system --yes --kubeconfig ${kubeconfig}`), {
    code: 2,
    stdout: '',
    stderr: 'agones-guard: missing permission to get deployments.apps\n',
  });
});

t.test('a count that the API server no longer waited for is not logged as kept', async (t) => {
  await agones.addFleet('games', 'late', { buffer: {} });
  const [{ child }] = guard.replicas;
  const write = () =>
    api.send('PATCH', `${fleetPath('games', 'late')}?dryRun=All`, { spec: { replicas: 0 } });
  await write();
  await guard.logged({ decision: 'kept' });
  child.kill('SIGSTOP');
  t.match(await write().finally(() => child.kill('SIGCONT')), { body: { spec: { replicas: 0 } } });
  await guard.logged({ decision: 'unchecked', code: 'answer-too-late', reason: /the count stays 2/ });
  t.equal(guard.lines.filter(({ decision }) => decision === 'kept').length, 1);
});

t.test('a server that is still being allocated is named, in place of "Run it again"', async (t) => {
  const child = launch('games --fleet arena --yes --timeout 3s');
  await child.printed(/waiting for 1 match/);
  const annotations = { 'agones.dev/last-allocated': new Date(Date.now() + 1000).toISOString() };
  await api.patch(match, { metadata: { annotations } });
  const result = await child.finished;
  t.match(result.stdout, /GameServer arena-\S+ is still being allocated, so waiting will not end it/);
  t.notMatch(result.stdout, 'Run it again');
  await undoWorks(t, result);
});

t.test('it changes nothing if a guard that is down would refuse its last steps', async (t) => {
  await guard.stopReplicas();
  for (const flags of ['', '--keep-namespace'])
    t.match(await plane.sh(`agones-guard teardown agones-system --yes ${flags}`), {
      code: 2,
      stderr: /webhook required-\S+ is down, so deleting .* would be refused/,
    });
  t.same([await countOf('arena'), (await api.get(scalerPath('arena'))).spec.fleetName], [2, 'arena']);
  await agones.addFleet('unguarded', 'arena');
  t.match(await plane.sh('agones-guard teardown unguarded --keep-namespace --yes'), { code: 0 });
  await guard.restart();
});

t.test('--keep-namespace removes the games and Agones, and nothing else, also in default', async (t) => {
  const others = ['default', 'agones-system'].map((namespace) => make.deployment(namespace, 'backend'));
  for (const other of others) await api.create(other);
  await agones.addFleet('default', 'lobby');
  await agones.addNamespace('worlds');
  const save = await api.create(make.claim('worlds', 'save'));
  await api.create(make.savingTo(make.fleet('worlds', 'world', 1), 'save'));
  await agones.allocate('worlds', 'world');
  for (const [name, scope] of [['default', 'default'], ['agones-system']])
    await withPlayers(plane, scope, () => plane.must(`agones-guard teardown ${name} --keep-namespace --yes`));
  t.same(await leftovers(plane), []);
  t.notOk((await api.get(pathOf(save))).metadata.deletionTimestamp, "the world's save is kept");
  t.equal(
    await plane.must('kubectl get deployments,secrets --namespace agones-system -o name'),
    'deployment.apps/backend\n',
  );
  t.ok((await exists(api, 'games')) && (await api.get(pathOf(others[0]))));
  t.match(await plane.sh('agones-guard teardown agones-system --keep-namespace'), {
    code: 0,
    stdout: /^There are no games, and no Agones, in/,
  });
});
