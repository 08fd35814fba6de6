// The guard fails open, so nothing else shows that it has stopped protecting the cluster.
import { guardConfigurations, type GuardWebhook } from '../cluster/guard-configuration.js';
import { deploymentsNamed, namespaces, PERMANENT_NAMESPACES } from '../cluster/kinds.js';
import type { WebhookFailure } from '../cluster/probes.js';
import { GUARD, NAMESPACE_WEBHOOK, PROBE } from '../names.js';
import { inNamespace, kubectl } from '../output/command.js';
import { byHand, one, remove, say, type Step } from '../plan/action.js';
import { backendOf, restart, restore } from './backend.js';
import { coveredBy } from './coverage.js';
import type { Diagnosis, DoctorRun, Found } from './diagnosis.js';

const REINSTALL = "Apply the guard's install.yaml, or upgrade its Helm release, again.";

export const guardInactive: Diagnosis = {
  id: 'guard-inactive',
  async find(run) {
    const configuration = await run.get(guardConfigurations, GUARD);
    const webhook = configuration?.webhooks.find(({ name }) => name === NAMESPACE_WEBHOOK);
    if (!configuration) {
      const installed = await run.all(deploymentsNamed(GUARD));
      return installed.length > 0
        ? [found('Its Deployment exists, but its ValidatingWebhookConfiguration does not.', [say(REINSTALL)])]
        : [];
    }
    const namespace = webhook && (await namespaceToProbe(run, webhook));
    if (!webhook || !namespace)
      throw new Error("the guard's configuration covers no namespace that could be used to ask it");

    const { answered, failure, failedRead } = await ask(run, namespace);
    if (failure?.webhook && failure.webhook !== NAMESPACE_WEBHOOK)
      throw new Error(`webhook ${failure.webhook} failed first: ${failure.detail}`);
    const untrusted = configuration.webhooks.some(
      ({ caBundle }) => !caBundle && (!answered || webhook.caBundle),
    );
    if (failedRead) return [await cannotRead(run, webhook, failedRead)];
    if (answered && !untrusted) return [];

    const [cause, steps] = await explain(run, webhook, untrusted);
    return [
      found(failure ? `${cause} The API server says: ${failure.detail}.` : cause, steps, webhook.failsClosed),
    ];
  },
};

/** Deletes a namespace as a dry run, marked so that the guard says that it is there, in any mode. */
async function ask(
  run: DoctorRun,
  namespace: string,
): Promise<{ answered: boolean; failedRead?: string; failure?: WebhookFailure }> {
  const body = { dryRun: ['All'], gracePeriodSeconds: PROBE.gracePeriodSeconds };
  const { warnings, failure } = await run.probes.dryRun({
    verb: 'delete',
    resource: namespaces.resource,
    name: namespace,
    body,
  });
  // Each warning is a quoted string.
  const failedRead = new RegExp(`"${PROBE.failedRead}((?:[^"\\\\]|\\\\.)*)"`).exec(warnings)?.[1];
  return { answered: warnings.includes(PROBE.answer), failedRead, failure };
}

async function cannotRead(run: DoctorRun, webhook: GuardWebhook, failedRead: string): Promise<Found> {
  const backend = webhook.service && (await backendOf(run, webhook.service));
  const steps = [
    say('The usual cause is a deleted ServiceAccount, ClusterRole or binding.', REINSTALL),
    { text: ['Restart it, for a new token:'], actions: backend?.deployments.flatMap(restart) ?? [] },
  ];
  return found(`The guard answers, but cannot read the cluster: ${failedRead}.`, steps, webhook.failsClosed);
}

function found(cause: string, steps: Step[], strict = false): Found {
  const effect = strict
    ? 'In strict mode, that blocks every guarded namespace deletion until it is fixed or this configuration is deleted. For Fleets it fails open, so they are not protected.'
    : 'The guard fails open, so nothing is protected.';
  return {
    severity: 'error',
    object: `ValidatingWebhookConfiguration/${GUARD}`,
    cause: `${cause} ${effect}`,
    steps,
  };
}

async function explain(
  run: DoctorRun,
  { service }: GuardWebhook,
  untrusted: boolean,
): Promise<[string, Step[]]> {
  const backend = service && (await backendOf(run, service));
  if (!backend || backend.gone || backend.deployments.length === 0) {
    const text = [
      `To keep the guard: ${REINSTALL}`,
      'Otherwise delete the configuration that it left behind:',
    ];
    return [
      'The guard does not answer, and its Service or Deployment is gone.',
      [{ text, actions: remove(one(guardConfigurations, { name: GUARD })) }],
    ];
  }
  if (backend.down) return ['The guard does not answer: it has no available replica.', restore(backend)];

  const logs = kubectl(
    'logs',
    `--selector=app.kubernetes.io/name=${GUARD}`,
    ...inNamespace(backend.service.namespace),
    '--tail=20',
  );
  return [
    untrusted
      ? 'The guard is not trusted: its caBundle is empty.'
      : 'The guard runs, but does not answer the API server: its certificate is not trusted, or the network is in the way.',
    [
      { text: ['Its log names a certificate or permission that is at fault:'], actions: [byHand(logs)] },
      {
        text: ['Restart it. If it issues its own certificate, that also rewrites the caBundle:'],
        actions: backend.deployments.flatMap(restart),
      },
      say(
        'If this finding stays: with your own certificate, set the caBundle to its CA. Otherwise let the',
        "control plane reach the guard's port, or set the chart's hostNetwork (EKS with an overlay network).",
      ),
    ],
  ];
}

/** The deletion is a dry run. Even so, the first choice is the namespace that Kubernetes would recreate. */
async function namespaceToProbe(run: DoctorRun, webhook: GuardWebhook): Promise<string | undefined> {
  const covered = await coveredBy(run, webhook);
  const usable = covered.filter(({ name, deleting }) => !deleting && !PERMANENT_NAMESPACES.includes(name));
  return (usable.find(({ name }) => name === 'kube-node-lease') ?? usable[0])?.name;
}
