// Turns one run's figures into the text of docs/performance.md, and the README's table.
import { SERVERS_EACH } from '../cluster.js';
import { CONTENDERS } from '../contenders.js';
import { table } from './publish.js';
import { PODS_ON_A_NODE } from '../cases/drain.js';
import { OTHER_MATCHES } from '../idle-fleet.js';
import { CASES } from '../cases/requests.js';
import { options } from '../options.js';
import { STARVED_NAMESPACES } from '../starved.js';
import { targetsFor } from './targets.js';
import { measured, mebibytes, millis, percent, seconds, times, whole } from './units.js';

const FAILED = '**failed**';
const present = (parts) => parts.filter(Boolean);
const mediansIn =
  ({ requests }) =>
  (name, who = 'guard') =>
    requests?.large[name]?.[who]?.median;

function summary(figures, size) {
  const { requests, lifecycle, drain, doctor } = figures;
  const ms = mediansIn(figures);
  const points = {
    "Agones's own work": [
      measured`With the guard, servers were started, allocated and shut down at ${percent(lifecycle?.ratio)} of the rate without it.`,
      measured`The autoscaler's write to a Fleet took ${millis(ms('autoscaler'))} with the guard and ${millis(ms('autoscaler', 'none'))} without.`,
    ],
    Deploys: [
      measured`Scaling a Fleet took ${millis(ms('free'))} with the guard and ${millis(ms('free', 'none'))} without.`,
      measured`A denial took ${millis(ms('denied'))}, and a write whose count the guard kept took ${millis(ms('kept'))}.`,
    ],
    Deletions: [
      measured`Denying the deletion of a Fleet of ${whole(size.busy)} servers took ${millis(ms('busy'))}.`,
      measured`Proving that a Fleet of ${whole(size.idle)} has no match took ${millis(figures.idle)}, or ${millis(figures.idleNoSelectors)} without the field selectors of Agones 1.58.`,
      measured`Denying the deletion of a namespace with ${whole(OTHER_MATCHES)} matches took ${millis(figures.crowdedNamespace)}.`,
    ],
    Drains: [
      measured`The ${PODS_ON_A_NODE} evictions of a full node, sent at once, were all answered within ${seconds(drain?.ms)}.`,
    ],
    Memory: [measured`One replica of the guard used ${mebibytes(requests?.resident.large)}.`],
    '`doctor`': [
      measured`It checked the whole cluster in ${seconds(doctor?.ms)}, and used ${mebibytes(doctor?.peak)}.`,
    ],
  };
  return Object.entries(points)
    .filter(([, sentences]) => present(sentences).length > 0)
    .map(([topic, sentences]) => `- **${topic}.** ${present(sentences).join(' ')}`)
    .join('\n');
}

function requestTimes(figures) {
  const ms = mediansIn(figures);
  const { large, rounds } = figures.requests;
  const cell = (name, who) => (CASES[name].contenders.includes(who) ? (millis(ms(name, who)) ?? FAILED) : '');
  const rows = Object.entries(CASES).map(([name, { title }]) => [
    title,
    ...Object.keys(CONTENDERS).map((who) => cell(name, who)),
    millis(large[name]?.guard?.p99) ?? FAILED,
  ]);
  return [
    '## Beside the alternatives',
    '![Median times of four kinds of Fleet write, for each alternative](performance.svg)',
    `Each time is what the client waited, as the median of ${rounds} rounds. The last column is the guard's 99th percentile. An empty cell was not timed.`,
    table(['Request', ...Object.values(CONTENDERS), 'Its p99'], rows),
  ];
}

function starvation({ starved, starvedStrict }) {
  const row = (title, key, show = whole) => [
    title,
    ...[starved, starvedStrict].map((each) => show(each?.[key]) ?? FAILED),
  ];
  return [
    '## When the guard is short of CPU',
    `${STARVED_NAMESPACES} namespaces, each with a match, were deleted at once while one replica was held to a tenth of a core. When the guard does not answer in time, the API server lets the request pass, unless [strict mode](slow-or-down.md#strict) is on.`,
    table(
      ['What happened to the deletion', 'By default', 'With `strict`'],
      [
        row('The guard denied it', 'denied'),
        row('The guard said to try again', 'retry'),
        row('The guard answered, and it **passed**', 'slipped'),
        row('The guard did not answer in time, and it **passed**', 'unansweredPassed'),
        row('The guard did not answer in time, and the API server refused it', 'unansweredRefused'),
        row('(The share of a core that the guard got)', 'share', percent),
      ],
    ),
  ];
}

function targets(figures, size) {
  const result = ({ measured, met }) => (measured === undefined ? FAILED : met ? 'met' : '**missed**');
  const rows = Object.entries(targetsFor(figures, size)).flatMap(([heading, all]) => {
    const shown = all.filter(({ measured }) => measured !== undefined || !options.only);
    const cells = shown.map((row) => [row.title, row.target, row.measured ?? '', result(row)]);
    return cells.length > 0 ? [[`**${heading}**`, '', '', ''], ...cells] : [];
  });
  return [
    '## Targets',
    'Where a row covers several requests, it gives the worst of them. A figure is judged before it is rounded.',
    table(['Case', 'Target', 'Measured', 'Result'], rows),
  ];
}

export function renderFigures({ setting, size, figures, failures }) {
  const servers = size.fleets * SERVERS_EACH + size.busy + size.idle;
  return present([
    options.quick && 'This was a quick run. It shows that the cases work, and its figures mean nothing.',
    `These figures come from one run, in a cluster of ${whole(size.fleets)} autoscaled Fleets and ${whole(servers)} GameServers, with every rule enforcing.`,
    summary(figures, size),
    setting,
    failures.length > 0 && `These cases failed, so they have no figure: ${failures.join('; ')}.`,
    ...(figures.requests ? requestTimes(figures) : []),
    ...(figures.starved || figures.starvedStrict ? starvation(figures) : []),
    ...targets(figures, size),
  ]).join('\n\n');
}

export function renderCost(figures) {
  const ms = mediansIn(figures);
  const row = (title, time) => [
    title,
    millis(time) ?? 'not measured',
    times(time / ms('free', 'none')) ?? '',
  ];
  return table(
    ['Case', 'Cost', 'Against an unguarded write'],
    [
      row('A Fleet write with no guard', ms('free', 'none')),
      ...['autoscaler', 'free', 'kept', 'denied', 'ten', 'games'].map((name) =>
        row(CASES[name].title, ms(name)),
      ),
      ['Resident memory', mebibytes(figures.requests?.resident.large) ?? 'not measured', ''],
    ],
  );
}
