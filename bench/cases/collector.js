// The whole cluster shares the garbage collector's queue, so a deleted Fleet's matches must not hold it up.
import { setTimeout as sleep } from 'node:timers/promises';
import { DRAINING } from '../../dist/names.js';
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { eventually } from '../../test/sandbox/processes.js';
import { addFleet, expectAnswer, inParallel, shutDown } from '../games.js';
import { scaled } from '../options.js';
import { timed, upTo } from '../statistics.js';

export const ENDING_MATCHES = scaled(2000, 10);
const DEPENDENTS = scaled(50, 3);
const ROUNDS = scaled(10, 2);
/** In this time, the collector's rate limit gives it back its whole burst. */
const REST_MS = 1000;

const configMap = (name, ownerReferences) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'default', labels: { bench: 'unrelated' }, ownerReferences },
});

/** Times the collector's work on an unrelated owner, while `meanwhile` runs. */
async function timeCollector(api, meanwhile) {
  const owner = await api.create(configMap('owner'));
  await inParallel(DEPENDENTS, (index) => api.create(configMap(`dependent-${index}`, make.ownedBy(owner))));
  await sleep(REST_MS);
  const isClear = async () =>
    (await api.list('/api/v1/namespaces/default/configmaps?labelSelector=bench&limit=1')).length === 0;
  const clear = async () => {
    await api.delete(pathOf(owner));
    await eventually('the dependents have gone', isClear, 60_000, 25);
  };
  const [ms] = await Promise.all([timed(clear), meanwhile?.()]);
  return ms;
}

/** Gives each round's milliseconds, before the Fleet's deletion and while its matches end. */
export async function measureCollector({ small: { api, controller } }) {
  const fleet = make.fleet('games', 'retired', ENDING_MATCHES);
  const { set, matches } = await addFleet(api, fleet, ENDING_MATCHES);
  const times = { usual: [], draining: [] };
  while (times.usual.length < ROUNDS) times.usual.push(await timeCollector(api));

  // In the foreground, the collector would go through every match that is left whenever one ends.
  const deletion = api.send('DELETE', pathOf(fleet), { propagationPolicy: 'Foreground' });
  await expectAnswer(deletion, 200, /will run to the end/);
  await eventually('the set is released', async () => (await api.get(pathOf(set))).metadata.labels[DRAINING]);
  const share = ENDING_MATCHES / ROUNDS;
  for (const round of upTo(ROUNDS)) {
    const endSome = async () => {
      for (const match of matches.slice(round * share, (round + 1) * share))
        await shutDown(controller, match);
    };
    times.draining.push(await timeCollector(api, endSome));
  }
  return times;
}
