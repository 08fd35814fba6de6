// Runs docs/tasks/recipes.md and the manual's overrides and lock.
import t from 'tap';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, fleetPath } from '../../support/cluster.js';
import { parseSteps, runSteps } from '../../support/follow.js';
import { blocksIn } from '../../support/manual.js';
import { withPlayers } from '../../support/teardown.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install();
await agones.addFleet('games', 'bystander', { replicas: 1 });

const [whenIdle, preview, blueGreen, pause, resume, preWarm, overflow] = blocksIn('docs/tasks/recipes.md');
const run = (block) => plane.must(`set -e; ${block}`);
const green = () => api.get(fleetPath('games', 'green'));

t.test('a preview namespace', async (t) => {
  await agones.addFleet('preview', 'arena', { buffer: {} });
  await agones.allocate('preview', 'arena');
  await run(whenIdle);
  t.match(await denied(plane, 'kubectl delete namespace preview'), 'a match is in progress');
  await withPlayers(plane, 'preview', () => run(preview));
  t.notOk(await api.get('/api/v1/namespaces/preview'));
  t.match(await run(preview), 'There is no namespace preview');
});

t.test('blue-green, maintenance and a pre-warm', async (t) => {
  for (const name of ['blue', 'green']) await agones.addFleet('games', name, { buffer: {} });
  const old = await agones.allocate('games', 'blue');
  const other = await agones.allocate('games', 'bystander');
  const outlast = async (block, fleet, match) => {
    const running = run(block);
    await eventually('only the match is left', async () => {
      const { spec, status } = await api.get(fleetPath('games', fleet));
      return spec.replicas === 0 && status.replicas === 1;
    });
    t.ok(make.isMatch(await api.get(match)));
    await agones.endMatch(match);
    await running;
  };
  await outlast(blueGreen, 'blue', old);
  t.same([await api.get(fleetPath('games', 'blue')), (await green()).spec.replicas], [undefined, 2]);

  await outlast(pause, 'green', await agones.allocate('games', 'green'));
  await run(resume);
  await eventually('it is back', async () => (await green()).status.readyReplicas === 2);
  await agones.untilSettled('games', 'green');
  t.ok(make.isMatch(await api.get(other)));

  const [raise] = parseSteps(await denied(plane, preWarm));
  await runSteps(plane, [raise]);
  await eventually('it is warm', async () => (await green()).spec.replicas >= 8);
});

t.test('setting and removing an override', async (t) => {
  const [set, remove] = blocksIn('docs/rules.md');
  const deleteNamespace = 'kubectl delete namespace games --dry-run=server';
  await run(set);
  t.match(await plane.sh(deleteNamespace), { code: 0, stderr: /allowed by the override/ });
  await run(remove);
  t.match(await denied(plane, deleteNamespace), /holds \d+ Agones GameServers/);
});

t.test(
  'servers that host several matches leave the selector, and a lock holds until it is off',
  async (t) => {
    const [deleteFleet, lock] = blocksIn('docs/tasks/remove.md');
    const selected = (labels) =>
      api.list(
        `/apis/agones.dev/v1/namespaces/games/gameservers?labelSelector=agones.dev/fleet=arena,${labels}`,
      );
    const untilSelected = (labels, count) =>
      eventually(`${count} have ${labels}`, async () => (await selected(labels)).length === count);
    await agones.addFleet('games', 'arena');
    await run(overflow);
    await untilSelected('!accepting', 0);
    await agones.untilSettled('games', 'arena', false);
    const matches = [await agones.allocate('games', 'arena'), await agones.allocate('games', 'arena')];
    t.equal((await selected('accepting=true')).length, 2);

    await run('kubectl scale fleet arena --namespace games --replicas=1');
    await untilSelected('accepting=true', 1);

    await run(lock);
    const denial = await denied(plane, deleteFleet);
    t.match(denial, 'it is locked');
    await run(commandsIn(denial).at(-1));
    await run(deleteFleet);
    await untilSelected('accepting=true', 0);
    for (const match of matches) {
      t.ok(make.isMatch(await api.get(match)));
      await agones.endMatch(match);
    }
    await untilSelected('accepting', 0);
  },
);
