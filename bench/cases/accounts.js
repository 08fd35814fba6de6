// A chart's unused ServiceAccounts are deleted at once, and an empty Node meanwhile. Each needs a look at the matches.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { serversIn, SIZES } from '../cluster.js';
import { addFleet, connect, expectAnswer } from '../games.js';
import { scaled } from '../options.js';
import { timed, upTo } from '../statistics.js';

export const ACCOUNTS = scaled(30, 3);
export const SERVERS_BESIDE = scaled(3000, 25);
const ROUNDS = scaled(10, 2);

/** Gives each round's milliseconds until the last answer. */
export async function measureAccounts({ small: { api, replica } }) {
  await addFleet(api, make.fleet('games', 'more', SERVERS_BESIDE - serversIn(SIZES.small)));
  const allowed = async () =>
    (await replica.metric('agones_guard_decisions_total{rule="pod",decision="allow"}')) +
    (await replica.metric('agones_guard_decisions_total{rule="drain",decision="allow"}'));
  const before = await allowed();
  const times = [];
  for (const round of upTo(ROUNDS)) {
    const accounts = [...upTo(ACCOUNTS)].map((index) =>
      make.serviceAccount('games', `unused-${round}-${index}`),
    );
    const objects = await Promise.all([...accounts, make.node(`empty-${round}`)].map(api.create));
    await connect(api, objects.length);
    times.push(
      await timed(() =>
        Promise.all(objects.map((each) => expectAnswer(api.send('DELETE', pathOf(each)), 200))),
      ),
    );
  }
  const judged = (await allowed()) - before;
  if (judged < ROUNDS * (ACCOUNTS + 1)) throw new Error(`the guard judged only ${judged} of the deletions`);
  return times;
}
