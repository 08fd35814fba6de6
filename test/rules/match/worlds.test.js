// The three denials that keep a world's save to one game.
import t from 'tap';
import { commandsIn, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { releasing } from '../../support/offline/draining.js';
import {
  admit,
  controller,
  DELETING,
  fakeGuard,
  fleetWith,
  releasedBy,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { worldIn } from '../../support/offline/worlds.js';
import { creation, removal } from '../../support/reviews.js';

const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const ARGO = { userInfo: { username: 'system:serviceaccount:argocd:argocd-application-controller' } };
const DENIALS = ['hosts-world', 'holds-world', 'second-game'];
const PASSES = ['drains', 'no-match', 'no-world'];
const OVERRIDDEN = ['override', 'override', 'override'];

const clusterOf = ({ namespace, ...world }) => [
  namespace,
  ...controller('m'),
  ...releasing(),
  ...Object.values(world),
];
const requestsOf = ({ fleet, claim }, fields) => [
  removal(fleet, fields),
  removal(claim, fields),
  creation(withMetadata(fleet, { name: 'successor' }), fields),
];
const mark = ({ metadata }, changes) => Object.assign(metadata, changes);

// Each row: how the world differs, and the codes of deleting its Fleet, deleting its claim, and creating a successor.
const ROWS = [
  ['a world', {}, () => {}, DENIALS],
  [
    'on a ReadWriteOncePod claim',
    {},
    ({ claim }) => (claim.spec.accessModes = ['ReadWriteOncePod']),
    DENIALS,
  ],
  ['on a Reserved server', {}, ({ server }) => (server.status.state = 'Reserved'), DENIALS],
  ['scaled to 0 already', {}, ({ fleet, set }) => (fleet.spec.replicas = set.spec.replicas = 0), DENIALS],
  ['in a subPath', { subPath: 'eu' }, () => {}, DENIALS],
  [
    'in a folder named after its pod',
    { subPathExpr: '$(POD)' },
    () => {},
    ['hosts-world', 'holds-world', 'no-world'],
  ],
  ['on a shared claim', {}, ({ claim }) => claim.spec.accessModes.push('ReadWriteMany'), PASSES],
  ['that only reads its claim', { readOnly: true }, () => {}, PASSES],
  ['whose claim does not exist', {}, ({ claim }) => (claim.gone = true), PASSES],
  ['in a Fleet of many', {}, ({ fleet }) => (fleet.spec.replicas = 2), PASSES],
  ['beside a second server', {}, ({ fleet }) => (fleet.status.replicas = 2), PASSES],
  ['whose match has just ended', {}, ({ server }) => (server.status.state = 'Shutdown'), PASSES],
  ['whose server is being deleted', {}, ({ server }) => mark(server, DELETING), PASSES],
  ['with the override on its claim', {}, ({ claim }) => mark(claim, OVERRIDE), OVERRIDDEN],
  ['with the override on its namespace', {}, ({ namespace }) => mark(namespace, OVERRIDE), OVERRIDDEN],
  [
    'with the override in its template',
    {},
    ({ fleet, set, server }) => {
      fleet.spec.template.metadata = set.spec.template.metadata = OVERRIDE;
      mark(server, OVERRIDE);
    },
    OVERRIDDEN,
  ],
  [
    'with the override on its Fleet, where it has no effect',
    {},
    ({ fleet }) => mark(fleet, OVERRIDE),
    DENIALS,
  ],
];

for (const [name, mount, change, codes] of ROWS)
  t.test(name, async (t) => {
    const world = worldIn('n', mount);
    change(world);
    const objects = clusterOf(world);
    for (const options of [{}, { cached: objects }, { selectable: false }]) {
      const answers = await Promise.all(requestsOf(world).map((review) => admit(review, objects, options)));
      t.same(
        answers.map(({ code, status }) => [code, status?.code]),
        codes.map((code) => [code, DENIALS.includes(code) ? 403 : undefined]),
      );
    }
  });

t.test('a new game is denied only on the same folder of the same claim', async (t) => {
  const world = worldIn('n', { subPath: 'eu' });
  const codeOf = async (game, fields) => (await admit(creation(game, fields), clusterOf(world))).code;
  const successor = (mount, claim = 'save') => make.savingTo(make.fleet('n', 'next', 3), claim, mount);
  t.equal(await codeOf(successor({ subPath: './eu/' })), 'second-game');
  t.equal(await codeOf(successor({ subPath: 'us' })), 'no-world');
  t.equal(await codeOf(successor({ subPath: 'eu', readOnly: true })), 'no-world');
  t.equal(await codeOf(successor({ subPath: 'eu' }, 'other')), 'no-world');
  t.equal(await codeOf(world.fleet), 'no-world', 'its own name gets AlreadyExists');
  for (const [value, code] of [
    ['eu', 'second-game'],
    ['us', 'no-world'],
  ]) {
    const game = successor({ subPathExpr: '$(REGION)' });
    game.spec.template.spec.template.spec.containers[0].env = [{ name: 'REGION', value }];
    t.equal(await codeOf(game), code);
  }
  const server = { ...make.gameServer('n'), spec: successor({ subPath: 'eu' }).spec.template.spec };
  t.equal(await codeOf(withMetadata(server, { generateName: 'next-' })), 'second-game');
  t.equal(await codeOf({ ...successor({ subPath: 'eu' }), kind: 'GameServerSet' }), 'second-game');
});

t.test("the match's own template counts, although the Fleet's has changed since", async (t) => {
  const world = worldIn('n');
  world.fleet.spec = make.fleet('n', 'world', 1).spec;
  for (const cached of [undefined, clusterOf(world)])
    t.equal((await admit(removal(world.fleet), clusterOf(world), { cached })).code, 'hosts-world');
});

t.test(
  'a lone server, and a set with no Fleet, can be worlds. A released set is draining already',
  async (t) => {
    const judge = (change) => {
      const world = worldIn('n');
      world.fleet.gone = true;
      change(world);
      return admit(removal(world.claim), clusterOf(world));
    };
    const lone = await judge(({ server }) => mark(server, { ownerReferences: [] }));
    t.match(stepsIn(lone.message), {
      length: 2,
      0: 'wait gameservers world-1-0 ',
      1: 'delete persistentvolumeclaims save ',
    });
    const orphaned = await judge(({ set }) => mark(set, { ownerReferences: [] }));
    t.match(stepsIn(orphaned.message), {
      length: 3,
      0: 'scale gameserversets world-1 ',
      1: 'wait gameservers',
    });
    const labels = { 'agones-guard/draining': 'true' };
    t.has(await judge(({ set }) => mark(set, { ownerReferences: [], labels })), { code: 'no-match' });
    t.has(await judge(() => {}), { code: 'no-match' }, 'as is one whose Fleet has gone');
  },
);

t.test('each denial scales the Fleet to 0 and waits, and overrides on the claim', async (t) => {
  const world = worldIn('n');
  for (const review of requestsOf(world)) {
    const { message } = await admit(review, [...clusterOf(world), make.autoscaler('n', 'world')]);
    t.match(stepsIn(message), [
      'kubectl delete fleetautoscalers world-scaler --namespace n',
      'kubectl scale fleets world --namespace n --replicas=0',
      'kubectl wait fleets world --namespace n',
    ]);
    t.match(
      commandsIn(message).at(-1),
      'annotate persistentvolumeclaims save --namespace n agones-guard/allow-deletion=true',
    );
    t.match(message, 'two games on one save');
  }
});

t.test("the denials of a world's account, set and namespace never delete its Fleet first", async (t) => {
  const world = worldIn('n');
  for (const object of [make.sdkAccess('n')[0], world.set, world.namespace]) {
    const { status, message } = await admit(removal(object), clusterOf(world));
    t.equal(status.code, 403);
    t.notMatch(message, /kubectl delete fleets /);
    t.match(message, /[Ss]cale the Fleets? to 0/);
  }
});

t.test('under a deploy tool, the way back comes first', async (t) => {
  const world = worldIn('n');
  for (const review of requestsOf(world, ARGO)) {
    const { message, event } = await admit(review, clusterOf(world));
    for (const text of [message.split('\n')[1], event.advice])
      t.match(text, /To go back, revert the commit.*other renamed games may be offline/);
  }
  for (const object of [world.fleet, world.claim]) {
    const ofChart = withMetadata(object, { annotations: releasedBy('game', 'n') });
    t.match((await admit(removal(ofChart), clusterOf(world))).warnings, [/helm rollback/, /to go on/]);
  }
});

t.test("a Fleet's deletion is put off if its claim cannot be read, whatever the cause", async (t) => {
  const world = worldIn('n');
  for (const status of [403, 500]) {
    const failing = { persistentvolumeclaims: status };
    const answer = await admit(removal(world.fleet), clusterOf(world), { failing });
    t.equal(answer.status.code, 429);
    t.match(stepsIn(answer.message), ['kubectl scale fleets world', 'kubectl wait fleets world']);
    t.has(await admit(removal(world.fleet), clusterOf(world), { failing, mode: 'warn' }), { allowed: true });
    const overriding = { ...world, namespace: make.namespace('n', OVERRIDE) };
    t.has(await admit(removal(world.fleet), clusterOf(overriding), { failing }), { code: 'override' });
  }
});

t.test('a confirmed world is kept although its namespace cannot be read', async (t) => {
  const world = worldIn('n');
  for (const status of [403, 504])
    for (const review of requestsOf(world)) {
      const options = { failing: { namespaces: status } };
      t.has(await admit(review, clusterOf(world), options), { status: { code: 429 } });
      t.has(await admit(review, clusterOf(world), { ...options, mode: 'warn' }), { allowed: true });
    }
});

t.test('the deletion of a claim that a match saves to is put off if a later read fails', async (t) => {
  const world = worldIn('n');
  for (const plural of ['persistentvolumeclaims', 'gameserversets', 'fleets'])
    for (const status of [403, 504]) {
      const options = { failing: { [plural]: status } };
      const answer = await admit(removal(world.claim), clusterOf(world), options);
      t.has(answer, { status: { code: 429 } }, `${plural}: ${status}`);
      t.match(commandsIn(answer.message ?? ''), ['kubectl annotate persistentvolumeclaims save ']);
      const overriding = { ...world, namespace: make.namespace('n', OVERRIDE) };
      t.has(await admit(removal(world.claim), clusterOf(overriding), options), { code: 'override' });
    }
});

t.test("if a Fleet's sets cannot be read, nothing says that its matches will finish", async (t) => {
  const world = worldIn('n');
  world.fleet.spec = make.fleet('n', 'world', 1).spec;
  const options = { failing: { gameserversets: 403 } };
  t.has(await admit(removal(world.fleet), clusterOf(world), options), { decision: 'unchecked' });
  const locked = withMetadata(world.fleet, { annotations: { 'agones-guard/allow-deletion': 'false' } });
  t.match(await admit(removal(locked), clusterOf(world), options), { message: /may end its matches/ });
});

t.test("no step deletes a Fleet whose match's older template has a claim or the override", async (t) => {
  const plain = make.fleet('n', 'world', 1).spec;
  const overriding = { ...plain, template: { ...plain.template, metadata: OVERRIDE } };
  for (const oldSpec of [worldIn('n').set.spec, overriding]) {
    const world = worldIn('n');
    const newSet = { ...withMetadata(world.set, { name: 'world-2' }), spec: plain };
    [world.fleet.spec, world.set.spec] = [plain, oldSpec];
    const objects = [...clusterOf(world), newSet];
    for (const object of [make.sdkAccess('n')[0], newSet, world.namespace])
      for (const cached of [undefined, objects]) {
        const { status, message } = await admit(removal(object), objects, { cached });
        t.equal(status.code, 403);
        t.notMatch(message, /kubectl delete fleets /, object.kind);
      }
  }
});

t.test("the override of a world's set warns that its Fleet would start a second game", async (t) => {
  const world = worldIn('n');
  t.match(await admit(removal(world.set), clusterOf(world)), { message: /two games on one save/ });
});

t.test('unused claims that are deleted at once share one scan, and read no server by name', async (t) => {
  const objects = [make.namespace('n'), ...withPods(fleetWith('n', 'arena', Array(60).fill('Allocated')))];
  const send = await fakeGuard(objects, { cached: objects, timeMs: 60_000 });
  const answers = await Promise.all(
    Array.from({ length: 30 }, (_, index) => send(removal(make.claim('n', `c${index}`)))),
  );
  t.same([...new Set(answers.map(({ code }) => code))], ['no-match']);
  t.equal(answers[0].calls.length, 1);
});

t.test('a game that also mounts other claims or folders still shares the save', async (t) => {
  const alsoMounting = ({ template: { spec } }, claimName, subPath) => {
    const name = `${claimName}-${subPath}`;
    spec.volumes.push({ name, persistentVolumeClaim: { claimName } });
    spec.containers[0].volumeMounts.push({ name, mountPath: `/${name}`, subPath });
  };
  const world = worldIn('n', { subPath: 'eu' });
  alsoMounting(world.server.spec, 'save', 'backups');
  alsoMounting(world.server.spec, 'logs', 'us');
  const codeWith = async (subPath, ...other) => {
    const successor = make.savingTo(make.fleet('n', 'next', 1), 'save', { subPath });
    alsoMounting(successor.spec.template.spec, ...other);
    return (await admit(creation(successor), clusterOf(world))).code;
  };
  t.equal(await codeWith('eu', 'other', 'cache'), 'second-game');
  t.equal(await codeWith('asia', 'other', 'eu'), 'no-world', 'the same folder of another claim');
  t.equal(await codeWith('asia', 'logs', 'us'), 'no-world', 'a claim that holds no world');
});

t.test("a world does not keep another Fleet on its claim, or its game's other claim", async (t) => {
  const world = worldIn('n');
  const neighbour = withMetadata(world.fleet, { name: 'neighbour', uid: 'neighbour' });
  t.has(await admit(removal(neighbour), [...clusterOf(world), neighbour]), { allowed: true });

  const shared = make.claim('n', 'shared');
  shared.spec.accessModes = ['ReadWriteMany'];
  const { spec } = world.server.spec.template;
  spec.volumes.push({ name: 'shared', persistentVolumeClaim: { claimName: 'shared' } });
  spec.containers[0].volumeMounts.push({ name: 'shared', mountPath: '/shared' });
  t.has(await admit(removal(shared), [...clusterOf(world), shared]), { allowed: true });
});

t.test("a claim's deletion needs no later read if it or its match has the override", async (t) => {
  for (const [part, failing] of [
    ['claim', { gameservers: 504, namespaces: 504 }],
    ['claim', { persistentvolumeclaims: 504, namespaces: 504 }],
    ['server', { persistentvolumeclaims: 504, namespaces: 504 }],
  ]) {
    const world = worldIn('n');
    mark(world[part], OVERRIDE);
    t.has(await admit(removal(world.claim), clusterOf(world), { failing }), { code: 'override' }, part);
  }
});

t.test('a second game in a Helm chart is told of the rollback, and is warned of as a creation', async (t) => {
  const world = worldIn('n');
  const review = creation(withMetadata(world.fleet, { name: 'next', annotations: releasedBy('game', 'n') }));
  t.match(await admit(review, clusterOf(world)), {
    message: /Helm has deleted nothing.*prints the rollback/,
  });
  t.match(await admit(review, clusterOf(world), { mode: 'warn' }), {
    allowed: true,
    warnings: [/would deny this creation/],
  });
});
