// Turns one run's figures into the tables of docs/performance.md.
import { MAX_CONNECTIONS } from '../dist/connect/credentials.js';
import { CONTENDERS } from './contenders.js';
import { seconds, table, whole } from './docs.js';
import { CASES } from './latency.js';

const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 1)}x`;

/** Medians to the unguarded write's median, and p99s to its p99. */
export const ratioIn =
  (cases) =>
  (name, who, figure = 'median') =>
    cases[name][who][figure] / cases.free.none[figure];

function latencyTable(cases) {
  const ratio = ratioIn(cases);
  const cell = (name, who) =>
    cases[name][who] ? `${times(ratio(name, who))} / ${times(ratio(name, who, 'p99'))}` : '';
  const rows = Object.entries(CASES).map(([name, { title }]) => [
    title,
    ...Object.keys(CONTENDERS).map((who) => cell(name, who)),
  ]);
  const { median, p99 } = cases.free.none;
  return `Median / p99. The unguarded write took ${median.toFixed(1)} ms / ${p99.toFixed(1)} ms.\n\n${table(['Case', ...Object.values(CONTENDERS)], rows)}`;
}

function targets({ latency: { small, large }, memory, throughput, storm, bursts, operations }) {
  const ratio = ratioIn(large);
  const atMost = (title, value, limit, show = times) => [
    title,
    `at most ${show(limit)}`,
    show(value),
    value <= limit,
  ];
  const atLeast = (title, value, limit, show = times) => [
    title,
    `at least ${show(limit)}`,
    show(value),
    value >= limit,
  ];
  const against = (name, who) => large[name].guard.median / large[name][who].median;
  const mebibytes = (bytes) => `${whole(bytes / 2 ** 20)} MiB`;
  const growth = Object.keys(CASES).map((name) => large[name].guard.median / small[name].guard.median);
  return [
    atMost(CASES.autoscaler.title, ratio('autoscaler', 'guard'), 1.05),
    atMost(CASES.unchanged.title, ratio('unchanged', 'guard'), 1.05),
    atMost('No autoscaler, against the do-nothing webhook', against('free', 'floor'), 1.03),
    atMost(
      'The same, against a guard with no mutating webhook',
      large.free.guard.median / large.unmutated.guard.median,
      1.03,
    ),
    atMost(CASES.kept.title, ratio('kept', 'guard'), 1.6),
    atMost(`${CASES.release.title}, against the same with no guard`, against('release', 'none'), 1.05),
    atMost(`${CASES.account.title}, likewise`, against('account', 'none'), 1.05),
    atMost(
      'A denied Fleet deletion, the slower case',
      Math.max(ratio('ten', 'guard'), ratio('huge', 'guard')),
      4,
    ),
    atMost(
      `Deleting an idle Fleet of 5,000 (${operations.idle.decision})`,
      operations.idle.ms,
      5000,
      seconds,
    ),
    atMost(CASES.denied.title, ratio('denied', 'guard'), 2),
    atMost('The same, against OPA', against('denied', 'opa'), 1.15),
    atLeast('The same, times faster than the policy', 1 / against('denied', 'policy'), 5),
    atMost(
      'A denied Namespace deletion, the slower case',
      Math.max(ratio('agones', 'guard'), ratio('games', 'guard')),
      8,
    ),
    atMost(
      'The same, p99',
      Math.max(large.agones.guard.p99, large.games.guard.p99),
      250,
      (ms) => `${whole(ms)} ms`,
    ),
    atMost('Large against small, the worst case', Math.max(...growth), 1.3),
    atMost('Resident memory', memory.large, 160 * 2 ** 20, mebibytes),
    atMost('The same, against the small size', memory.large / memory.small, 1.15),
    atMost('The same, after the flood of reviews', memory.flooded, 160 * 2 ** 20, mebibytes),
    atMost('Start to ready', operations.start, 2000, seconds),
    atLeast(
      `Reviews a second (${whole(throughput.guard)}), against the do-nothing webhook`,
      throughput.guard / throughput.floor,
      0.7,
      (share) => `${whole(share * 100)}%`,
    ),
    atMost(
      `200 clients, ${whole(storm.denied)} denials: reads in flight`,
      storm.mostReads,
      MAX_CONNECTIONS,
      whole,
    ),
    atMost(`The same: late answers (the slowest took ${whole(storm.slowest)} ms)`, storm.late, 0, whole),
    atMost('The same: writes that passed', storm.passed, 0, whole),
    ...bursts.map(({ sent, by, withGames, passed }) =>
      atMost(
        `${whole(sent)} namespace deletions at once, by ${by}: passed, of ${whole(withGames)} with games`,
        passed,
        0,
        whole,
      ),
    ),
    atMost(
      '`teardown` with 20,000 GameServers: peak memory',
      operations.teardownPeak * 2 ** 20,
      200 * 2 ** 20,
      mebibytes,
    ),
    atMost('`report` on a million lines', operations.report.ms, 15_000, seconds),
    atMost('The same: peak memory', operations.report.peak * 2 ** 20, 150 * 2 ** 20, mebibytes),
    atMost('Healing a deleted Secret or a wiped caBundle', operations.heal, 10_000, seconds),
    atMost('`doctor` on a healthy cluster', operations.doctor, 5000, seconds),
    atMost('`doctor` while a webhook hangs', operations.doctorHanging, 15_000, seconds),
  ];
}

export function renderFigures(figures) {
  const rows = targets(figures).map(([title, target, measured, met]) => [
    title,
    target,
    measured,
    met ? 'met' : '**missed**',
  ]);
  return [
    figures.setting,
    '### Targets, at the large size',
    table(['Case', 'Target', 'Measured', 'Result'], rows),
    '### Large',
    latencyTable(figures.latency.large),
    '### Small',
    latencyTable(figures.latency.small),
  ].join('\n\n');
}

/** For the README. */
export function renderHeadline({ latency: { large }, memory }) {
  const ratio = ratioIn(large);
  const names = ['autoscaler', 'free', 'kept', 'denied', 'ten', 'games'];
  return table(
    ['Case', 'Cost'],
    [
      ...names.map((name) => [CASES[name].title, times(ratio(name, 'guard'))]),
      ['Resident memory', `${whole(memory.large / 2 ** 20)} MiB`],
    ],
  );
}
