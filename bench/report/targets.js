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

const ratio = (rounds, base) => byRound((a, b) => a / b, rounds, base);
const worse = (series) => series.toSorted((a, b) => median(b) - median(a))[0];
/** The floor is a bare webhook, plus the one live read that each of these verdicts needs. */
const againstFloor = ({ guard, bare }, read) =>
  byRound((total, hop, live) => total / (hop + live), guard, bare, read.guard);
const growth = (namespaces) =>
  worse(Object.values(namespaces).map(({ large, small }) => ratio(large, small)));
const both = `Fleet of 10 or ${whole(SIZES.large.servers)}`;

/** `rounds` takes the figures of the case `from`. */
const target = (from, title, limit, rounds = (figures) => figures) => ({ from, title, rounds, ...limit });

export const TARGETS = [
  target(
    'agones',
    "The API server's CPU time for one server's life, against no guard",
    atMost(1.03, times),
    ({ guard, none }) => ratio(guard, none),
  ),
  target('requests', "The autoscaler's write, against no guard", atMost(1.05, times), ({ autoscaler }) =>
    ratio(autoscaler.guard, autoscaler.none),
  ),
  target('requests', 'A denied Fleet write, against its floor', atMost(1.1, times), ({ denied, read }) =>
    againstFloor(denied, read),
  ),
  target('requests', 'A kept count, against its floor', atMost(1.1, times), ({ kept, read }) =>
    againstFloor(kept, read),
  ),
  target('requests', `Deleting an idle ${both}, against no guard`, atMost(1.3, times), ({ idleTen, idle }) =>
    worse([idleTen, idle].map(({ guard, none }) => ratio(guard, none))),
  ),
  target(
    'requests',
    'The same with matches, against its floor',
    atMost(1.1, times),
    ({ busyTen, busy, read }) => worse([busyTen, busy].map((request) => againstFloor(request, read))),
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
    ({ accounts }) => accounts,
  ),
  target('accounts', `The same with ${ACCOUNTS} unused claims`, atMost(1000, millis), ({ claims }) => claims),
  target('drain', `Answering a full node's ${PODS_ON_A_NODE} evictions`, atMost(2000, seconds)),
  target('memory', "The guard's peak memory", atMost(128, mebibytes)),
  target('doctor', "`doctor`'s time", atMost(10_000, seconds), ({ ms }) => ms),
  target('doctor', "`doctor`'s peak memory", atMost(200, mebibytes), ({ peak }) => peak),
  target('monitor', '`monitor` follows a change', atMost(25_000, seconds), ({ ms }) => ms),
  target('monitor', "`monitor`'s peak memory", atMost(128, mebibytes), ({ peak }) => peak),
  target('wait', '`wait` returns after the last server is Ready', atMost(2000, seconds)),
];
