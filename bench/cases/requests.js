// Single requests through the API server, under each contender in turn.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { fleetPath } from '../../test/support/cluster.js';
import { SIZES } from '../cluster.js';
import { CONTENDERS } from '../contenders.js';
import { expectAnswer, tryDeleting } from '../games.js';
import { scaled } from '../options.js';
import { whole } from '../report/units.js';
import { inTurn, median, timed, upTo } from '../statistics.js';

const ROUNDS = [scaled(24, 2), 190_000];
/** A new process runs slowly until V8 has compiled its hot paths. */
const WARM_UP = scaled(100, 1);
const REPEATS = scaled(30, 2);
/** The admission policy takes as long as all the others together. */
const POLICY_REPEATS = scaled(3, 1);
const ALL = Object.keys(CONTENDERS);

const patch = (api, name, replicas, metadata) =>
  api.send('PATCH', fleetPath('games', name), { metadata, spec: { replicas } });

const deletion = (name, title) => ({
  title,
  contenders: ['none', 'guard', 'bare'],
  send: ({ api }, _, who) =>
    expectAnswer(
      tryDeleting(api, make.fleet('games', name)),
      200,
      who !== 'none' && name.startsWith('busy') ? /will run to the end/ : undefined,
    ),
});

/** `turn` counts the requests of one kind, so that each write changes something. */
export const REQUESTS = {
  free: {
    title: 'Scaling a Fleet that has no autoscaler',
    contenders: ALL,
    send: ({ api }, turn) => expectAnswer(patch(api, 'free', 3 + (turn % 2)), 200),
  },
  autoscaler: {
    title: "The autoscaler's write to a Fleet",
    contenders: ALL,
    // Like Agones, it puts the whole Fleet, from its own copy.
    async send({ controller, copy }, turn) {
      copy.spec.replicas = 3 + (turn % 2);
      Object.assign(copy, (await expectAnswer(controller.send('PUT', pathOf(copy), copy), 200)).body);
    },
  },
  denied: {
    title: 'A denied Fleet write',
    contenders: ALL.filter((who) => who !== 'none'),
    send: ({ api }) => expectAnswer(patch(api, 'denied', 5), 403),
  },
  kept: {
    title: 'A Fleet write whose count is kept',
    contenders: ['guard', 'bare'],
    send: ({ api }, turn) =>
      expectAnswer(patch(api, 'kept', 5, { annotations: { turn: String(turn) } }), 200, /kept replicas/),
  },
  idleTen: deletion('idle-ten', 'Deleting an idle Fleet of 10'),
  idle: deletion('idle', `Deleting an idle Fleet of ${whole(SIZES.large.servers)}`),
  busyTen: deletion('busy-ten', 'Deleting a Fleet of 10 with matches'),
  busy: deletion('busy', `Deleting a Fleet of ${whole(SIZES.large.servers)} with matches`),
  read: {
    title: "One live read, as the guard's account",
    contenders: ['guard'],
    send: ({ asGuard }) => expectAnswer(asGuard.send('GET', pathOf(make.autoscaler('games', 'denied'))), 200),
  },
};

/** Gives `result[request][contender]`, which has each round's median in milliseconds. */
export async function measureRequests({ large }) {
  const clients = { ...large, copy: await large.api.get(fleetPath('games', 'scaled')) };
  const turns = Object.fromEntries(Object.keys(REQUESTS).map((name) => [name, 0]));
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647);
  const shuffled = (names) =>
    names
      .map((name) => ({ name, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ name }) => name);

  async function play(who, repeats) {
    await large.use(who);
    const names = Object.keys(REQUESTS).filter((name) => REQUESTS[name].contenders.includes(who));
    const samples = Object.fromEntries(names.map((name) => [name, []]));
    // In a new order each time, so that no request always inherits the same one's aftermath.
    for (let repeat = 0; repeat <= (who === 'policy' ? POLICY_REPEATS : repeats); repeat++)
      for (const name of shuffled(names))
        samples[name].push(await timed(() => REQUESTS[name].send(clients, turns[name]++, who)));
    // The first opens the API server's connection to the webhook.
    return names.map((name) => [name, median(samples[name].slice(1))]);
  }

  for (const who of ['guard', 'opa', 'bare']) await play(who, WARM_UP);
  const result = Object.fromEntries(Object.keys(REQUESTS).map((name) => [name, {}]));
  for (const round of upTo(...ROUNDS))
    for (const who of inTurn(ALL, round))
      for (const [name, ms] of await play(who, REPEATS)) (result[name][who] ??= []).push(ms);
  return result;
}
