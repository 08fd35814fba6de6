// Until a signal comes, serves metrics on which Fleets give players a server, and on `doctor`'s findings.
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { Registry } from 'prom-client';
import { diagnose } from '../doctor/index.js';
import { findingMetrics, servingMetric } from '../doctor/rendering/metrics.js';
import { withinOwnRights } from '../doctor/restricted-api.js';
import { DoctorRun } from '../doctor/run.js';
import { fleetStates } from '../doctor/serving/fleet-states.js';
import { areCurrent, watchGames } from '../doctor/serving/watches.js';
import { after, timeLeft } from '../deadline.js';
import { messageOf } from '../errors.js';
import { ApiClient } from '../kubernetes/client/client.js';
import { findCluster } from '../kubernetes/kubeconfig/kubeconfig.js';
import type { ClusterChoice } from '../output/command.js';
import { listen } from '../webhook/http/listen.js';
import { opsApp } from '../webhook/http/ops.js';
import { createLog } from '../webhook/telemetry/log.js';

export type MonitorSettings = ClusterChoice & { host?: string; opsPort: number };

/** Whether each Fleet serves is worked out this many times for each run of all the checks. */
const SERVING_UPDATES_PER_RUN = 6;
const FIRST_LISTS_MS = 30_000;

export async function monitor(settings: MonitorSettings, intervalMs = 60_000): Promise<void> {
  // It idles for most of its life, so it trades speed for memory: V8 collects sooner, and compiles no machine code.
  setFlagsFromString('--optimize-for-size --heap-growing-percent=10 --no-opt --no-maglev --no-sparkplug');
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).once('SIGINT', resolve));
  const config = findCluster(settings);
  const client = new ApiClient(config);
  await client.credentials.session();
  const api = withinOwnRights(client);

  const { log } = createLog('info', () => undefined);
  const registry = new Registry();
  const [publish, publishServing] = [findingMetrics(registry), servingMetric(registry)];
  let notReady: string | undefined = 'the first run has not finished';
  const ops = opsApp(registry, () => notReady);
  log.info({ opsPort: await listen(ops, settings.host, settings.opsPort) }, 'listening');

  let firstListsEnd = after(FIRST_LISTS_MS);
  const caches = watchGames(api, (error) => {
    firstListsEnd = 0;
    log.warn({ cause: messageOf(error) }, 'a watch broke; reading live until it is back');
  });
  const newRun = (): DoctorRun => new DoctorRun(api, config.namespace, undefined, undefined, caches);

  /** If a read fails, the series stay as they were, since an outage of the API server repairs nothing. */
  const updateServing = (): Promise<void> =>
    fleetStates(newRun()).then(publishServing, (error: unknown) =>
      log.warn({ cause: messageOf(error) }, 'could not tell which Fleets serve'),
    );

  /** A function of its own, so that a run's lists are freed before the pause. */
  async function check(): Promise<number> {
    const start = performance.now();
    const report = await diagnose(newRun());
    publish(report);
    notReady = undefined;
    const ms = Math.round(performance.now() - start);
    const failed = report.skipped.filter(({ code }) => code !== 'privileged');
    log[failed.length > 0 ? 'warn' : 'info']({ findings: report.findings.length, failed, ms }, 'checked');
    return ms;
  }
  async function keepChecking(): Promise<never> {
    // After a slow run, the API server still gets a rest.
    for (;;) await sleep(Math.max(intervalMs - (await check()), intervalMs / 4));
  }
  async function keepUpdatingServing(): Promise<never> {
    for (;;) await sleep(intervalMs / SERVING_UPDATES_PER_RUN).then(updateServing);
  }
  async function start(): Promise<never> {
    // Until the watches have their lists, a run would read every server a second time.
    while (!areCurrent(caches) && timeLeft(firstListsEnd) > 0) await sleep(100);
    await updateServing();
    return Promise.race([keepChecking(), keepUpdatingServing()]);
  }
  await Promise.race([signalled, start()]);
}
