// Each target, beside what a run measured for it.
import { MAX_CONNECTIONS } from '../../dist/kubernetes/kubeconfig/credentials.js';
import { PODS_ON_A_NODE } from '../cases/drain.js';
import { OTHER_MATCHES } from '../idle-fleet.js';
import { CASES } from '../cases/requests.js';
import { STARVED_NAMESPACES } from '../starved.js';
import { mebibytes, millis, percent, seconds, times, whole } from './units.js';

const target = (words, holds) => (title, value, limit, show) => ({
  title,
  target: limit === 0 ? 'none' : `${words} ${show(limit).replace('.0 ', ' ')}`,
  measured: show(value),
  met: holds(value, limit),
});
const atMost = target('at most', (value, limit) => value <= limit);
const atLeast = target('at least', (value, limit) => value >= limit);

const passedIn = (outcomes) => outcomes && outcomes.slipped + outcomes.unansweredPassed;

/** Gives `{ heading: rows }`. */
export function targetsFor(figures, size) {
  const { requests, lifecycle, drain, drainNoSelectors, reads, doctor, throughput, storm, burst, report } =
    figures;
  const ms = (name, who = 'guard', cluster = 'large') => requests?.[cluster][name]?.[who]?.median;
  const against = (name, who) => ms(name) / ms(name, who);
  const toWrite = (name) => ms(name) / ms('free', 'none');
  const unguarded = (name) =>
    atMost(`${CASES[name].title}, against no guard`, against(name, 'none'), 1.05, times);
  const growth = ['ten', 'busy', 'agones', 'games'].map((name) => ms(name) / ms(name, 'guard', 'small'));
  const idle = `Proving a Fleet of ${whole(size.idle)} idle`;
  const beside = `The same, beside ${whole(OTHER_MATCHES)} matches of other Fleets`;
  const starved = `${STARVED_NAMESPACES} namespace deletions on a tenth of a core`;

  return {
    'Everyday work': [
      atLeast("Agones's servers a second, against no guard", lifecycle?.ratio, 0.97, times),
      ...['autoscaler', 'unchanged', 'release', 'gamePod', 'otherPod', 'account'].map(unguarded),
      atMost(`${CASES.free.title}, against the do-nothing webhook`, against('free', 'floor'), 1.03, times),
      atMost("Live reads to evict a pod that is no game's", reads?.reads, 1, whole),
    ],
    'Requests that it judges': [
      atMost('A denied Fleet write, against OPA', against('denied', 'opa'), 1.3, times),
      atMost(`${CASES.kept.title}, against an unguarded write`, toWrite('kept'), 1.6, times),
      atMost(
        'A denied Fleet deletion, against an unguarded write',
        Math.max(toWrite('ten'), toWrite('busy')),
        4,
        times,
      ),
      atMost(
        'A denied namespace deletion, against an unguarded write',
        Math.max(toWrite('agones'), toWrite('games')),
        8,
        times,
      ),
      atMost('A denied deletion, in the large cluster against the small', Math.max(...growth), 1.5, times),
      atMost(idle, figures.idle, 50, millis),
      atMost(beside, figures.idleBesideMatches, 50, millis),
      atMost(`${idle}, without selectors`, figures.idleNoSelectors, 250, millis),
      atMost(`${beside}, without selectors`, figures.idleBesideMatchesNoSelectors, 250, millis),
      atMost(`Answering the ${PODS_ON_A_NODE} evictions of a full node`, drain?.ms, 2000, seconds),
      atMost('The same, without selectors', drainNoSelectors?.ms, 2000, seconds),
    ],
    Overload: [
      atMost(`${starved}: passed although the guard answered`, figures.starved?.slipped, 0, whole),
      atMost('The same with `strict`: passed at all', passedIn(figures.starvedStrict), 0, whole),
      atMost(
        'A burst of namespace deletions with no CPU limit: passed with a match',
        burst?.passed,
        0,
        whole,
      ),
      atMost('Clients that keep retrying a denied write: writes that passed', storm?.passed, 0, whole),
      atMost('The same: reads in flight', storm?.mostReads, MAX_CONNECTIONS, whole),
      atLeast(
        'Reviews a second, against the do-nothing webhook',
        throughput?.guard / throughput?.floor,
        0.7,
        percent,
      ),
    ],
    'Memory and starting': [
      atMost('Resident memory', requests?.resident.large, 128, mebibytes),
      atMost(
        'The same, in the large cluster against the small',
        requests?.resident.large / requests?.resident.small,
        1.15,
        times,
      ),
      atMost(
        'Resident memory after a drain',
        Math.max(drain?.resident, drainNoSelectors?.resident),
        160,
        mebibytes,
      ),
      atMost('Resident memory after a flood of reviews', throughput?.resident, 160, mebibytes),
      atMost('Watches on pods or GameServers', reads?.watches, 0, whole),
      atMost('From start to ready', figures.start, 2000, seconds),
      atMost('Repairing a deleted Secret or a wiped caBundle', figures.healing, 10_000, seconds),
    ],
    Commands: [
      atMost('`doctor`', doctor?.ms, 10_000, seconds),
      atMost("`doctor`'s peak memory", doctor?.peak, 200, mebibytes),
      atMost('`doctor` while a webhook hangs', figures.doctorHanging, 15_000, seconds),
      atMost("`teardown`'s peak memory", figures.teardown, 200, mebibytes),
      atMost('`report` on a million lines', report?.ms, 15_000, seconds),
      atMost("`report`'s peak memory", report?.peak, 150, mebibytes),
    ],
  };
}
