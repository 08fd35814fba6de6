// The installed guard, as its configuration and its own answer show it.
import type { Call } from '../../kubernetes/client/call.js';
import type { WebhookFailure } from '../../kubernetes/client/probes.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { namespaces, PERMANENT_NAMESPACES, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { GUARD, NAMESPACE_WEBHOOK, PROBE } from '../../names.js';
import {
  guardConfigurations,
  selects,
  type GuardConfiguration,
  type GuardWebhook,
} from '../../kubernetes/guard/configuration.js';
import type { DoctorRun } from '../run.js';

export interface GuardAnswer {
  /** Each rule's mode, and `keep-replicas`. Undefined if it did not answer. */
  settings?: Record<string, string>;
  /** Why it cannot read the cluster, in its own words. */
  failedRead?: string;
  /** Why the API server cannot call it. Only `strict` shows that. */
  failure?: WebhookFailure;
}

export interface InstalledGuard {
  configuration: GuardConfiguration;
  webhook?: GuardWebhook;
  /** The namespaces that its namespaceSelector covers. */
  covered: Namespace[];
}

export async function guardOf(run: DoctorRun): Promise<InstalledGuard | undefined> {
  const all = await run.all(guardConfigurations);
  const configuration = all.find(({ name }) => name === GUARD) ?? all[0];
  if (!configuration) return undefined;
  const webhook = configuration.webhooks.find(({ name }) => name === NAMESPACE_WEBHOOK);
  const covered = webhook
    ? (await run.all(namespaces)).filter(({ labels }) => selects(webhook.namespaceSelector, labels))
    : [];
  return { configuration, webhook, covered };
}

/** Undefined if the guard covers no namespace. One slow read is no fault, so a guard that fails one is asked again. */
export const answerOf = (run: DoctorRun, guard: InstalledGuard): Promise<GuardAnswer | undefined> =>
  run.once(answerOf, '', async () => {
    const object = probeObjectIn(guard.covered.filter(({ deleting }) => !deleting));
    const first = object && (await ask(run, object));
    return object && first?.failedRead ? ask(run, object) : first;
  });

type ProbeObject = Pick<Call, 'resource' | 'name' | 'namespace'>;

/** The deletion is a dry run. Even so, the first choice is an object that Kubernetes would make again. */
function probeObjectIn(covered: Namespace[]): ProbeObject | undefined {
  const deletable = covered.filter(({ name }) => !PERMANENT_NAMESPACES.includes(name));
  const chosen = deletable.find(({ name }) => name === 'kube-node-lease') ?? deletable[0];
  if (chosen) return { resource: namespaces.resource, name: chosen.name };
  return covered[0] && { resource: RESOURCES.serviceAccounts, name: 'default', namespace: covered[0].name };
}

async function ask(run: DoctorRun, object: ProbeObject): Promise<GuardAnswer> {
  const { warnings, failure } = await run.probes.dryRunDeletion(object);
  if (!warnings.includes(PROBE.answer)) return { failure };
  // Each warning is a quoted string.
  const said = (lead: string): string[] =>
    [...warnings.matchAll(new RegExp(`"${lead}((?:[^"\\\\]|\\\\.)*)"`, 'g'))].map(([, text = '']) => text);
  // A warning has a limit on its length, so the settings may take several.
  const pairs = said(PROBE.settings).flatMap((text) => [...text.matchAll(/([a-z-]+)=([a-z-]+)(?= |$)/g)]);
  const settings = Object.fromEntries(pairs.map(([, key = '', value = '']) => [key, value]));
  return { settings, failedRead: said(PROBE.failedRead)[0] };
}

/** Undefined if there is no guard, or it does not answer. */
export async function settingsOf(run: DoctorRun): Promise<GuardAnswer['settings']> {
  const guard = await guardOf(run);
  return guard?.webhook && (await answerOf(run, guard))?.settings;
}
