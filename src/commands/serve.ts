// Wires the webhook together, runs it until a signal comes, and shuts it down.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Admission, type AdmissionSettings } from '../webhook/admission/admit.js';
import { modeOf } from '../webhook/admission/modes.js';
import { cachedKinds } from '../webhook/admission/reads.js';
import { readCrdsAhead } from '../agones/install/crds.js';
import { Cache } from '../kubernetes/client/cache.js';
import { ApiClient } from '../kubernetes/client/client.js';
import { clusterOf } from '../kubernetes/client/reader.js';
import { ObjectWriter } from '../kubernetes/client/writer.js';
import { findCluster } from '../kubernetes/kubeconfig/kubeconfig.js';
import { messageOf } from '../errors.js';
import type { ClusterChoice } from '../output/command.js';
import { RULES } from '../rules/index.js';
import { matchRule } from '../rules/match/index.js';
import { tendLeftOverSets } from '../rules/match/left-over-sets.js';
import { OwnObjects } from '../kubernetes/guard/own-objects.js';
import { listen, stopListening } from '../webhook/http/listen.js';
import { opsApp } from '../webhook/http/ops.js';
import { webhookApp } from '../webhook/http/webhook.js';
import { EventRecorder } from '../webhook/telemetry/events.js';
import { createLog } from '../webhook/telemetry/log.js';
import { Metrics } from '../webhook/telemetry/metrics.js';
import { reporter } from '../webhook/telemetry/reporter.js';
import { FileCertificate } from '../webhook/tls/files.js';
import { CertificateKeeper } from '../webhook/tls/keeper.js';
import type { CertificateSource } from '../webhook/tls/pair.js';
import { SelfManagedCertificate } from '../webhook/tls/self-managed.js';

export interface ServeSettings extends ClusterChoice, AdmissionSettings {
  host?: string;
  port: number;
  opsPort: number;
  tlsCertFile?: string;
  tlsKeyFile?: string;
  clientCaFile?: string;
  shutdownDelay: number;
  logLevel: string;
}

/** How long a shutdown waits for Events and log lines that are still unwritten. */
const LAST_WRITES_MS = 2000;

/** `clock` is the time by which certificates are issued and renewed. */
export async function serve(settings: ServeSettings, clock?: () => Date): Promise<void> {
  const { ownNamespace, host } = settings;
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).once('SIGINT', resolve));
  const files = await certificateFiles(settings);
  const metrics = new Metrics(RULES);
  const api = new ApiClient(findCluster(settings), (error) => metrics.countFailure(error));
  await api.credentials.session();

  const { log, flush } = createLog(settings.logLevel, () => metrics.droppedLogLines.inc());
  const warning = (message: string) => (error: unknown) => log.warn({ cause: messageOf(error) }, message);
  const caches = cachedKinds(RULES).map((kind) => new Cache(api, kind));
  const cluster = clusterOf(api, caches);
  readCrdsAhead(caches, cluster.live);
  const events = new EventRecorder(api, warning('could not write an Event'));
  const writer = new ObjectWriter(api);
  let stopping = false;

  const webhook = webhookApp({
    admission: new Admission(RULES, cluster, settings, reporter(log, metrics, events), writer),
    requireClientCertificate: settings.clientCaFile !== undefined,
    isStopping: () => stopping,
    onRejection(code, cause) {
      metrics.refusedRequests.inc({ code });
      log.warn({ code, cause }, 'refused a request');
    },
  });
  const source = files ?? new SelfManagedCertificate(new OwnObjects(api, ownNamespace), ownNamespace, clock);
  const keeper = new CertificateKeeper(webhook.server, source, settings.clientCaFile, log);
  const ops = opsApp(metrics.registry, () => (stopping ? 'shutting down' : keeper.problem));
  metrics.watchCertificate(() => keeper.expiry);
  metrics.watchCaches(caches);

  await keeper.loadClientCa();
  const port = await listen(webhook, host, settings.port);
  const opsPort = await listen(ops, host, settings.opsPort);
  keeper.install();
  const modes = Object.fromEntries(RULES.map((rule) => [`${rule.name}Mode`, modeOf(rule, settings)]));
  log.info({ port, opsPort, ...modes, strict: settings.strict, ownNamespace }, 'listening');

  const background = new AbortController();
  setMaxListeners(0, background.signal); // Every watch listens to it.
  void keeper.run(background.signal);
  for (const cache of caches)
    void cache.run(background.signal, warning('a watch broke; reading live until it is back'));
  if (modeOf(matchRule, settings) === 'enforce')
    void tendLeftOverSets(cluster, writer, background.signal, {
      onRelease: ({ namespace, name }, { code, reason }) =>
        log.info({ object: `GameServerSet/${namespace}/${name}`, code }, reason),
      onFailure: warning("could not release or delete a deleted Fleet's set"),
    });

  await signalled;
  stopping = true;
  log.info(
    { seconds: settings.shutdownDelay },
    'shutting down; still answering until the Service stops sending requests',
  );
  await sleep(settings.shutdownDelay * 1000);
  await stopListening(webhook);
  background.abort();
  await Promise.race([events.idle(), sleep(LAST_WRITES_MS)]);
  log.info('stopped');
  await Promise.race([flush(), sleep(LAST_WRITES_MS).then(() => process.exit(1))]);
}

async function certificateFiles({
  tlsCertFile,
  tlsKeyFile,
}: ServeSettings): Promise<CertificateSource | undefined> {
  if (!tlsCertFile && !tlsKeyFile) return undefined;
  if (!tlsCertFile || !tlsKeyFile)
    throw new Error('--tls-cert-file and --tls-key-file must be given together');
  const files = new FileCertificate(tlsCertFile, tlsKeyFile);
  await files.refresh();
  return files;
}
