// What a node drain, a Helm command or a deleted account leaves behind.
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
  without,
} from './world.js';

const see = (objects, options) => examine([agones(), ...objects], options);
const cordoned = { ...make.node('node-1'), spec: { unschedulable: true } };
const on = (node, state, more) => ({ state, node, ...more });
const arena = (servers, options) => fleet('arena', servers.length, { v1: servers }, options);

t.test('drain-blocked', async (t) => {
  const mixed = arena([on('node-1', 'Ready'), on('node-1', 'Allocated'), on('node-2', 'Ready')]);
  const { findings } = await see([cordoned, make.node('node-2'), mixed]);
  t.match(findings, {
    length: 1,
    0: {
      id: 'drain-blocked',
      object: 'Node/node-1',
      cause: /1 idle server \(arena-v1-0\).*waits for 1 match/,
    },
  });
  t.match(textOf(findings[0]), 'set drainMode=enforce');

  const enforcing = { modes: { drain: 'enforce' } };
  const evictable = on('node-1', 'Ready', { podLabels: { 'agones.dev/safe-to-evict': 'true' } });
  for (const [objects, options, notes] of [
    [
      arena([on('node-1', 'Allocated'), on('node-2', 'Ready')]),
      {},
      [/waits only for 1 match to end. The oldest began 60m ago/],
    ],
    [[...mixed, ...guard()], enforcing, [/The guard moves them while/]],
    [arena([evictable]), {}, []],
    [mixed, { failing: { nodes: 403 } }, [/^Could not tell .* missing permission to list nodes/]],
  ]) {
    const report = await see([cordoned, objects], options);
    t.same([report.ids, report.skipped, report.notes.length], [[], [], notes.length]);
    t.match(report.notes, notes);
  }
  const override = { more: { annotations: { 'agones-guard/allow-deletion': 'true' } } };
  for (const objects of [
    [arena([on('node-1', 'Ready', override)]), guard()],
    [
      mixed,
      make.namespace('tagged', { labels: { a: 'b' } }),
      guard({ namespaceSelector: { matchLabels: { a: 'b' } } }),
    ],
  ])
    t.same((await see([cordoned, ...objects], enforcing)).ids, ['drain-blocked'], 'the rule is off for it');

  t.notMatch(textOf(findings[0]), 'First');
  t.match(textOf((await see([cordoned, mixed])).of('drain-blocked')), /^First add or uncordon a node/);
  const failing = arena([on('node-1', 'Ready'), 'Error']);
  t.match(
    textOf((await see([cordoned, make.node('node-2'), failing])).of('drain-blocked')),
    /^First repair servers-not-ready/,
  );
  t.match((await see([{ ...make.node('node-2'), status: {} }, mixed])).notes, [
    /^Node node-2 is not Ready.* 1 Ready server/,
  ]);

  const lone = await see(
    [cordoned, make.node('node-2'), server('solo', on('node-1', 'Ready')), guard()],
    enforcing,
  );
  t.match(textOf(lone.of('drain-blocked')), /^No Fleet replaces solo/);
});

t.test(
  'an account that lacks the rights of the newer checks still gets no finding and no skip',
  async (t) => {
    const plurals = ['nodes', 'pods', 'events', 'gameserversets', 'secrets', 'poddisruptionbudgets'];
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
    cause: /left `uninstalling`.*did not remove Fleet arena/,
  });
  t.match(
    commandsOf(stuck),
    /helm rollback game.*\n.*delete fleetautoscalers\S+ arena-scaler[^]*--replicas=0[^]*\nhelm uninstall game/,
  );

  const failed = record({ status: 'failed', revision: 2, description: 'timed out' });
  const [kept] = (await see([released(), record(), failed])).findings;
  t.match(kept, { severity: 'warning', cause: /Helm says: timed out/ });
  t.match(textOf(kept), 'No match ends');
  t.match(
    textOf((await see([released(), record({}, []), failed])).findings[0]),
    'This ends any match on arena',
  );

  const withAccount = record({ status: 'failed', revision: 2 }, [
    ...CHART,
    make.serviceAccount(undefined, 'game'),
  ]);
  t.match(
    textOf((await see([released(), record(), withAccount])).findings[0]),
    'That deletes ServiceAccount game.',
  );

  const pending = async (age) => (await see([released(), record({ status: 'pending-upgrade', age })])).ids;
  t.same([await pending(500), await pending(700)], [[], ['release-stuck']]);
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
  for (const records of [[record({}, [make.fleet(undefined, 'renamed', 2)])], []])
    t.match(await see([released(), records]), {
      ids: { length: 0 },
      notes: [/^Fleet games\/arena still runs, but Helm release game no longer has it/],
    });
});

t.test('sdk-token-stale', async (t) => {
  const remade = (age, servers, options) =>
    examine(
      [
        without(agones(), 'ServiceAccount/agones-sdk'),
        withMetadata(make.serviceAccount('games', 'agones-sdk'), { creationTimestamp: ago(age) }),
        servers,
      ],
      options,
    );
  const aged = (age) =>
    arena([
      { state: 'Ready', age },
      { state: 'Allocated', age },
    ]);
  const { findings } = await remade(60, aged(90));
  t.match(findings, {
    length: 1,
    0: {
      id: 'sdk-token-stale',
      severity: 'error',
      object: 'Fleet/games/arena',
      cause: /2 servers still have .* stays Allocated/,
    },
  });
  t.match(findings[0].steps, [
    { commands: [/agones.dev\/fleet=arena.*lt .metadata.creationTimestamp/] },
    { text: /This ends its match/, commands: { length: 0 } },
  ]);
  t.same((await remade(60, aged(30))).ids, []);
  t.same(
    (await remade(60, without(aged(90), 'Pod'))).ids,
    [],
    'a pod that is yet to be made gets a new token',
  );
  t.same((await remade(60, aged(90), { failing: { pods: 403 } })).ids, ['sdk-token-stale']);
  const moved = aged(90);
  const set = moved.find(({ kind }) => kind === 'GameServerSet');
  set.spec.template.spec.template.spec.serviceAccountName = 'earlier';
  t.same((await remade(60, moved, { failing: { pods: 403 } })).ids, [], 'their set names another account');
  t.match(await remade(4000, aged(5000)), {
    ids: { length: 0 },
    notes: [/should have renewed their tokens/],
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
