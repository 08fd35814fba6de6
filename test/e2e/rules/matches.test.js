// Deleting a Fleet, a GameServerSet or a GameServer during a match.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { commandsIn, startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose, exists, fleetPath } from '../../support/cluster.js';
import { post, removal } from '../../support/reviews.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install({ helm: 'helm', values: { exemptUsers: ['system:serviceaccount:backend:*'] } });
await agones.addFleet('games', 'bystander', { buffer: {} });
const bystander = await agones.allocate('games', 'bystander');

const OVERRIDE = { 'agones-guard/allow-deletion': 'true' };
const COLLECTOR = 'system:serviceaccount:kube-system:generic-garbage-collector';
const as = (user) => `--as=${user} --as-group=system:masters`;
const deleting = (what) => `kubectl delete ${what} --namespace games`;
const isPlaying = async (match) => make.isMatch(await api.get(match));
const untilGone = (...paths) =>
  eventually(
    `${paths} has gone`,
    async () => !(await Promise.all(paths.map((path) => api.get(path)))).some(Boolean),
  );
const named = (path) => path.split('/').at(-1);

/** A Fleet of three servers, one of which has a match. */
async function played(name, { namespace = 'games', change } = {}) {
  await agones.addNamespace(namespace);
  const fleet = make.fleet(namespace, name, 3);
  change?.(fleet);
  await api.create(fleet);
  return matchOn(namespace, name);
}

async function matchOn(namespace, name) {
  await agones.untilSettled(namespace, name, false);
  const match = await agones.allocate(namespace, name);
  const [owner] = (await api.get(match)).metadata.ownerReferences;
  return { match, set: pathOf({ ...owner, metadata: { name: owner.name, namespace } }) };
}

const serversOf = (set) =>
  api.list(`${set.replace(/sets\/.*/, 's')}?labelSelector=agones.dev/gameserverset=${named(set)}`);
const untilOnlyTheMatch = (set) =>
  eventually('the idle servers have gone', async () => (await serversOf(set)).length === 1);

async function drains(t, { match, set }) {
  await untilOnlyTheMatch(set);
  const { metadata, spec } = await api.get(set);
  t.same(
    [metadata.ownerReferences, metadata.labels['agones-guard/draining'], spec.replicas],
    [undefined, 'true', 0],
  );
  t.ok(await isPlaying(match));
  await agones.endMatch(match);
  await untilGone(match, set);
}

// The bystander's match must outlast the others, so these steps run without the helper's players.
async function followWhile(match, denial) {
  for (const command of stepsIn(denial)) {
    if (command.includes('kubectl wait')) {
      const brief = await plane.sh(command.replace('--timeout=30m', '--timeout=1s'));
      if (brief.code === 0 || !(await isPlaying(match)))
        throw new Error(`the match did not hold up: ${command}`);
      await agones.endMatch(match);
    }
    await plane.must(command);
  }
}

t.test('however a Fleet is deleted, its match runs to its end, and then nothing is left', async (t) => {
  t.jobs = 4;
  for (const cascade of ['background', 'foreground'])
    t.test(`in the ${cascade}`, async (t) => {
      const game = await played(cascade);
      t.match(await plane.sh(`${deleting(`fleet ${cascade}`)} --cascade=${cascade} --timeout=60s`), {
        code: 0,
        stderr: /1 match in progress will run to the end.* no new one can start[^]*agones-guard doctor/,
      });
      await agones.addFleet('games', cascade);
      await drains(t, game);
      t.equal(
        (await api.get(fleetPath('games', cascade))).status.readyReplicas,
        2,
        'a new Fleet of its name',
      );
    });

  t.test('with its owner, which passes its lock', async (t) => {
    const owner = await api.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'owner', namespace: 'games' },
    });
    const metadata = {
      ownerReferences: make.ownedBy(owner),
      annotations: { 'agones-guard/allow-deletion': 'false' },
    };
    const game = await played('owned', { change: (fleet) => Object.assign(fleet.metadata, metadata) });
    await plane.must(deleting('configmap owner'));
    await guard.logged({ code: 'released', object: `GameServerSet/games/${named(game.set)}` });
    await drains(t, game);
  });

  for (const helm of ['helm3', 'helm'])
    t.test(`by ${helm}, in a rename and an uninstall`, async (t) => {
      await agones.addNamespace(helm);
      const upgrade = (name) => {
        plane.write(`${helm}-chart/Chart.yaml`, { apiVersion: 'v2', name: 'chart', version: '1.0.0' });
        plane.write(`${helm}-chart/templates/fleet.yaml`, make.fleet(helm, name, 3));
        return plane.must(`${helm} upgrade --install game ./${helm}-chart --namespace ${helm}`);
      };
      await upgrade('blue');
      const blue = await matchOn(helm, 'blue');
      await upgrade('green');
      const green = await matchOn(helm, 'green');
      await plane.must(`${helm} uninstall game --namespace ${helm}`);
      await Promise.all([drains(t, blue), drains(t, green)]);
    });

  t.test('unless its template has the override', async () => {
    const change = ({ spec }) => (spec.template.metadata = { annotations: OVERRIDE });
    const { match, set } = await played('world', { change });
    await plane.must(deleting('fleet world'));
    await untilGone(match, set);
  });
});

