// Deleting a Fleet, a GameServerSet or a GameServer during a match.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { RELEASE } from '../../../dist/agones/fleets.js';
import { pathOf } from '../../sandbox/http.js';
import { commandsIn, startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose, exists, fleetPath } from '../../support/cluster.js';
import { property } from '../../support/properties.js';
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

const notesOn = async (subject) =>
  ((await diagnose(plane)).notes ?? []).filter((note) => note.includes(subject));
const commandIn = (note) => /`(kubectl [^`]+)`/.exec(note)[1];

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
    stderr: /to go back, run the `helm rollback`[^]*run this again once no match needs ServiceAccount game/,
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
    const [note] = await notesOn('games/forced');
    t.match(note, 'Only the admission policy agones-guard-matches holds');
    await plane.must(commandIn(note));
    t.same([await isPlaying(match), (await api.get(match)).metadata.ownerReferences], [true, undefined]);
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

const GUARD_ACCOUNT = 'system:serviceaccount:agones-guard:agones-guard';
const asGuard = plane.client(plane.token, { 'impersonate-user': GUARD_ACCOUNT });
const text = fc.stringMatching(/^[a-z]{1,8}$/);
const ownKey = fc
  .tuple(fc.constantFrom('agones.dev/', 'stable.agones.dev/', 'agones-guard/'), text)
  .map((parts) => parts.join(''));
const forbiddenChange = fc.oneof(
  text.map((value) => ({
    spec: { allocationOverflow: { labels: { 'agones.dev/gameserverset': value }, annotations: OVERRIDE } },
  })),
  text.map((key) => ({ spec: { priorities: [{ type: 'Counter', key, order: 'Ascending' }] } })),
  text.map((name) => ({ metadata: { finalizers: [`example.com/${name}`] } })),
  fc
    .tuple(fc.constantFrom('labels', 'annotations'), ownKey, text)
    .map(([map, key, value]) => ({ metadata: { [map]: { [key]: value } } })),
  fc.constantFrom(
    { spec: { scheduling: 'Distributed' } },
    { spec: { replicas: 1 } },
    { spec: { template: { metadata: { annotations: OVERRIDE } } } },
    { metadata: { annotations: OVERRIDE } },
    { metadata: { labels: { 'agones.dev/fleet': null } } },
    { metadata: { labels: { 'agones.dev/fleet': 'other' } } },
    { metadata: { labels: { 'agones-guard/draining': 'false' } } },
    { metadata: { annotations: { 'argocd.argoproj.io/sync-options': 'Replace=true' } } },
  ),
);
const merged = (base, change) =>
  change?.constructor === Object && base?.constructor === Object
    ? Object.fromEntries(
        Object.keys({ ...base, ...change }).map((key) => [
          key,
          key in change ? merged(base[key], change[key]) : base[key],
        ]),
      )
    : change;

property(
  t,
  "the guard's account may make the release's patch, with other tools' marks, and no further change",
  [forbiddenChange, text],
  async (change, mark) => {
    const [set] = await api.list(
      '/apis/agones.dev/v1/namespaces/games/gameserversets?labelSelector=agones.dev/fleet=bystander',
    );
    const tryPatch = (patch) => asGuard.send('PATCH', `${pathOf(set)}?dryRun=All`, patch);
    const marks = { [`example.com/${mark}`]: mark, [`notagones.dev/${mark}`]: mark };
    const release = merged(RELEASE, { metadata: { labels: marks, annotations: marks } });
    const allowed = await tryPatch(release);
    assert.equal(allowed.status, 200, allowed.text);
    assert.match((await tryPatch(merged(release, change))).text, /denied request: agones-guard may/);
  },
  100,
);

t.test("while Agones's webhook is down the set waits, and is released when that is back", async (t) => {
  const game = await played('unpatched');
  await plane.must('kubectl scale deployment agones-extensions --namespace agones-system --replicas=0');
  await agones.catchUp();
  await plane.must(`${deleting('fleet unpatched')} --cascade=foreground --wait=false`);
  t.match(await guard.logged({ code: 'release-failed' }), {
    allowed: false,
    reason: /failed calling webhook/,
  });
  await plane.must('kubectl scale deployment agones-extensions --namespace agones-system --replicas=1');
  await agones.untilUp();
  await untilGone(fleetPath('games', 'unpatched'));
  await drains(t, game);
});

t.test('a guard that may read nothing refuses what one that is down refuses', async (t) => {
  const path = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/agones-guard';
  const binding = await api.get(path);
  const untilReadsGive = (status) =>
    eventually(
      `the guard's reads give ${status}`,
      async () => (await asGuard.send('GET', '/api/v1/namespaces/games')).status === status,
    );
  await api.delete(path);
  await untilReadsGive(403);
  for (const what of [
    'namespace agones-system',
    'customresourcedefinition fleets.agones.dev',
    `gameserver ${named(bystander)} --namespace games`,
  ])
    t.match(
      await denied(plane, `kubectl delete ${what} --dry-run=server`),
      /TooManyRequests.*missing permission/,
      what,
    );
  t.match(await plane.sh('kubectl delete namespace games --dry-run=server'), {
    code: 0,
    stderr: /could not check/,
  });
  await api.create({ ...binding, metadata: { ...binding.metadata, resourceVersion: undefined } });
  await untilReadsGive(200);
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

t.test('a Fleet that is deleted while the guard is down is released when the guard is back', async (t) => {
  const games = await Promise.all([played('waiting'), played('blocked')]);
  await guard.stopReplicas();
  await plane.must(
    `${deleting('fleet waiting')} && ${deleting('fleet blocked')} --cascade=foreground --wait=false`,
  );
  await eventually('the garbage collector has been refused', () =>
    games.every(({ set }) =>
      new RegExp(`required-releases.*${named(set)}|${named(set)}.*required-releases`).test(
        plane.logOf('kube-controller-manager'),
      ),
    ),
  );
  // After a long outage, the collector's next try is many minutes away.
  plane.controllers.delete('garbagecollector');
  await plane.restartControllers();
  await guard.restart();
  await Promise.all(games.map((game) => drains(t, game)));
  plane.controllers.add('garbagecollector');
  await plane.restartControllers({ asOneUser: true });
  await untilGone(fleetPath('games', 'blocked'));
});

t.test('with the guard down, and then removed, no match is lost and nothing is stuck', async (t) => {
  const [released, unreleased] = await Promise.all([played('released'), played('unreleased')]);
  await played('arena', { namespace: 'frozen' });
  await plane.must(deleting('fleet released'));
  await untilOnlyTheMatch(released.set);
  await guard.stopReplicas();

  // Here the namespace controller is the same user as the garbage collector.
  await plane.must('kubectl delete namespace frozen --timeout=60s');

  await plane.must(deleting('fleet unreleased'));
  const [note] = await notesOn('games/unreleased');
  t.match(note, /has not released .* Uninstalling the guard now would end the matches/);
  await plane.must(commandIn(note));
  await untilOnlyTheMatch(unreleased.set);

  await plane.must('helm uninstall agones-guard --namespace agones-guard');
  await agones.catchUp(2);
  for (const { match } of [released, unreleased]) {
    t.ok(await isPlaying(match));
    await agones.endMatch(match);
  }
  await untilGone(released.match, unreleased.match);
  const [empty] = await notesOn('is empty');
  await plane.must(commandIn(empty));
  t.same([await api.get(released.set), await api.get(unreleased.set)], [undefined, undefined]);
  t.ok(await isPlaying(bystander));
  t.equal((await api.get(fleetPath('games', 'bystander'))).spec.replicas, 2);
});
