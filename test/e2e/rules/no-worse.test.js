// Routine operations during play, in a guarded namespace beside one that the guard leaves out. The guard's side is
// never worse, except in a row that names the trade. Such a row then takes the way back that the guard printed.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { asList } from '../../sandbox/control-plane.js';
import { startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose } from '../../support/cluster.js';
import { FIRST, Game } from '../../support/studio.js';

const sandbox = await startSandbox(t);
const { plane, api, agones, guard } = sandbox;
await agones.install();
plane.controllers.add('pvc-protection');
const nodes = await agones.addNodes(1);
nodes.startMs = 0;
const namespaceSelector = { matchExpressions: [{ key: 'unguarded', operator: 'DoesNotExist' }] };
await guard.install({ helm: 'helm', values: { namespaceSelector } });

const GAMES = {
  plain: {},
  account: { hasAccount: true },
  world: { hasAccount: true, saves: true },
  proxy: { isProxy: true },
};
const [NEW_IMAGE, NEW_FLEET, NEW_ACCOUNT] = [{ image: 'game:2' }, { fleet: 'b' }, { account: 'b' }].map(
  (change) => ({ ...FIRST, ...change }),
);
const RENAMED = { ...FIRST, fleet: 'b', account: 'b' };

const INSTALL = {
  helm: (game) => game.upgrade(FIRST),
  helm3: (game) => game.upgrade(FIRST, 'helm3'),
  argo: (game) => game.sync(game.objects(FIRST)),
  kubectl: async (game) => {
    for (const object of game.objects(FIRST)) await api.create(object);
  },
};
const uninstall = (game) => game.helm('helm', `uninstall ${game.name}`);
const syncTo = (version) => (game) => game.sync(game.objects(version));

/** Runs the rollback that leads doctor's repair. */
async function rollBack(game) {
  const { findings } = await diagnose(plane, `--namespace ${game.namespace}`);
  const { steps } = findings.find(({ object }) => object === `HelmRelease/${game.namespace}/${game.name}`);
  const [command] = steps[0].commands;
  if (!command?.startsWith('helm rollback'))
    throw new Error(`the repair does not lead with the rollback: ${command}`);
  await plane.must(command);
}

async function applyAgain(game) {
  if (!game.answer.stderr.includes('apply your manifests again'))
    throw new Error(`no way back: ${game.answer.stderr}`);
  await plane.apply(game.objects(FIRST));
}

// Each row installs the games, starts play, and then runs its operations in turn. `only` names the games that it
// applies to. `trades` gives, for a game that the guard's side is worse for, what is worse and the way back.
const ROWS = [
  { tool: 'helm', operations: { 'rename the Fleet': (game) => game.upgrade(NEW_FLEET) } },
  {
    tool: 'helm',
    only: ['account', 'world'],
    operations: { 'rename the account': (game) => game.upgrade(NEW_ACCOUNT) },
  },
  {
    tool: 'helm3',
    only: ['account', 'world'],
    operations: { 'rename both': (game) => game.upgrade(RENAMED, 'helm3') },
  },
  {
    tool: 'helm',
    operations: {
      deploy: (game) => game.upgrade(NEW_IMAGE),
      'roll back': (game) => game.helm('helm', `rollback ${game.name} 1`),
      uninstall,
      reinstall: (game) => game.upgrade(FIRST),
    },
    // The match keeps its link to Agones, and the release cannot be installed again until it is rolled back.
    trades: { 'reinstall account': { worse: ['serves'], wayBack: rollBack } },
  },
  {
    tool: 'kubectl',
    operations: {
      replace: (game) =>
        plane.sh('kubectl replace --force -f -', { input: asList(game.objects(FIRST).at(-1)) }),
    },
  },
  {
    tool: 'kubectl',
    only: ['account', 'world'],
    operations: {
      'replace all': async (game) =>
        (game.answer = await plane.sh('kubectl replace --force -f -', {
          input: asList(game.objects(FIRST)),
        })),
    },
    // The match keeps its link to Agones, and kubectl creates nothing once a deletion is refused.
    trades: { 'replace all account': { worse: ['serves'], wayBack: applyAgain } },
  },
  { tool: 'argo', operations: { deploy: syncTo(NEW_IMAGE), 'rename the account': syncTo(NEW_ACCOUNT) } },
  {
    tool: 'argo',
    operations: {
      'rename both': syncTo(RENAMED),
      'roll back': syncTo(FIRST),
      'take it out of Git': (game) => game.sync([]),
    },
  },
];

function worseIn(guarded, unguarded) {
  const lost = ['playersStay', 'serves', 'saveStays'].filter((key) => unguarded[key] && !guarded[key]);
  return guarded.writers > Math.max(1, unguarded.writers) ? [...lost, 'writers'] : lost;
}

let pairs = 0;
/** The same games on both sides, each being played. */
async function playing(tool, names = Object.keys(GAMES)) {
  const [guarded, unguarded] = [`guarded-${++pairs}`, `unguarded-${pairs}`];
  await api.create(make.namespace(unguarded, { labels: { unguarded: 'true' } }));
  for (const namespace of [guarded, unguarded]) await agones.addNamespace(namespace);
  const games = names.map((name) =>
    [guarded, unguarded].map((namespace) => new Game(sandbox, namespace, name, GAMES[name])),
  );
  await Promise.all(games.flat().map((game) => INSTALL[tool](game).then(() => game.play())));
  return games;
}

