// Every label takes its values from a fixed set in the code, never from a request.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Cache } from '../../kubernetes/client/cache.js';
import { isRead, qualified, type ApiError } from '../../kubernetes/client/call.js';
import type { Rule } from '../../rules/rule.js';
import { DECISIONS } from '../../rules/verdict.js';

export class Metrics {
  readonly registry = new Registry();
  private readonly registers = [this.registry];

  readonly decisions = this.counter('decisions_total', 'Verdicts, by rule and decision.', [
    'rule',
    'decision',
  ]);
  readonly refusedRequests = this.counter(
    'refused_requests_total',
    'Requests that got an HTTP error, not a verdict.',
    ['code'],
  );
  readonly droppedLogLines = this.counter(
    'dropped_log_lines_total',
    "Log lines lost while the log's reader stalled.",
    [],
  );
  private readonly failedReads = this.counter('failed_reads_total', 'Reads of the API server that failed.', [
    'resource',
    'problem',
  ]);
  private readonly forbidden = this.counter('missing_permissions_total', 'Calls that RBAC refused.', [
    'verb',
    'resource',
  ]);

  readonly duration = new Histogram({
    name: 'agones_guard_decision_duration_seconds',
    help: 'Time from a parsed review to its verdict.',
    labelNames: ['rule'],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5],
    registers: this.registers,
  });

  constructor(rules: Rule[]) {
    // A series that starts at 0 lets increase() see its first step.
    for (const { name } of rules)
      for (const decision of DECISIONS) this.decisions.inc({ rule: name, decision }, 0);
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    // Gauges named like counters, which promtool rejects. Each has a twin without the suffix.
    for (const name of ['handles', 'requests', 'resources'])
      this.registry.removeSingleMetric(`nodejs_active_${name}_total`);
  }

  countFailure({ call, problem }: ApiError): void {
    const resource = qualified(call.resource);
    if (isRead(call)) this.failedReads.inc({ resource, problem });
    if (problem === 'forbidden' && !call.resource.isOptional)
      this.forbidden.inc({ verb: call.verb, resource });
  }

  watchCertificate(expiry: () => Date | undefined): void {
    new Gauge({
      name: 'agones_guard_certificate_expiry_timestamp_seconds',
      help: 'When the certificate being served expires; 0 while there is none.',
      registers: this.registers,
      collect() {
        this.set((expiry()?.getTime() ?? 0) / 1000);
      },
    });
  }

  watchCaches(caches: Cache<unknown>[]): void {
    new Gauge({
      name: 'agones_guard_cache_current',
      help: '1 while a resource is answered from its watch, 0 while it is read live.',
      labelNames: ['resource'],
      registers: this.registers,
      collect() {
        for (const { kind, current } of caches)
          this.set({ resource: qualified(kind.resource) }, Number(current));
      },
    });
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `agones_guard_${name}`, help, labelNames, registers: this.registers });
  }
}
