// The medians of the requests that the other contenders can also judge, as an SVG bar chart.
import { CONTENDERS } from '../contenders.js';
import { REQUESTS } from '../cases/requests.js';
import { median } from '../statistics.js';
import { millis } from './units.js';

const [WIDTH, LEFT, LONGEST, ROW] = [720, 160, 480, 19];

export function renderChart(requests) {
  const groups = Object.entries(requests).filter(([name]) => REQUESTS[name].contenders.includes('opa'));
  const slowest = Math.max(...groups.flatMap(([, each]) => Object.values(each).map(median)));
  const text = (x, y, words, more = '') => `<text x="${x}" y="${y}" ${more}>${words}</text>`;
  const heading = 'Median time of a request (shorter is better)';
  const parts = [text(12, 24, heading, 'font-size="15" font-weight="bold"')];
  let y = 34;
  for (const [name, contenders] of groups) {
    parts.push(text(12, (y += ROW + 6), REQUESTS[name].title, 'font-weight="bold"'));
    for (const [who, rounds] of Object.entries(contenders)) {
      const length = Math.round((median(rounds) / slowest) * LONGEST);
      y += ROW;
      parts.push(
        text(LEFT - 8, y, CONTENDERS[who], 'text-anchor="end"'),
        `<rect x="${LEFT}" y="${y - 12}" width="${length}" height="14" fill="${who === 'guard' ? '#1a66c2' : '#b4bcc6'}"/>`,
        text(LEFT + length + 6, y, millis(median(rounds))),
      );
    }
  }
  const size = `width="${WIDTH}" height="${y + 16}"`;
  const style = 'font-family="sans-serif" font-size="12" fill="#1f2328"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${style}>\n<rect ${size} fill="#fff"/>\n${parts.join('\n')}\n</svg>\n`;
}
