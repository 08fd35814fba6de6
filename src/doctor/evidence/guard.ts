// The installed guard, as its configuration and its own answer show it.
import type { WebhookFailure } from '../../kubernetes/client/probes.js';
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
  /** The namespaces that it is asked about. */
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

/** One slow read is no fault, so a guard that has failed one is asked again. */
export const answerOf = (run: DoctorRun, guard: InstalledGuard): Promise<GuardAnswer> =>
  run.once(answerOf, '', async () => {
    const first = await ask(run, guard);
    return first.failedRead ? ask(run, guard) : first;
  });

/** Deletes a namespace as a dry run, marked so that the guard says that it is there, in any mode. */
async function ask(run: DoctorRun, { covered }: InstalledGuard): Promise<GuardAnswer> {
  const usable = covered.filter(({ name, deleting }) => !deleting && !PERMANENT_NAMESPACES.includes(name));
  // It is a dry run. Even so, the first choice is the namespace that Kubernetes would recreate.
  const name = (usable.find((each) => each.name === 'kube-node-lease') ?? usable[0])?.name;
  if (!name) throw new Error("the guard's configuration covers no namespace that could be used to ask it");

  const { resource } = namespaces;
  const body = { dryRun: ['All'], gracePeriodSeconds: PROBE.gracePeriodSeconds };
  const { warnings, failure } = await run.probes.dryRun({ verb: 'delete', resource, name, body });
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
  return guard?.webhook && (await answerOf(run, guard)).settings;
}
