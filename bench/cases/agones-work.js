// Agones's own work: the writes with which it starts a server, allocates it and shuts it down.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { inParallel } from '../cluster.js';
import { podOf } from '../games.js';
import { scaled } from '../options.js';
import { median, timed, upTo } from '../statistics.js';

const BATCH = scaled(16, 4);
const WARM_UP = scaled(3, 1);
const PAIRS = [scaled(100, 3), 35_000];

async function live(controller, name, contender) {
  const labels = { contender };
  let server = await controller.create(make.gameServer('games', name, 'Starting', { labels }));
  const path = pathOf(server);
  // With no node it needs no kubelet to finish its deletion.
  const pod = await controller.create(podOf({ ...server, status: { nodeName: '' } }, labels));
  for (const state of ['Ready', 'Allocated', 'Shutdown'])
    server = await controller.put(path, { ...server, status: { ...server.status, state } });
  server = await controller.delete(path);
  await controller.delete(pathOf(pod));
  await controller.put(path, { ...server, metadata: { ...server.metadata, finalizers: [] } });
}

/** Gives servers a second, and the median over pairs of batches of the guard's rate to the unguarded one. */
export async function measureLifecycle({ plane }) {
  const controller = plane.client(await plane.tokenFor('agones-system', 'agones-controller'));
  const rates = { none: [], guard: [] };
  for (const pair of upTo(...PAIRS)) {
    for (const who of pair % 2 ? ['none', 'guard'] : ['guard', 'none']) {
      const ms = await timed(() =>
        inParallel(BATCH, (index) => live(controller, `${who}-${pair}-${index}`, who)),
      );
      if (pair >= WARM_UP) rates[who].push((BATCH * 1000) / ms);
    }
  }
  return {
    none: median(rates.none),
    guard: median(rates.guard),
    ratio: median(rates.guard.map((rate, pair) => rate / rates.none[pair])),
    pairs: rates.guard.length,
  };
}
