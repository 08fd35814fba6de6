// What a Helm command leaves behind.
import t from 'tap';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { releasedBy, withMetadata } from '../support/offline/fake-cluster.js';
import {
  ago,
  agones,
  agonesRecord,
  BY_FLUX,
  BY_HELM,
  commandsOf,
  examine,
  fleet,
  guard,
  helmRecord,
  server,
} from './world.js';

const see = (objects, options) => examine([agones(), ...objects], options);
const on = (node, state, more) => ({ state, node, ...more });
const arena = (servers, options) => fleet('arena', servers.length, { v1: servers }, options);

t.test(
  'an account that lacks the rights of the newer checks still gets no finding and no skip',
  async (t) => {
    const plurals = ['nodes', 'pods', 'events', 'gameserversets', 'poddisruptionbudgets'];
    const games = arena([on('node-1', 'Ready', { age: 5 })], {
      metadata: { annotations: releasedBy('game', 'games') },
    });
    const { ids, skipped } = await see(games, {
      failing: Object.fromEntries(plurals.map((plural) => [plural, 403])),
    });
    t.same([ids, skipped], [[], []]);
  },
);

const released = (metadata) =>
  arena(['Ready', 'Allocated'], { metadata: { annotations: releasedBy('game', 'games'), ...metadata } });
const CHART = [make.fleet(undefined, 'arena', 2), make.autoscaler(undefined, 'arena')];
const record = (options, objects = CHART) => helmRecord('games', 'game', objects, options);

