// Each target, and how a run's figures give its value in every round.
import { ACCOUNTS, SERVERS_BESIDE } from '../cases/accounts.js';
import { ENDING_MATCHES } from '../cases/collector.js';
import { PODS_ON_A_NODE } from '../cases/drain.js';
import { SIZES } from '../cluster.js';
import { byRound, median } from '../statistics.js';
import { mebibytes, millis, seconds, times, whole } from './units.js';

const bound = (words, holds) => (limit, show) => ({
  target: `${words} ${show(limit).replace('.0 ', ' ')}`,
  holds: (value) => holds(value, limit),
  show,
});
const atMost = bound('at most', (value, limit) => value <= limit);
const atLeast = bound('at least', (value, limit) => value >= limit);

export const ratio = (rounds, base) => byRound((a, b) => a / b, rounds, base);
const worse = (series) => series.toSorted((a, b) => median(b) - median(a))[0];
const growth = (namespaces) =>
  worse(Object.values(namespaces).map(({ large, small }) => ratio(large, small)));
const both = `Fleet of 10 or ${whole(SIZES.large.servers)}`;

/** `rounds` takes the figures of the case `from`. */
const target = (from, title, limit, rounds = (figures) => figures) => ({ from, title, rounds, ...limit });

export const TARGETS = [
  target('agones', "Agones's servers a second, against no guard", atLeast(0.97, times), ({ guard, none }) =>
    ratio(guard, none),
  ),
  target('requests', 'A denied Fleet write, against OPA', atMost(1.3, times), ({ denied }) =>
    ratio(denied.guard, denied.opa),
  ),
  target('requests', 'A kept count, against a write with no guard', atMost(1.6, times), ({ kept, free }) =>
    ratio(kept.guard, free.none),
  ),
  target('requests', `Deleting an idle ${both}, against no guard`, atMost(1.3, times), ({ idleTen, idle }) =>
    worse([idleTen, idle].map(({ guard, none }) => ratio(guard, none))),
  ),
  target(
    'requests',
    'The same with matches, against no guard plus one live read',
    atMost(1, times),
    ({ busyTen, busy, read }) =>
      worse(
        [busyTen, busy].map(({ guard, none }) => byRound((a, b, c) => a / (b + c), guard, none, read.guard)),
      ),
  ),
  target(
    'collector',
    `The garbage collector's other work while a deleted Fleet's ${whole(ENDING_MATCHES)} matches end, against its usual time`,
    atMost(1.5, times),
    ({ draining, usual }) => ratio(draining, usual),
  ),
  target('namespaces', "A namespace's denial, large cluster against small", atMost(1.5, times), growth),
  target('namespacesNoSelectors', 'The same without field selectors', atMost(1.5, times), growth),
  target(
    'accounts',
    `Deleting ${ACCOUNTS} unused ServiceAccounts and an empty Node at once, beside ${whole(SERVERS_BESIDE)} servers`,
    atMost(1000, millis),
  ),
  target('drain', `Answering a full node's ${PODS_ON_A_NODE} evictions`, atMost(2000, seconds)),
  target('memory', "The guard's peak memory", atMost(128, mebibytes)),
  target('doctor', "`doctor`'s time", atMost(10_000, seconds), ({ ms }) => ms),
  target('doctor', "`doctor`'s peak memory", atMost(200, mebibytes), ({ peak }) => peak),
  target('monitor', '`monitor` follows a change', atMost(25_000, seconds), ({ ms }) => ms),
  target('monitor', "`monitor`'s peak memory", atMost(128, mebibytes), ({ peak }) => peak),
  target('wait', '`wait` returns after the last server is Ready', atMost(2000, seconds)),
];
