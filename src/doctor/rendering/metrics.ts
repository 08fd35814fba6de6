// What `doctor` found in its last run, as Prometheus metrics.
import { Gauge, type Registry } from 'prom-client';
import { groupBy } from '../../collections.js';
import { objectOf } from '../evidence/fleet-servers.js';
import type { FleetState } from '../serving/fleet-states.js';
import { rootOf, type Finding, type Report } from './findings.js';

/** One fault can show on every Fleet, and each series costs Prometheus memory. */
export const MAX_FINDINGS = 500;

type Series = Pick<Finding, 'id' | 'severity' | 'object' | 'fleet'> & { namespace?: string };

/** One series for each root cause, so that a cause and its symptoms fire one alert. */
function seriesOf(findings: Finding[]): Series[] {
  return [...groupBy(findings, rootOf)].map(([{ id, severity, object, fleet }, withSymptoms]) => {
    const [kind, first, name] = object.split('/');
    const namespace = name !== undefined || kind === 'Namespace' ? first : undefined;
    // A cause such as a missing account gets the label of the Fleet in its namespace that it affects most.
    const prefix = objectOf('Fleet', { namespace: namespace ?? '', name: '' });
    const [worstHit] = withSymptoms
      .filter((each) => each.object.startsWith(prefix))
      .sort((a, b) => a.severity.localeCompare(b.severity) || a.object.localeCompare(b.object));
    const owner = fleet ?? worstHit?.object.slice(prefix.length);
    return { id, severity, object, ...(namespace && { namespace }), ...(owner && { fleet: owner }) };
  });
}

/** Gives the function that replaces each Fleet's series. A full or parked Fleet has none. */
export function servingMetric(registry: Registry): (all: FleetState[]) => void {
  const serving = new Gauge({
    name: 'agones_guard_fleet_serving',
    help: '1 if players can get a server from the Fleet, and 0 if they cannot.',
    labelNames: ['namespace', 'fleet'],
    registers: [registry],
  });
  return (all) => {
    serving.reset();
    for (const {
      fleet,
      availability: { state },
    } of all)
      if (state === 'serving' || state === 'not-serving')
        serving.set({ namespace: fleet.namespace, fleet: fleet.name }, Number(state === 'serving'));
  };
}

/** Gives the function that replaces the metrics with those of a run. */
export function findingMetrics(registry: Registry): (report: Report) => void {
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `agones_guard_${name}`, help, labelNames, registers: [registry] });
  const finding = gauge(
    'finding',
    '1 for each current finding.',
    'id',
    'severity',
    'object',
    'namespace',
    'fleet',
  );
  const omitted = gauge('findings_omitted', `Findings past the limit of ${MAX_FINDINGS} series.`);
  const skippedCheck = gauge('check_skipped', '1 for each check that could not run in full.', 'id', 'code');
  const lastRun = gauge('last_run_timestamp_seconds', 'When the last run finished; 0 before the first.');
  let known: Series[] = [];

  return ({ findings, skipped }) => {
    // An outage of the API server repairs nothing, so it must not resolve an alert.
    const failed = skipped.filter(({ code }) => code !== 'privileged' && code !== 'forbidden');
    const unchecked = known.filter(({ id }) => failed.some((check) => check.id === id));
    const byLabels = new Map(
      [...unchecked, ...seriesOf(findings)].map((each) => [
        `${each.severity} ${each.id} ${each.object}`,
        each,
      ]),
    );
    // Errors come first, and the same findings make the cut in each run.
    known = [...byLabels].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, series]) => series);

    finding.reset();
    for (const series of known.slice(0, MAX_FINDINGS)) finding.set(series, 1);
    omitted.set(Math.max(0, known.length - MAX_FINDINGS));
    skippedCheck.reset();
    for (const { id, code } of skipped) skippedCheck.set({ id, code }, 1);
    lastRun.setToCurrentTime();
  };
}
