// Times single requests through the API server. Every verdict is checked.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { eventually } from '../../test/sandbox/processes.js';
import { fleetPath } from '../../test/support/cluster.js';
import { CONTENDERS } from '../contenders.js';
import { evict } from '../games.js';
import { scaled } from '../options.js';
import { median, quantile, timed, upTo } from '../statistics.js';

const WARM_UP = [scaled(60, 1), 20_000];
const ROUNDS = [scaled(300, 5), 100_000];
/** The admission policy takes as long as all the others together, so it joins one round in five. */
const POLICY_EVERY = 5;
const ALL = Object.keys(CONTENDERS);
const DRY_RUN = { dryRun: ['All'] };

const scale = (client, name, replicas) =>
  client.send('PATCH', fleetPath('games', name), { spec: { replicas } });
/** A dry run, so that a guard which fails open cannot take the games from the cases that follow. */
const deleting = (title, path) => ({
  title,
  contenders: ['guard'],
  denied: true,
  bothSizes: true,
  send: ({ api }) => api.send('DELETE', path, DRY_RUN),
});
const passing = (title, send) => ({ title, contenders: ['none', 'guard'], send });
const podPath = (name) => `/api/v1/namespaces/games/pods/${name}`;

/** `send` gets a `turn` that counts this contender's requests in this case. */
export const CASES = {
  autoscaler: {
    title: "The autoscaler's write to a Fleet",
    contenders: ALL,
    send: ({ autoscale }, who, turn) => autoscale(`scaled-${who}`, 3 + (turn % 2)),
  },
  unchanged: {
    title: 'A Fleet write that leaves the count alone',
    contenders: ALL,
    send: ({ api }, who, turn) =>
      api.send('PATCH', fleetPath('games', `same-${who}`), {
        metadata: { annotations: { turn: String(turn) } },
      }),
  },
  free: {
    title: 'Scaling a Fleet that has no autoscaler',
    contenders: ALL,
    send: ({ api }, who, turn) => scale(api, `free-${who}`, 3 + (turn % 2)),
  },
  denied: {
    title: 'A denied Fleet write',
    contenders: ['policy', 'opa', 'guard'],
    denied: true,
    send: ({ api }, who) => scale(api, `denied-${who}`, 5),
  },
  kept: {
    title: 'A Fleet write whose count is kept',
    contenders: ['guard'],
    warns: true,
    send: ({ api }, _, turn) =>
      api.send('PATCH', fleetPath('games', 'kept'), {
        metadata: { annotations: { turn: String(turn) } },
        spec: { replicas: 5 },
      }),
  },
  read: {
    title: "One live read of an autoscaler, as the guard's account",
    contenders: ['guard'],
    send: ({ reader }) => reader.send('GET', pathOf(make.autoscaler('games', 'denied-guard'))),
  },
  release: passing("Agones's deletion of a GameServer", ({ controller }, who) =>
    controller.send('DELETE', pathOf(make.gameServer('games', `ended-${who}`)), DRY_RUN),
  ),
  gamePod: passing("Agones's deletion of a game pod", ({ controller }, who) =>
    controller.send('DELETE', podPath(`ended-${who}`), DRY_RUN),
  ),
  otherPod: passing("Deleting a pod that is no game's", ({ api }, who) =>
    api.send('DELETE', podPath(`other-${who}`), DRY_RUN),
  ),
  eviction: passing("Evicting a pod that is no game's", ({ api }, who) =>
    evict(api, `other-${who}`, { labels: { contender: who }, query: '?dryRun=All' }),
  ),
  account: passing('Creating a ServiceAccount', ({ api }, who, turn) =>
    api.send(
      'POST',
      '/api/v1/namespaces/games/serviceaccounts',
      make.serviceAccount('games', `${who}-${turn}`, { contender: who }),
    ),
  ),
  ten: deleting('A denied deletion of a Fleet of 10', fleetPath('games', 'ten')),
  busy: deleting('A denied deletion of the largest Fleet', fleetPath('games', 'busy')),
  agones: deleting("A denied deletion of Agones's namespace", '/api/v1/namespaces/agones-system'),
  games: deleting('A denied deletion of the namespace with the games', '/api/v1/namespaces/games'),
};

/** Like Agones's autoscaler, it puts the whole Fleet, from its own copy. */
function autoscalerOf(client) {
  const copies = new Map();
  return async (name, replicas) => {
    const path = fleetPath('games', name);
    const fleet = copies.get(name) ?? (await client.get(path));
    const response = await client.send('PUT', path, { ...fleet, spec: { ...fleet.spec, replicas } });
    copies.set(name, response.body);
    return response;
  };
}

/** One series for each case and contender. `once` sends its request, and throws on a wrong verdict. */
async function seriesIn(size, { plane, api }) {
  const controller = plane.client(await plane.tokenFor('agones-system', 'agones-controller'));
  const reader = plane.client(await plane.tokenFor('agones-guard', 'agones-guard'));
  const clients = { api, controller, reader, autoscale: autoscalerOf(controller) };
  const cases = Object.entries(CASES).filter(([, { bothSizes }]) => bothSizes || size === 'large');
  return cases.flatMap(([name, { contenders, send, denied, warns = false }]) =>
    contenders.map((who) => {
      let turn = 0;
      const once = async () => {
        const { status, text, headers } = await send(clients, who, turn++);
        const right = denied ? status === 403 : status < 300 && Boolean(headers.warning) === warns;
        if (!right) throw new Error(`wrong verdict: ${status} ${headers.warning ?? text.slice(0, 300)}`);
      };
      return { size, name, who, once, samples: [], sent: () => turn };
    }),
  );
}

/** Gives `result[size][case][contender] = { median, p99 }`, in milliseconds. A series that fails is left out. */
export async function measureLatency(clusters, fail) {
  const series = new Set();
  for (const [size, cluster] of Object.entries(clusters))
    for (const each of await seriesIn(size, cluster)) series.add(each);
  const drop = (each) => (error) => {
    series.delete(each);
    fail(`${CASES[each.name].title} (${CONTENDERS[each.who]}, ${each.size} cluster)`, error);
  };
  for (const each of [...series].filter(({ name }) => name === 'denied'))
    await eventually('it is in force', () => each.once().then(() => true), 10_000).catch(drop(each));

  const allowedWrites = () =>
    clusters.large.replica.metric('agones_guard_decisions_total{rule="fleet",decision="allow"}');
  const before = await allowedWrites();
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647);
  async function play(round) {
    // A new order in each round, so that no request always inherits the same one's aftermath.
    for (const each of series) each.place = random();
    for (const each of [...series].sort((a, b) => a.place - b.place)) {
      if (each.who !== 'policy' || round % POLICY_EVERY === 0)
        await timed(each.once).then((ms) => each.samples.push(ms), drop(each));
    }
  }
  for (const round of upTo(...WARM_UP)) await play(round);
  for (const each of series) each.samples = [];
  const result = { small: {}, large: {}, rounds: 0 };
  for (const round of upTo(...ROUNDS)) {
    await play(round);
    result.rounds++;
  }

  // A webhook that fails open would pass for one that allows, and one that is called for one that is skipped.
  const free = [...series].find(({ name, who }) => name === 'free' && who === 'guard');
  const allowed = (await allowedWrites()) - before;
  if (free && (allowed < free.sent() || allowed > 1.2 * free.sent()))
    drop(free)(new Error(`the guard allowed ${allowed} Fleet writes, where ${free.sent()} should reach it`));

  for (const { size, name, who, samples } of series)
    (result[size][name] ??= {})[who] = { median: median(samples), p99: quantile(samples, 0.99) };
  return result;
}
