// Holds the dashboard's queries to what a running guard exposes.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Registry } from 'prom-client';
import t from 'tap';
import { findingMetrics, servingMetric } from '../../dist/doctor/rendering/metrics.js';
import { Metrics } from '../../dist/webhook/telemetry/metrics.js';
import { CATALOGUE } from '../sandbox/programs/catalogue.js';
import { CHART } from '../sandbox/guard.js';
import { run } from '../sandbox/processes.js';
import { provide } from '../sandbox/programs/programs.js';
import { offlineGuard } from '../support/offline/offline-guard.js';
import { deletion, post } from '../support/reviews.js';

const { panels, templating } = JSON.parse(readFileSync(path.join(CHART, 'files/dashboard.json'), 'utf8'));
const targets = panels.flatMap((panel) => panel.targets);
const { start, file } = await offlineGuard(t);

/** Each series' name and labels. A counter of faults has no series until one happens. */
async function exposed() {
  const replica = await start();
  await post(replica, deletion('games'));
  const labels = new Map();
  const { text } = await replica.ops('/metrics');
  for (const [, name, pairs = ''] of text.matchAll(/^(\w+)(\{.*\})? /gm))
    labels.set(name, pairs.match(/\w+(?==")/g) ?? []);
  for (const { name, labelNames } of new Metrics([]).registry.getMetricsAsArray())
    if (text.includes(`# TYPE ${name} counter`) && !labels.has(name)) labels.set(name, labelNames);
  return labels;
}
const registry = new Registry();
findingMetrics(registry);
servingMetric(registry);
const ofMonitor = new Map(registry.getMetricsAsArray().map(({ name, labelNames }) => [name, labelNames]));
const series = new Map([...(await exposed()), ...ofMonitor]);
const ADDED_BY_PROMETHEUS = ['job', 'instance'];
const all = (text, pattern) => text.match(pattern) ?? [];
const metricsIn = (expr) => all(expr, /\w+(?=\{)|\b(agones_guard|process|nodejs)_\w+/g);

t.test('each query names a real metric, and only its labels', async (t) => {
  for (const { expr, legendFormat = '', format } of targets) {
    const [metric, ...others] = metricsIn(expr);
    t.same([series.has(metric), others], [true, []], expr);
    const grouped = all(expr, /(?<=by \()[^)]+/g).flatMap((list) => list.split(/, */));
    const legend = all(legendFormat, /(?<=\{\{)\w+/g);
    const known = [...(series.get(metric) ?? []), ...ADDED_BY_PROMETHEUS];
    t.same([...grouped, ...legend].filter((label) => !known.includes(label)), [], 'known labels');
    if (grouped.length > 0 && format !== 'table') t.same(legend, grouped.filter((label) => label !== 'le'), 'the legend');
    t.same(all(expr, /\{.*?\}/g), [`{job=~"$${ofMonitor.has(metric) ? 'monitor' : 'job'}"}`], 'no rule or decision is picked by name');
  }
  for (const { name, query } of templating.list.filter(({ type }) => type === 'query')) {
    const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(query);
    t.same([series.has(metric), ofMonitor.has(metric), label], [true, name === 'monitor', 'job']);
  }
});

t.test("each of the guard's metrics has a panel", async (t) => {
  const family = (name) => name.replace(/_(bucket|sum|count)$/, '');
  const shown = targets.flatMap(({ expr }) => metricsIn(expr)).map(family);
  t.same([...series.keys()].filter((name) => name.startsWith('agones_guard_') && !shown.includes(family(name))), []);
});

t.test('promtool parses the queries', async (t) => {
  const rules = targets.map(({ expr }, index) => ({
    record: `query_${index}`,
    expr: expr.replace(/\$__(rate_interval|range)\b/g, '5m'),
  }));
  const { promtool } = await provide(CATALOGUE.promtool);
  const ruleFile = file('rules.json', JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  t.match(await run(promtool, ['check', 'rules', ruleFile]), { code: 0, stdout: `SUCCESS: ${targets.length} rules` });
});