t.test("a chart's own account is denied, and a second uninstall finishes the job", async (t) => {
  await agones.addNamespace('own');
  const fleet = make.fleet('own', 'arena', 3);
  plane.write('own-chart/Chart.yaml', { apiVersion: 'v2', name: 'chart', version: '1.0.0' });
  plane.write('own-chart/templates/fleet.yaml', fleet);
  plane.write('own-chart/templates/account.yaml', make.serviceAccount('own', 'game'));
  await plane.must('helm install game ./own-chart --namespace own');
  const game = await matchOn('own', 'arena');
  const { metadata } = await api.get(game.match);
  await api.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: metadata.name,
      namespace: 'own',
      ownerReferences: make.ownedBy(await api.get(game.match)),
    },
    spec: { serviceAccountName: 'game', containers: [{ name: 'game', image: 'game' }] },
  });
  const uninstall = 'helm uninstall game --namespace own';
  t.match(await plane.sh(uninstall), {
    code: 1,
    stderr: /run this again once no match needs ServiceAccount game/,
  });
  await guard.logged({ decision: 'deny', object: 'ServiceAccount/own/game' });
  await drains(t, game);
  await plane.must(uninstall);
  t.equal(await api.get(pathOf(make.serviceAccount('own', 'game'))), undefined);
});

t.test('a locked Fleet is refused, until its lock is taken off as the denial says', async (t) => {
  const game = await played('locked');
  await plane.must('kubectl annotate fleet locked --namespace games agones-guard/allow-deletion=false');
  const denial = await denied(plane, deleting('fleet locked'));
  t.equal(denial.match(/denied the request/g).length, 1);
  const collection = '/apis/agones.dev/v1/namespaces/games/fleets?fieldSelector=metadata.name=locked';
  t.equal((await api.send('DELETE', collection)).status, 403, 'as a collection');
  await eventually('there is an Event', async () =>
    (await api.list('/api/v1/namespaces/games/events')).some(({ reason }) => reason === 'DeletionDenied'),
  );
  t.notOk((await diagnose(plane)).of('replicas-contested'));
  await plane.must(commandsIn(denial).at(-1));
  await plane.must(deleting('fleet locked'));
  await drains(t, game);
});

t.test("a set's and a GameServer's denials give steps that spare the match", async (t) => {
  t.jobs = 4;
  const denialOf = (set) => denied(plane, deleting(`gameserverset ${named(set)}`));

  t.test("a Fleet's set, and then a released one", async (t) => {
    const { match, set } = await played('retired');
    const denial = await denialOf(set);
    t.match(denial, "change the Fleet's template");
    await followWhile(match, denial);
    await untilOnlyTheMatch(set);
    await followWhile(match, await denialOf(set));
    await t.resolves(untilGone(set));
  });

  t.test('a set with no Fleet', async (t) => {
    const { match, set } = await played('orphaned');
    await plane.must(`${deleting('fleet orphaned')} --cascade=orphan`);
    await followWhile(match, await denialOf(set));
    t.equal(await api.get(set), undefined);
  });

  t.test('the override on a set leaves its match to the policy', async (t) => {
    const { match, set } = await played('forced');
    await plane.must(`${deleting('fleet forced')} --cascade=orphan`);
    await plane.must(commandsIn(await denialOf(set)).at(-1));
    await plane.must(deleting(`gameserverset ${named(set)}`));
    await untilOnlyTheMatch(set);
    t.ok(await isPlaying(match));
    await agones.endMatch(match);
  });

  t.test('a GameServer', async (t) => {
    const { match } = await played('single');
    await followWhile(match, await denied(plane, deleting(`gameserver ${named(match)}`)));
    t.equal((await api.get(fleetPath('games', 'single'))).spec.replicas, 3);
  });
});