async function compare(t, title, sides, trade) {
  const [guarded, unguarded] = await Promise.all(sides.map((game) => game.measure()));
  t.same(worseIn(guarded, unguarded), trade?.worse ?? [], title, { guarded, unguarded });
  if (!sides[0].traits.isProxy)
    t.has(guarded, { playersStay: true, saveStays: true }, `${title}: the match and its save stay`);
  if (!trade) return;
  await trade.wayBack(sides[0]);
  t.same(worseIn(await sides[0].measure(), unguarded), [], `${title}: after the way back`);
}

/** The stand-in reads every game in each pass, so those that are done with go. */
const clear = (games) =>
  Promise.all(
    games[0].map(async ({ namespace }) => {
      const path = `/api/v1/namespaces/${namespace}`;
      await api.patch(path, { metadata: { annotations: { 'agones-guard/allow-deletion': 'true' } } });
      await api.delete(path);
    }),
  );

t.test('deploys', async (t) => {
  t.jobs = 2;
  for (const { tool, only, operations, trades = {} } of ROWS)
    t.test(`${tool}: ${Object.keys(operations).join(', ')}`, async (t) => {
      const games = await playing(tool, only);
      for (const [operation, run] of Object.entries(operations))
        await Promise.all(
          games.map(async (sides) => {
            const title = `${operation} ${sides[0].name}`;
            await Promise.all(sides.map(run));
            await compare(t, title, sides, trades[title]);
          }),
        );
      await clear(games);
    });

  t.test(
    'argo: a Fleet is renamed in the same commit as a world, and is offline until that is reverted',
    async (t) => {
      const games = await playing('argo', ['plain', 'world']);
      const [plain, world] = games;
      const syncBoth = async (side, version) => {
        world[side].synced = [world[side], plain[side]].flatMap((game) => game.objects(FIRST)).map(pathOf);
        await world[side].sync([world[side], plain[side]].flatMap((game) => game.objects(version)));
      };
      await Promise.all([syncBoth(0, NEW_FLEET), syncBoth(1, NEW_FLEET)]);
      t.match(
        (await guard.logged({ object: `Fleet/${world[0].namespace}/world-a` })).denial,
        'To go back, revert the commit',
      );
      await compare(t, 'the world', world);
      await compare(t, 'the other Fleet', plain, { worse: ['serves'], wayBack: () => syncBoth(0, FIRST) });
      await clear(games);
    },
  );
});

t.test(
  "the steps of a world's three denials wait for its match, and leave alone what they do not name",
  async (t) => {
    await agones.addNamespace('steps');
    const mistakes = {
      fleet: () => 'kubectl delete fleet fleet-a --namespace steps',
      claim: () => 'kubectl delete persistentvolumeclaim claim --namespace steps',
      second: (game) => `kubectl create -f ${plane.write('second.json', game.objects(NEW_FLEET).at(-1))}`,
    };
    await Promise.all(
      Object.entries(mistakes).map(async ([name, mistake]) => {
        const game = new Game(sandbox, 'steps', name, { saves: true });
        await INSTALL.kubectl(game);
        await game.play();
        for (const command of stepsIn(await denied(plane, mistake(game)))) {
          if (command.startsWith('kubectl wait')) {
            t.match(await plane.sh(command.replace('=30m', '=1s')), { code: 1 }, `${name}: the wait holds`);
            t.has(await game.measure(), { playersStay: true, saveStays: true });
            await agones.endMatch(game.played);
          }
          await plane.must(command);
        }
        if (name === 'second') await plane.must(mistake(game));
        t.has(
          await game.measure(),
          { saveStays: name !== 'claim', writers: Number(name === 'second') },
          name,
        );
      }),
    );
  },
);

t.test('a drain', async (t) => {
  const games = await playing('kubectl');
  await nodes.add(2);
  const drain =
    'kubectl drain node-1 --force --delete-emptydir-data --pod-selector=agones.dev/role=gameserver';
  t.match(await plane.sh(`${drain} --timeout=2s`), {
    code: 1,
    stderr: /proxy-a\S+ is Ready, but reports players/,
  });
  await Promise.all(games.map((sides) => compare(t, `drain ${sides[0].name}`, sides)));

  const [proxy] = games.at(-1);
  const nodesOfProxies = async () =>
    (await api.list(`/apis/agones.dev/v1/namespaces/${proxy.namespace}/gameservers?labelSelector=game=proxy`))
      .map(({ status }) => status.nodeName)
      .sort();
  t.same(await nodesOfProxies(), ['node-1', 'node-2'], 'the empty proxy was moved, and the busy one was not');
  const finding = (await diagnose(plane, `--namespace ${proxy.namespace}`)).of('drain-blocked');
  t.match(finding.cause, `1 Ready server with players (${proxy.played.split('/').at(-1)})`);
  await plane.must(finding.steps[0].commands[0]);
  await eventually(
    'the busy proxy has been replaced',
    async () => (await nodesOfProxies()).join() === 'node-2,node-2',
  );
  t.notOk((await diagnose(plane, `--namespace ${proxy.namespace}`)).of('drain-blocked'));
  for (const [game] of games.slice(0, -1)) t.has(await game.measure(), { playersStay: true });
});
