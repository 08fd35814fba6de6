// What `doctor` found in its last run, as Prometheus metrics.
import { Gauge, type Registry } from 'prom-client';
import type { Finding, Report } from './findings.js';

/** One fault can show on every Fleet, and each series costs Prometheus memory. */
export const MAX_FINDINGS = 500;

type Series = Pick<Finding, 'id' | 'severity' | 'object'>;

/** Gives the function that replaces the metrics with those of a run. */
export function findingMetrics(registry: Registry): (report: Report) => void {
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `agones_guard_${name}`, help, labelNames, registers: [registry] });
  const finding = gauge('finding', '1 for each current finding.', 'id', 'severity', 'object');
  const omitted = gauge('findings_omitted', `Findings past the limit of ${MAX_FINDINGS} series.`);
  const skippedCheck = gauge('check_skipped', '1 for each check that could not run in full.', 'id', 'code');
  const lastRun = gauge('last_run_timestamp_seconds', 'When the last run finished; 0 before the first.');
  let known: Series[] = [];

  return ({ findings, skipped }) => {
    // An outage of the API server repairs nothing, so it must not resolve an alert.
    const failed = skipped.filter(({ code }) => code !== 'privileged' && code !== 'forbidden');
    const standing = known.filter(({ id }) => failed.some((check) => check.id === id));
    const byLabels = new Map(
      [...standing, ...findings].map(({ id, severity, object }) => [
        `${severity} ${id} ${object}`,
        { id, severity, object },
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
