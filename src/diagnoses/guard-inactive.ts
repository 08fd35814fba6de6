// The guard fails open, so nothing else shows that it has stopped protecting the cluster.
import { guardDeployments } from '../cluster/doctor-kinds.js';
import { guardConfigurations, type GuardWebhook } from '../cluster/own-objects.js';
import { inNamespace, kubectl, remove, say, type Step } from '../explain/command.js';
import { GUARD, NAMESPACE_WEBHOOK } from '../names.js';
import { PERMANENT_NAMESPACES } from '../rules/namespace-deletion.js';
import { backendOf, restart, restore } from './backend.js';
import { coveredBy } from './coverage.js';
import type { Diagnosis, Examination, Found } from './examination.js';

const REINSTALL = "Apply the guard's install.yaml, or upgrade its Helm release, again.";

export const guardInactive: Diagnosis = {
  id: 'guard-inactive',
  async run(exam) {
    const configuration = await exam.get(guardConfigurations, GUARD);
    const webhook = configuration?.webhooks.find(({ name }) => name === NAMESPACE_WEBHOOK);
    if (!configuration) {
      const installed = await exam.all(guardDeployments);
      return installed.length > 0
        ? [found('Its Deployment exists, but its ValidatingWebhookConfiguration does not.', [say(REINSTALL)])]
        : [];
    }
    const namespace = webhook && (await namespaceToProbe(exam, webhook));
    if (!webhook || !namespace)
      throw new Error("the guard's configuration covers no namespace that could be used to ask it");

    const { answered, failure, failedRead } = await exam.probes.reachGuard(namespace);
    if (failure?.webhook && failure.webhook !== NAMESPACE_WEBHOOK)
      throw new Error(`webhook ${failure.webhook} failed first: ${failure.detail}`);
    const untrusted = configuration.webhooks.some(
      ({ caBundle }) => !caBundle && (!answered || webhook.caBundle),
    );
    if (failedRead) return [await cannotRead(exam, webhook, failedRead)];
    if (answered && !untrusted) return [];

    const [cause, steps] = await explain(exam, webhook, untrusted);
    return [
      found(failure ? `${cause} The API server says: ${failure.detail}.` : cause, steps, webhook.failsClosed),
    ];
  },
};

async function cannotRead(exam: Examination, webhook: GuardWebhook, failedRead: string): Promise<Found> {
  const backend = webhook.service && (await backendOf(exam, webhook.service));
  const steps = [
    say('The usual cause is a deleted ServiceAccount, ClusterRole or binding.', REINSTALL),
    { text: ['Restart it, for a new token:'], commands: backend?.deployments.flatMap(restart) ?? [] },
  ];
  return found(`The guard answers, but cannot read the cluster: ${failedRead}.`, steps, webhook.failsClosed);
}

function found(cause: string, steps: Step[], strict = false): Found {
  const effect = strict
    ? 'In strict mode, that blocks every guarded namespace deletion until it is mended or this configuration is deleted. For Fleets it fails open, so they are not protected.'
    : 'The guard fails open, so nothing is protected.';
  return {
    severity: 'error',
    object: `ValidatingWebhookConfiguration/${GUARD}`,
    cause: `${cause} ${effect}`,
    steps,
  };
}

async function explain(
  exam: Examination,
  { service }: GuardWebhook,
  untrusted: boolean,
): Promise<[string, Step[]]> {
  const backend = service && (await backendOf(exam, service));
  if (!backend || backend.gone || backend.deployments.length === 0) {
    const text = [
      `To keep the guard: ${REINSTALL}`,
      'Otherwise delete the configuration that it left behind:',
    ];
    return [
      'The guard does not answer, and its Service or Deployment is gone.',
      [{ text, commands: [remove('validatingwebhookconfiguration', GUARD)] }],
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
      { text: ['Its log names a certificate or permission that is at fault:'], commands: [logs] },
      {
        text: ['Restart it. If it issues its own certificate, that also rewrites the caBundle:'],
        commands: backend.deployments.flatMap(restart),
      },
      say(
        'If this finding stays: with your own certificate, set the caBundle to its CA. Otherwise let the',
        "control plane reach the guard's port, or set the chart's hostNetwork (EKS with an overlay network).",
      ),
    ],
  ];
}

/** The deletion is a dry run. Even so, the first choice is the namespace that Kubernetes would recreate. */
async function namespaceToProbe(exam: Examination, webhook: GuardWebhook): Promise<string | undefined> {
  const covered = await coveredBy(exam, webhook);
  const usable = covered.filter(({ name, deleting }) => !deleting && !PERMANENT_NAMESPACES.includes(name));
  return (usable.find(({ name }) => name === 'kube-node-lease') ?? usable[0])?.name;
}
