// Runs `doctor`'s checks again and again until a signal comes, and serves their results as metrics.
import { setTimeout as sleep } from 'node:timers/promises';
import { Registry } from 'prom-client';
import { diagnose } from '../doctor/index.js';
import { findingMetrics } from '../doctor/rendering/metrics.js';
import { DoctorRun } from '../doctor/run.js';
import { ApiClient } from '../kubernetes/client/client.js';
import { findCluster } from '../kubernetes/kubeconfig/kubeconfig.js';
import type { ClusterChoice } from '../output/command.js';
import { listen } from '../webhook/http/listen.js';
import { opsApp } from '../webhook/http/ops.js';
import { createLog } from '../webhook/telemetry/log.js';

export type MonitorSettings = ClusterChoice & { host?: string; opsPort: number };

export async function monitor(settings: MonitorSettings, intervalMs = 60_000): Promise<void> {
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).once('SIGINT', resolve));
  const config = findCluster(settings);
  const api = new ApiClient(config);
  await api.credentials.session();

  const { log } = createLog('info', () => undefined);
  const registry = new Registry();
  const publish = findingMetrics(registry);
  let notReady: string | undefined = 'the first run has not finished';
  const ops = opsApp(registry, () => notReady);
  log.info({ opsPort: await listen(ops, settings.host, settings.opsPort) }, 'listening');

  /** A function of its own, so that a run's lists are freed before the pause. */
  async function check(): Promise<number> {
    const start = performance.now();
    const report = await diagnose(new DoctorRun(api, config.namespace));
    publish(report);
    notReady = undefined;
    const ms = Math.round(performance.now() - start);
    const failed = report.skipped.filter(({ code }) => code !== 'privileged');
    log[failed.length > 0 ? 'warn' : 'info']({ findings: report.findings.length, failed, ms }, 'checked');
    return ms;
  }
  async function repeat(): Promise<never> {
    // After a slow run, the API server still gets a rest.
    for (;;) await sleep(Math.max(intervalMs - (await check()), intervalMs / 4));
  }
  await Promise.race([signalled, repeat()]);
}
