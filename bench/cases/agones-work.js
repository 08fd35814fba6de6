// Agones's own work: the writes with which it starts a server, allocates it and shuts it down.
import { addServer, inParallel, moveTo, shutDown } from '../games.js';
import { scaled } from '../options.js';
import { inTurn, upTo } from '../statistics.js';
import { cpuMs } from '../usage.js';

/** The API server collects its own garbage every few seconds, which takes much of its time. A turn must span that. */
const SERVERS = scaled(336, 4);
const ROUNDS = [scaled(16, 2), 170_000];

/** Gives each round's CPU time of the API server for one server's life, in milliseconds, with the guard and with none. */
export async function measureAgonesWork({ large: { plane, controller, idle, use } }) {
  let made = 0;
  async function live() {
    let server = await addServer(controller, idle.set, `brief-${made++}`, 'Starting');
    for (const state of ['Ready', 'Allocated']) server = await moveTo(controller, server, state);
    await shutDown(controller, server);
  }
  const times = { none: [], guard: [] };
  for (const round of upTo(...ROUNDS)) {
    for (const who of inTurn(Object.keys(times), round)) {
      await use(who);
      // The API server compiles the conditions on their first use.
      await live();
      const before = cpuMs(plane.apiServer.pid);
      await inParallel(SERVERS, live);
      times[who].push((cpuMs(plane.apiServer.pid) - before) / SERVERS);
    }
  }
  return times;
}
