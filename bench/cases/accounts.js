// A chart's unused ServiceAccounts, or its claims, are deleted at once. Each needs a look at the matches.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { serversIn, SIZES } from '../cluster.js';
import { addFleet, connect, expectAnswer } from '../games.js';
import { scaled } from '../options.js';
import { timed, upTo } from '../statistics.js';

export const ACCOUNTS = scaled(30, 3);
export const SERVERS_BESIDE = scaled(3000, 25);
const ROUNDS = scaled(10, 2);

/** Gives each round's milliseconds until the last answer. An empty Node goes with the accounts. */
export async function measureAccounts({ small }) {
  await addFleet(small.api, make.fleet('games', 'more', SERVERS_BESIDE - serversIn(SIZES.small)));
  const unused = (makeOne, round) =>
    [...upTo(ACCOUNTS)].map((index) => makeOne('games', `unused-${round}-${index}`));
  return {
    accounts: await timeDeletions(small, (round) => [
      ...unused(make.serviceAccount, round),
      make.node(`empty-${round}`),
    ]),
    claims: await timeDeletions(small, (round) => unused(make.claim, round)),
  };
}

async function timeDeletions({ api, replica }, definitionsFor) {
  const allowed = async () =>
    (await replica.metric('agones_guard_decisions_total{rule="pod",decision="allow"}')) +
    (await replica.metric('agones_guard_decisions_total{rule="drain",decision="allow"}'));
  const before = await allowed();
  const times = [];
  for (const round of upTo(ROUNDS)) {
    const objects = await Promise.all(definitionsFor(round).map(api.create));
    await connect(api, objects.length);
    times.push(
      await timed(() =>
        Promise.all(objects.map((each) => expectAnswer(api.send('DELETE', pathOf(each)), 200))),
      ),
    );
  }
  const judged = (await allowed()) - before;
  if (judged < ROUNDS * definitionsFor(0).length)
    throw new Error(`the guard judged only ${judged} of the deletions`);
  return times;
}