t.test(
  'a ServiceAccount is judged like a person, and one that is exempt never reaches the guard',
  async (t) => {
    const pipeline = 'system:serviceaccount:ci:pipeline';
    t.match(
      await denied(plane, `${deleting(`gameserver ${named(bystander)}`)} ${as(pipeline)}`),
      new RegExp(`exemptUsers:\\n${pipeline}`),
    );
    const verdicts = () => guard.replicas[0].metric('agones_guard_decisions_total');
    const [ended, deleted] = [
      await agones.allocate('games', 'single'),
      await agones.allocate('games', 'single'),
    ];
    const before = await verdicts();
    await agones.endMatch(ended);
    await plane.must(
      `${deleting(`gameserver ${named(deleted)}`)} ${as('system:serviceaccount:backend:rooms')}`,
    );
    await api.create(make.serviceAccount('games', 'another'));
    await untilGone(ended, deleted);
    t.equal(await verdicts(), before);
  },
);

t.test("neither a forged review nor the guard's token changes a set whose Fleet is alive", async (t) => {
  const [set] = await api.list(
    '/apis/agones.dev/v1/namespaces/games/gameserversets?labelSelector=agones.dev/fleet=bystander',
  );
  const { text } = await post(guard.replicas[0], removal(set, { userInfo: { username: COLLECTOR } }));
  t.equal(JSON.parse(text).response.allowed, true);
  const own = `gameserverset ${set.metadata.name} --namespace games --as=system:serviceaccount:agones-guard:agones-guard`;
  t.match(await plane.sh(`kubectl delete ${own}`), { code: 1, stderr: /only once it is empty/ });
  t.match(await plane.sh(`kubectl patch ${own} --type=merge -p '{"spec":{"replicas":0}}'`), {
    code: 1,
    stderr: /only to take its owner away/,
  });
  t.equal((await api.get(pathOf(set))).metadata.generation, set.metadata.generation);
});

t.test("while Agones's webhook is down the patch fails, and the policy holds the match", async (t) => {
  const { match, set } = await played('unpatched');
  await plane.must('kubectl scale deployment agones-extensions --namespace agones-system --replicas=0');
  await agones.catchUp();
  await plane.must(deleting('fleet unpatched'));
  t.match(await guard.logged({ code: 'release-failed' }), { reason: /failed calling webhook/ });
  await untilGone(set);
  await plane.must('kubectl scale deployment agones-extensions --namespace agones-system --replicas=1');
  await agones.untilUp();
  await untilOnlyTheMatch(set);
  t.ok(await isPlaying(match));
  await agones.endMatch(match);
});

t.test('"when-idle" lets a namespace go once no one plays, and "true" with its matches', async (t) => {
  await agones.addFleet('preview', 'arena', { replicas: 25 });
  const match = await agones.allocate('preview', 'arena');
  await plane.must('kubectl annotate namespace preview agones-guard/allow-deletion=when-idle');
  t.match(await denied(plane, 'kubectl delete namespace preview'), /does not apply: a match is in progress/);
  await api.patch(match, { status: { state: 'Ready' } });

  const { set } = await played('arena', { namespace: 'doomed' });
  await plane.must('kubectl delete fleet arena --namespace doomed');
  await untilOnlyTheMatch(set);
  await plane.must('kubectl annotate namespace doomed agones-guard/allow-deletion=true');
  await plane.must('kubectl delete namespace preview doomed');
  t.same([await exists(api, 'preview'), await exists(api, 'doomed')], [false, false]);
});

t.test('with the guard down, and then removed, no match is lost', async (t) => {
  const [released, held] = await Promise.all([played('released'), played('held')]);
  await plane.must(deleting('fleet released'));
  await untilOnlyTheMatch(released.set);
  await guard.stopReplicas();

  await plane.must(deleting('fleet held'));
  await untilOnlyTheMatch(held.set);
  t.ok(await isPlaying(held.match), 'the policy holds it');
  await agones.endMatch(held.match);

  await plane.must('helm uninstall agones-guard --namespace agones-guard');
  await agones.catchUp(2);
  t.ok(await isPlaying(released.match));
  await agones.endMatch(released.match);
  await untilGone(released.match, held.match);
  t.ok(await isPlaying(bystander));
  t.equal((await api.get(fleetPath('games', 'bystander'))).spec.replicas, 2);
});
