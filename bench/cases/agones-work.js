// Agones's own work: the writes with which it starts a server, allocates it and shuts it down.
import { addServer, inParallel, moveTo, shutDown } from '../games.js';
import { scaled } from '../options.js';
import { inTurn, medianTime, upTo } from '../statistics.js';

const AT_ONCE = scaled(16, 2);
/** The API server collects its own garbage every few seconds, which halves the rate. A turn must outlast that. */
const BATCHES = scaled(21, 1);
const ROUNDS = [scaled(16, 2), 170_000];

/** Gives each round's servers a second, with the guard and with none. */
export async function measureAgonesWork({ large: { controller, idle, use } }) {
  let made = 0;
  async function live() {
    let server = await addServer(controller, idle.set, `brief-${made++}`, 'Starting');
    for (const state of ['Ready', 'Allocated']) server = await moveTo(controller, server, state);
    await shutDown(controller, server);
  }
  const rates = { none: [], guard: [] };
  for (const round of upTo(...ROUNDS)) {
    for (const who of inTurn(Object.keys(rates), round)) {
      await use(who);
      rates[who].push((AT_ONCE * 1000) / (await medianTime(BATCHES, () => inParallel(AT_ONCE, live))));
    }
  }
  return rates;
}
