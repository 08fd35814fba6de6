// Deleting a Fleet, a GameServerSet or a GameServer during a match.
import t from 'tap';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose, exists, fleetPath } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install();
await agones.addFleet('games', 'bystander', { buffer: {} });
const bystander = await agones.allocate('games', 'bystander');

const isPlaying = async (match) => make.isMatch(await api.get(match));
const deleting = (what) => `kubectl delete ${what} --namespace games`;
// The bystander's match must outlast the others, so these steps run without the helper's players.
async function followWhile(match, denial) {
  for (const command of commandsIn(denial).slice(0, -1)) {
    if (command.includes('kubectl wait') && (await api.get(match))) {
      const brief = await plane.sh(command.replace('--timeout=30m', '--timeout=1s'));
      if (brief.code === 0 || !(await isPlaying(match)))
        throw new Error(`the match did not hold up: ${command}`);
      await agones.endMatch(match);
    }
    await plane.must(command);
  }
}

t.test('the chart only warns, and says how to enforce', async (t) => {
  t.match(await plane.sh(`${deleting('fleet bystander')} --dry-run=server`), {
    code: 0,
    stderr: /would deny[^]*matchMode=enforce/,
  });
  await guard.restart();
});

t.test("a Fleet's steps retire it, and leave the others alone", async (t) => {
  await agones.addFleet('games', 'arena', { buffer: {} });
  const match = await agones.allocate('games', 'arena');
  const denial = await denied(plane, deleting('fleet arena'));
  t.match(denial, 'Deleting Fleet games/arena now would end 1 match in progress.');
  t.match(
    await api.send('DELETE', '/apis/agones.dev/v1/namespaces/games/fleets'),
    { status: 403 },
    'as a collection',
  );
  await eventually('there is an Event', async () =>
    (await api.list('/api/v1/namespaces/games/events')).some(({ reason }) => reason === 'DeletionDenied'),
  );
  t.notOk((await diagnose(plane)).of('replicas-contested'));

  await followWhile(match, denial);
  t.notOk(await api.get(fleetPath('games', 'arena')));
  t.ok(await isPlaying(bystander));
  t.match((await api.get(fleetPath('games', 'bystander'))).spec, { replicas: 2 });
});

t.test('an old GameServerSet, and a GameServer, are waited for', async (t) => {
  await agones.addFleet('games', 'rolled');
  let match = await agones.allocate('games', 'rolled');
  const set = (await api.get(match)).metadata.ownerReferences[0].name;
  t.match(await denied(plane, deleting(`gameserverset ${set}`)), "change the Fleet's template");
  await api.patch(fleetPath('games', 'rolled'), make.withImage('next'));
  await eventually(
    'it has rolled',
    async () =>
      (await api.get(`/apis/agones.dev/v1/namespaces/games/gameserversets/${set}`)).spec.replicas === 0,
  );
  await followWhile(match, await denied(plane, deleting(`gameserverset ${set}`)));

  match = await agones.allocate('games', 'rolled');
  await followWhile(match, await denied(plane, deleting(`gameserver ${match.split('/').at(-1)}`)));
  t.match((await api.get(fleetPath('games', 'rolled'))).spec, { replicas: 2 });
});

t.test("the controller's and a backend's deletions never reach the guard", async (t) => {
  const verdicts = () => guard.replicas[0].metric('agones_guard_decisions_total');
  const [ended, deleted] = [
    await agones.allocate('games', 'rolled'),
    await agones.allocate('games', 'rolled'),
  ];
  const backend = plane.client(plane.token, {
    'impersonate-user': 'system:serviceaccount:games:backend',
    'impersonate-group': 'system:masters',
  });
  const before = await verdicts();
  await agones.endMatch(ended);
  await backend.delete(deleted);
  await api.create(make.serviceAccount('games', 'another'));
  await eventually('both are gone', async () => !(await api.get(ended)) && !(await api.get(deleted)));
  t.equal(await verdicts(), before);
});

t.test('the printed override lets a Fleet go, and the garbage collector is not held up', async () => {
  const match = await agones.allocate('games', 'rolled');
  await plane.must(commandsIn(await denied(plane, deleting('fleet rolled'))).at(-1));
  await plane.must(deleting('fleet rolled'));
  await eventually('the match has gone', async () => !(await api.get(match)));
});

for (const [helm, code] of [
  ['helm3', 0],
  ['helm', 1],
]) {
  t.test(`${helm} and a chart that renames its Fleet`, async (t) => {
    await agones.addNamespace(helm);
    const upgrade = (name) => {
      plane.write(`${helm}-chart/Chart.yaml`, { apiVersion: 'v2', name: 'chart', version: '1.0.0' });
      plane.write(`${helm}-chart/templates/fleet.yaml`, make.fleet(helm, name, 1));
      return plane.sh(`${helm} upgrade --install game ./${helm}-chart --namespace ${helm}`);
    };
    await upgrade('blue');
    const match = await agones.allocate(helm, 'blue');
    t.match(await upgrade('green'), { code });
    t.ok(await isPlaying(match));
    t.ok(await api.get(fleetPath(helm, 'green')));

    await follow(plane, await denied(plane, `kubectl delete fleet blue --namespace ${helm}`));
    t.notOk(await api.get(fleetPath(helm, 'blue')));
    t.match(await upgrade('green'), { code: 0 });
  });
}

t.test(
  '"when-idle" lets a namespace go once no one plays, and "true" lets it go with its matches',
  async (t) => {
    await agones.addFleet('preview', 'arena', { replicas: 25 });
    const match = await agones.allocate('preview', 'arena');
    await plane.must('kubectl annotate namespace preview agones-guard/allow-deletion=when-idle');
    t.match(
      await denied(plane, 'kubectl delete namespace preview'),
      'does not apply: a match is in progress',
    );
    await api.patch(match, { status: { state: 'Ready' } });
    await plane.must(
      'kubectl annotate namespace games agones-guard/allow-deletion=true && kubectl delete namespace preview games',
    );
    t.same([await exists(api, 'preview'), await exists(api, 'games')], [false, false]);
  },
);
