// Turns one run's figures into the tables of docs/performance.md, and the README's headline.
import { cpus } from 'node:os';
import { REQUESTS } from '../cases/requests.js';
import { serversIn, SIZES } from '../cluster.js';
import { CONTENDERS } from '../contenders.js';
import { options, refuse } from '../options.js';
import { judge, median, spreadOf } from '../statistics.js';
import { renderChart } from './chart.js';
import { publish, table } from './publish.js';
import { TARGETS } from './targets.js';
import { mebibytes, millis, whole } from './units.js';

function range(rounds, show) {
  const { low, high } = spreadOf(rounds);
  return `${show(low).replace(/(x| \w+)$/, '')} to ${show(high)}`;
}

function targets(figures) {
  const rows = TARGETS.filter(({ from }) => figures[from]).map(
    ({ from, title, target, holds, show, ...row }) => {
      const rounds = row.rounds(figures[from]);
      const spread = rounds.length > 1 ? [range(rounds, show), rounds.length] : ['', ''];
      return [
        title,
        target,
        show(median(rounds)),
        ...spread,
        judge(rounds, holds).replace('missed', '**$&**'),
      ];
    },
  );
  return table(['Case', 'Target', 'Median', 'Middle half', 'Rounds', 'Result'], rows);
}

function requestTimes({ requests, namespaces }) {
  const row = (title, byContender) => [
    title,
    ...Object.keys(CONTENDERS).map((who) => (byContender[who] ? millis(median(byContender[who])) : '')),
  ];
  const denials = Object.entries(namespaces ?? {}).map(([name, { large }]) =>
    row(`A denied deletion of namespace \`${name}\``, { guard: large }),
  );
  return table(
    ['Request', ...Object.values(CONTENDERS)],
    [...Object.entries(REQUESTS).map(([name, { title }]) => row(title, requests[name])), ...denials],
  );
}

function headline({ requests: { autoscaler, free, denied, busy }, memory }) {
  const ms = (rounds) => millis(median(rounds));
  return [
    `These are medians on ${cpus().length} cores, with ${whole(SIZES.large.fleets)} autoscaled Fleets and ${whole(serversIn(SIZES.large))} GameServers.\n`,
    `- ${REQUESTS.autoscaler.title} takes ${ms(autoscaler.guard)}, against ${ms(autoscaler.none)} with no guard.`,
    `- Scaling a Fleet takes ${ms(free.guard)}, against ${ms(free.none)}. A denial takes ${ms(denied.guard)}.`,
    `- ${REQUESTS.busy.title} takes ${ms(busy.guard)}, against ${ms(busy.none)}.`,
    `- A replica's memory peaks at ${mebibytes(memory[0])}.`,
  ].join('\n');
}

export async function publishFigures(figures, failures, setting) {
  if (options.write && failures.length > 0)
    refuse(`Nothing was written, since these failed: ${failures.join(', ')}.`);
  if (options.quick)
    console.log('\nThis was a quick run. It shows that the cases work, and its figures mean nothing.');
  await publish('performance.md', 'targets', `${targets(figures)}\n\n${setting}`);
  const { requests } = figures;
  if (!requests) return;
  await publish('performance.md', 'requests', requestTimes(figures), {
    'performance.svg': renderChart(requests),
  });
  await publish('../README.md', 'cost', headline(figures));
}
