// Games whose containers have ended, servers that were lost, and the account that their pods run as.
import t from 'tap';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { DELETING, withMetadata } from '../support/offline/fake-cluster.js';
import { ago, agones, commandsOf, event, examine, fleet, server, without } from './world.js';

const see = (objects, options) => examine([agones(), ...objects], options);
const arena = (servers, options) => fleet('arena', servers.length, { v1: servers }, options);
const SIDECAR = 'agones-gameserver-sidecar';
const runs = (name) => ({ name, restartCount: 0, state: { running: {} } });
const ended = (name, exitCode, age = 30, reason) => ({
  name,
  restartCount: 0,
  state: { terminated: { exitCode, reason, finishedAt: ago(age) } },
});
const restarted = (name, restartCount, state) => ({
  name,
  restartCount,
  state,
  lastState: ended(name, 1, 1).state,
});
const BACKING_OFF = { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 10s' } };
const having = (state, containerStatuses, initContainerStatuses) => ({
  state,
  age: 60,
  pod: { phase: 'Running', containerStatuses, initContainerStatuses },
  podSpec: { initContainers: [{ name: SIDECAR, args: ['--grpc-port=9358', '--http-port=9358'] }] },
});

t.test('game-exited', async (t) => {
  const dead = [ended('game', 0), runs('logs')];
  for (const [state, effect] of [
    ['Ready', 'Players are sent'],
    ['Allocated', 'will never end'],
    ['Reserved', 'will never end'],
  ]) {
    const { findings } = await see(arena([having(state, dead), having('Ready', [runs('game')])]));
    t.match(findings, {
      length: 1,
      0: { id: 'game-exited', object: 'GameServer/games/arena-v1-0', cause: effect },
    });
    t.match(findings[0].cause, /container game exited with code 0 3\ds ago. Container logs keeps/);
    t.match(
      commandsOf(findings[0]),
      /^kubectl patch gameservers arena-v1-0 .*"uid":"arena-v1-0".*"Shutdown"/,
    );
  }
  t.same((await see(arena([having('Ready', [ended('game', 0, 200)])]))).ids, [
    'game-exited',
    'fleet-not-serving',
  ]);
  for (const [name, fine] of Object.entries({
    'it has only just exited': having('Ready', [ended('game', 0, 1), runs('logs')]),
    'its pod is about to end': having('Ready', [ended('game', 0)]),
    'another container has exited': having('Ready', [runs('game'), ended('logs', 1)]),
    'it was restarted before it was Ready': having('Ready', [
      restarted('game', 1, { running: {} }),
      ended('logs', 0),
    ]),
    'it has called Shutdown()': having('Shutdown', dead),
  }))
    t.same((await see(arena([fine]))).ids, [], name);

  const many = await see(arena(Array(300).fill(having('Ready', dead))));
  t.same(
    [
      many.ids.filter((id) => id === 'game-exited').length,
      many.calls.filter((path) => path.includes('/pods')).length,
    ],
    [300, 4],
  );
  t.equal((await see(arena(['Ready']), { failing: { pods: 500 } })).skipCodes['game-exited'], 'error');
});

t.test('a container that fails is named, with its exit code and whose it is', async (t) => {
  const AGONES =
    /sidecar exited with code 1. That is Agones's sidecar.*sdkServer.*--grpc-port=9358 --http-port=9358/;
  const crashes = [1, 2, 3].map((age) =>
    event(
      { kind: 'GameServer', metadata: { name: `arena-v1-gone${age}`, namespace: 'games' } },
      'Unhealthy',
      'Issue',
      age,
    ),
  );
  for (const [each, cause, container, events = []] of [
    [having('Scheduled', [runs('game')], [ended(SIDECAR, 1)]), AGONES, SIDECAR],
    [having('Scheduled', [runs('game'), restarted(SIDECAR, 2, { running: {} })]), AGONES, SIDECAR],
    [having('Scheduled', [ended('game', 137)], [restarted(SIDECAR, 3, BACKING_OFF)]), AGONES, SIDECAR],
    [
      having('Scheduled', [], [ended('first', 0), ended('maps', 3)]),
      /maps exited with code 3. That is not the game/,
      'maps',
    ],
    [
      having('Unhealthy', [ended('game', 137, 9, 'OOMKilled')], [ended(SIDECAR, 143, 2)]),
      /game exited with code 137 \(OOMKilled\). That is the game/,
      'game',
      crashes,
    ],
  ]) {
    const { findings } = await see([arena([each]), events]);
    t.match(findings, { length: 1, 0: { id: 'servers-not-ready', cause } });
    t.equal(commandsOf(findings[0]), `kubectl logs arena-v1-0 --namespace games -c ${container}`);
  }
  for (const fine of [
    having('Scheduled', [runs('game')], [restarted(SIDECAR, 1, { running: {} })]),
    having('Scheduled', [ended('game', 0, 9)], [ended(SIDECAR, 143, 2)]),
    having('Scheduled', [runs('game'), ended('logs', 1)]),
    { ...having('Scheduled', [runs('game')], [ended(SIDECAR, 143)]), podMetadata: DELETING },
  ])
    t.same((await see(arena([fine]))).ids, []);
  const noImage = { name: SIDECAR, state: { waiting: { reason: 'ErrImagePull', message: 'not found' } } };
  t.match(textOf((await see(arena([having('Scheduled', [], [noImage])]))).findings[0]), 'agones.image.sdk');
});

t.test('a server that was lost is a note, with the cause from its Events', async (t) => {
  const about = (kind, name, reason, age = 60, type = 'Normal') => ({
    ...event({ kind, metadata: { name, namespace: 'games' } }, reason, `${reason} for a reason`, age),
    type,
  });
  const { ids, notes } = await see([
    arena(['Ready']),
    about('GameServer', 'played', 'Allocated', 900),
    about('Pod', 'played', 'Preempted'),
    about('GameServer', 'played', 'Unhealthy', 50, 'Warning'),
    about('GameServer', 'polite', 'Allocated'),
    about('Pod', 'polite', 'TaintManagerEviction'),
    about('GameServer', 'idle', 'Unhealthy', 60, 'Warning'),
    about('GameServer', 'long-ago', 'Unhealthy', 700, 'Warning'),
    about('Pod', 'no-game', 'Preempted'),
    about('GameServer', 'arena-v1-0', 'Allocated'),
    about('Pod', 'arena-v1-0', 'TaintManagerEviction'),
  ]);
  t.same(ids, []);
  t.match(notes, {
    length: 3,
    0: /^A match may have been lost 6\ds ago: GameServer games\/played. .*Preempted for a reason/,
    1: /^A match .*polite.*TaintManagerEviction/,
    2: /^A server was lost .*games\/idle.*Unhealthy/,
  });
});

t.test('a server with a dev-address has no pod, and so needs no account', async (t) => {
  const annotations = { 'agones.dev/dev-address': '192.0.2.1' };
  const [dev] = server('dev', 'Ready', { annotations });
  const [own] = fleet('arena', 0, { v1: [] });
  own.spec.template.metadata = { annotations };
  const { ids, notes } = await examine([
    without(agones(), 'ServiceAccount/agones-sdk', 'PodDisruptionBudget'),
    dev,
    own,
  ]);
  t.same([ids, notes], [[], []]);
});

t.test('the account of any server is checked, however many come before it', async (t) => {
  const [lone, pod] = structuredClone(server('solo', 'Ready'));
  lone.spec.template.spec.serviceAccountName = 'own';
  const { findings } = await see([arena(Array(30).fill('Ready')), lone, pod]);
  t.match(findings, { length: 1, 0: { id: 'sdk-account-missing', object: 'ServiceAccount/games/own' } });
});

t.test("an account's name stays a name", async (t) => {
  for (const serviceAccountName of ['--kubeconfig=x', 'a/b', 'a b']) {
    const objects = arena(['Error']);
    for (const { spec } of objects.slice(0, 2))
      Object.assign(spec.template.spec.template.spec, { serviceAccountName });
    const { findings, skipped } = await see(objects);
    t.match(findings[0], {
      id: 'sdk-account-missing',
      cause: `no ServiceAccount can be called "${serviceAccountName}"`,
    });
    t.same([findings.map(commandsOf).join(''), skipped], ['', []]);
  }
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
    { commands: [/^kubectl patch gameservers arena-v1-0 --namespace games .*"test".*"Ready".*"Shutdown"/] },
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
  moved.push(make.serviceAccount('games', 'earlier'));
  t.same((await remade(60, moved, { failing: { pods: 403 } })).ids, [], 'their set names another account');
  t.match(await remade(4000, aged(5000)), {
    ids: { length: 0 },
    notes: [/should have renewed their tokens/],
  });
});