t.test('release-stuck gives the way back, and the way on', async (t) => {
  const [stuck] = (await see([released(), record({ status: 'uninstalling' })])).findings;
  t.match(stuck, {
    id: 'release-stuck',
    object: 'HelmRelease/games/game',
    cause: /status `uninstalling`.*did not remove Fleet arena/,
  });
  t.equal(commandsOf(stuck), 'helm rollback game 1 --namespace games');
  t.match(
    stuck.steps[1].text,
    /^To finish the uninstall instead.*scale each Fleet to 0.*`agones-guard teardown games --fleet arena` `helm uninstall game /,
  );

  const failed = record({ status: 'failed', revision: 2, description: 'timed\n  out' });
  const [kept] = (await see([released(), record(), failed])).findings;
  t.match(kept, { severity: 'warning', cause: /Helm says: timed out/ });
  t.match(textOf(kept), 'No match ends');
  const ROLLBACK = 'helm rollback game 1 --namespace games';
  const keep = (what) =>
    `kubectl annotate ${what} --namespace games helm.sh/resource-policy=keep --overwrite\n`;
  const repair = async (...objects) => commandsOf((await see(objects)).of('release-stuck'));
  t.equal(await repair(released(), record({}, []), failed), keep('fleets arena') + ROLLBACK);
  t.equal(await repair(released(), record({}, []), failed, guard()), ROLLBACK, 'the guard drains it');
  const [first, ...rest] = released();
  t.equal(
    await repair(
      make.savingTo({ ...first, spec: { ...first.spec, replicas: 1 }, status: {} }, 'save'),
      rest,
      record({}, []),
      failed,
      guard(),
    ),
    `agones-guard teardown games --fleet arena\n${ROLLBACK}`,
    'a world is never deleted first',
  );

  const added = [make.serviceAccount('games', 'game'), make.claim('games', 'save')];
  const withAdded = record({ status: 'failed', revision: 2 }, [
    ...CHART,
    ...added,
    make.claim('games', 'never-made'),
  ]);
  t.equal(
    await repair(released(), record(), withAdded, added),
    keep('serviceaccounts game') + keep('persistentvolumeclaims save') + ROLLBACK,
  );

  const pending = async (age) => (await see([released(), record({ status: 'pending-upgrade', age })])).ids;
  t.same([await pending(500), await pending(700)], [[], ['release-stuck']]);
});

t.test("a rollback that would write an autoscaler's count has the guard keep it first", async (t) => {
  const history = (chart) => [record({}, chart), record({ status: 'failed', revision: 2 }, chart)];
  const keeping = released({
    annotations: { ...releasedBy('game', 'games'), 'agones-guard/keep-replicas': 'true' },
  });
  const scaler = make.autoscaler('games', 'arena');
  const ROLLBACK = 'helm rollback game 1 --namespace games';
  for (const [objects, commands] of [
    [
      [released(), scaler, guard(), history()],
      `kubectl annotate fleets arena --namespace games agones-guard/keep-replicas=true --overwrite\n${ROLLBACK}`,
    ],
    [[keeping, scaler, guard(), history()], ROLLBACK],
    [[released(), guard(), history()], ROLLBACK],
    [[released(), scaler, history()], ROLLBACK],
    [[released(), scaler, guard(), history([make.fleet(undefined, 'arena')])], ROLLBACK],
  ])
    t.equal(commandsOf((await see(objects)).of('release-stuck')), commands);
});

t.test('a rollback is judged for the whole release, whatever --fleet and --namespace say', async (t) => {
  const marks = { annotations: releasedBy('game', 'games') };
  const [other, added] = [make.fleet('games', 'other', 0, marks), make.fleet('far', 'added', 0, marks)];
  const history = [
    record({}, [...CHART, other]),
    record({ status: 'failed', revision: 2 }, [...CHART, other, added]),
  ];
  const objects = [released(), other, added, make.autoscaler('games', 'other'), guard(), history];
  const stuck = (await see(objects, { scope: 'games', fleet: 'arena' })).of('release-stuck');
  t.match(
    commandsOf(stuck),
    /^kubectl annotate fleets added --namespace far .*=keep.*\nkubectl annotate fleets other /,
  );
});

t.test('an uninstall that has left only the account of its games leads with the rollback', async (t) => {
  const account = make.serviceAccount('games', 'game');
  const left = withMetadata(account, { annotations: releasedBy('game', 'games') });
  const stopped = (objects) => record({ status: 'uninstalling' }, objects);
  const [stuck] = (await see([left, stopped([...CHART, account])])).findings;
  t.match(stuck.cause, 'did not remove ServiceAccount game');
  t.equal(commandsOf(stuck), 'helm rollback game 1 --namespace games');
  t.match(
    stuck.steps[1].text,
    /`kubectl wait gameservers .*agones.dev\/fleet=arena [^`]*` `helm uninstall game /,
  );
  const again = record({ status: 'uninstalling', revision: 2 }, [...CHART, account]);
  t.match(
    (await see([left, stopped([...CHART, account]), again])).findings[0].cause,
    'did not remove ServiceAccount game, but',
    'an earlier uninstall names nothing twice',
  );
  t.same((await see([stopped([...CHART, account])])).ids, [], 'one that is about to finish');
  t.same((await see([left, stopped([account])])).ids, [], 'one that had no games');
});

t.test('it never goes back to a revision that failed', async (t) => {
  const repair = async (...statuses) => {
    const history = statuses.map((status, index) => record({ status, revision: index + 1 }));
    return commandsOf((await see([released(), history])).of('release-stuck'));
  };
  t.match(await repair('superseded', 'superseded', 'failed'), 'rollback game 2 ');
  t.match(await repair('deployed', 'superseded', 'failed'), 'rollback game 1 ');
  t.match(await repair('superseded', 'failed', 'uninstalling'), 'rollback game 3 ');
  t.equal(await repair('failed', 'failed'), '');
});

t.test('a release with both Agones and games gets one repair, which the guard does not deny', async (t) => {
  const objects = [make.deployment('agones-system', 'agones-controller'), make.fleet('games', 'arena', 2)];
  const { findings, of } = await examine([
    agones(BY_HELM),
    guard(),
    arena(['Ready', 'Allocated'], { metadata: BY_HELM }),
    make.autoscaler('games', 'arena'),
    helmRecord('agones-system', 'agones', objects, { status: 'uninstalling' }),
  ]);
  t.match(
    commandsOf(of('install-incomplete')),
    /^kubectl annotate fleets arena .*keep-replicas=true.*\nhelm rollback agones 1 /,
  );
  t.equal(findings.filter((finding) => commandsOf(finding).includes('helm rollback')).length, 1);
});

t.test('without its Secrets, a release is never taken to be well', async (t) => {
  const { ids, skipCodes } = await see([released()], { readOnly: true });
  t.same([ids, skipCodes['release-stuck']], [[], 'privileged']);
  t.equal((await see([], { failing: { secrets: 500 } })).skipCodes['release-stuck'], 'error');
});

t.test('no rollback puts a Fleet into the namespace where Flux keeps its records', async (t) => {
  const flux = released({ labels: BY_FLUX.labels });
  const back = async (chart) =>
    commandsOf(
      (await see([flux, record({ status: 'uninstalling', storedIn: 'flux' }, chart)])).of('release-stuck'),
    );
  t.equal(await back([make.fleet('games', 'arena')]), 'helm rollback game 1 --namespace flux');
  t.match(await back(CHART), /^kubectl delete secrets --namespace flux --selector=owner=helm,name=game /);
  const { of } = await see([flux, record({ status: 'uninstalling', storedIn: 'flux' }, CHART)]);
  t.match(textOf(of('release-stuck')), "delete Helm's records of release game, with its history and values");
});

t.test('it gives no rollback under Argo CD, nor one that Flux would undo', async (t) => {
  const flux = released({ labels: BY_FLUX.labels });
  t.equal(commandsOf((await see([flux, record({ status: 'failed' })])).of('release-stuck')), '');
  t.match((await see([flux, record({ status: 'uninstalling' })])).of('release-stuck').steps[0], {
    text: /suspend Flux/,
    commands: [/rollback/],
  });
  const argo = released({ labels: { 'argocd.argoproj.io/instance': 'game' } });
  t.same((await see([argo, record({ status: 'failed' })])).ids, []);
});

t.test('a Fleet that Helm has forgotten is a note', async (t) => {
  for (const objects of [CHART, [{ kind: 'List', items: CHART }]])
    t.same((await see([released(), record({}, objects)])).notes, []);
  for (const records of [
    [record({}, [make.fleet(undefined, 'renamed', 0)]), make.fleet('games', 'renamed', 0)],
    [],
  ])
    t.match(await see([released(), records]), {
      ids: { length: 0 },
      notes: [/^Fleet games\/arena still runs, but Helm release game no longer has it/],
    });
});

t.test('a controller that is being moved is no finding, and orphans no finalizer', async (t) => {
  const labels = { role: 'agones-controller', release: 'agones-manual' };
  const since = (age) =>
    examine([
      agones({ available: false }),
      {
        kind: 'Pod',
        metadata: { name: 'new', namespace: 'agones-system', labels, creationTimestamp: ago(age) },
      },
      server('leaving', { state: 'Ready', more: { deletionTimestamp: ago(age) } }),
    ]);
  t.match(await since(20), { ids: { length: 0 }, notes: [/controller in agones-system is starting/] });
  t.same((await since(200)).ids, ['controller-down', 'finalizers-orphaned']);
});

t.test('after `helm uninstall --no-hooks`, the text has one cause and one rollback', async (t) => {
  const left = agones(BY_HELM).filter(({ kind }) => ['Namespace', 'CustomResourceDefinition'].includes(kind));
  const { ids, text } = await examine([left, agonesRecord('uninstalling'), arena(['Ready', 'Allocated'])], {
    refused: () => true,
  });
  t.same(ids, ['install-incomplete', 'sdk-account-missing', 'finalizers-orphaned']);
  t.match(
    text,
    /\n {2}It causes sdk-account-missing: ServiceAccount\/games\/agones-sdk\n[^]*\n1 finding, with 2 symptoms\.$/,
  );
  t.equal(text.match(/helm rollback/g).length, 1);
  t.notMatch(text, 'gameservers.namespaces');
});
