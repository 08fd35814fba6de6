// The acceptance run drains a node and deletes a namespace, so it must not start in the wrong cluster.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { collectionOf, pathOf } from '../sandbox/http.js';
import * as make from '../sandbox/objects.js';
import { cleanEnv, ROOT, run, scratchFolder } from '../sandbox/processes.js';
import { NAMESPACE } from './games.js';
import { checkCluster, readArguments } from './refusals.js';

const folder = scratchFolder();
const kubeconfig = path.join(folder, 'config');
writeFileSync(kubeconfig, '');

t.test('it takes no default kubeconfig, and does not start kubectl without one', async (t) => {
  const env = { ...cleanEnv, KUBECONFIG: kubeconfig, HOME: folder, PATH: folder };
  t.match(
    await run(process.execPath, [path.join(ROOT, 'test/acceptance/run.js'), '--game-image=game'], { env }),
    {
      code: 2,
      stdout: /^$/,
      stderr: /^Name a scratch cluster with --kubeconfig[^]*Nothing was changed/,
    },
  );
});

t.test('its arguments', async (t) => {
  for (const [args, message] of [
    ['--kubeconfig= --game-image=game', /takes no default/],
    ['--kubeconfig=config', /--game-image/],
    ['--kubeconfig=absent --game-image=game', /no such file.*absent/],
    ['--kubeconfig=. --game-image=game', /is not a file/],
    ['--kubeconfig=config --game-image=game --context=other', /Unknown option '--context'/],
  ])
    t.throws(() => readArguments(args.split(' '), folder), { message }, args);
  t.same(readArguments(['--kubeconfig', 'config', '--game-image', 'game'], folder), {
    kubeconfig,
    image: 'game',
  });
});

const node = (name, spec = {}, status = {}) => ({
  ...make.node(name),
  spec,
  status: { ...make.node(name).status, ...status },
});
const controller = (availableReplicas) => ({
  ...make.deployment('agones', 'agones-controller'),
  status: { availableReplicas },
});
const SCRATCH = {
  controller: controller(1),
  guard: make.webhookConfiguration('Validating', 'agones-guard'),
  first: node('first'),
  second: node('second'),
};

/** It can only read. `served` stands in for the answer to a list of Agones's kinds. */
function apiOf(changes, served = (items) => ({ items })) {
  const objects = Object.values({ ...SCRATCH, ...changes }).filter(Boolean);
  const list = async (url) =>
    objects.filter((object) => collectionOf({ ...object, metadata: {} }) === url.split('?')[0]);
  return {
    list,
    get: async (url) =>
      url.includes('?') ? served(await list(url)) : objects.find((object) => pathOf(object) === url),
  };
}

t.test('the cluster', async (t) => {
  t.equal(await checkCluster(apiOf({})), 'agones');
  const unreadable = () => Promise.reject(new Error('fleets is forbidden'));
  for (const [what, api, message] of [
    [
      'a Fleet at 0',
      apiOf({ game: make.fleet('games', 'arena', 0) }),
      /already has games, such as Fleet games\/arena/,
    ],
    [
      'a lone set',
      apiOf({ game: { ...make.fleet('games', 'set', 0), kind: 'GameServerSet' } }),
      /GameServerSet games\/set/,
    ],
    ['a lone server', apiOf({ game: make.gameServer('games', 'lone') }), /GameServer games\/lone/],
    ['games that cannot be read', apiOf({}, unreadable), /forbidden/],
    ['no CRDs', apiOf({}, () => undefined), /Agones is not installed/],
    ['a stopped controller', apiOf({ controller: controller(0) }), /no available controller/],
    ['no guard', apiOf({ guard: undefined }), /agones-guard is not installed/],
    ["the run's namespace", apiOf({ namespace: make.namespace(NAMESPACE) }), /already exists/],
    ['one node', apiOf({ second: undefined }), /two nodes/],
    ['a cordoned node', apiOf({ second: node('second', { unschedulable: true }) }), /two nodes/],
    [
      'a tainted node',
      apiOf({ second: node('second', { taints: [{ effect: 'NoSchedule' }] }) }),
      /two nodes/,
    ],
    [
      'a dead node',
      apiOf({ second: node('second', {}, { conditions: [{ type: 'Ready', status: 'Unknown' }] }) }),
      /two nodes/,
    ],
  ])
    await t.rejects(checkCluster(api), { message }, what);
});
