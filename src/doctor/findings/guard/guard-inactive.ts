// The guard fails open, so nothing else shows that it has stopped protecting the cluster.
import { seenIn } from '../../../kubernetes/client/unread.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { deploymentsNamed } from '../../../kubernetes/kinds/deployments.js';
import { namespaces } from '../../../kubernetes/kinds/namespaces.js';
import { GUARD, NAMESPACE_WEBHOOK, STRICT_MATCHES_WEBHOOK } from '../../../names.js';
import { inNamespace, kubectl } from '../../../output/command.js';
import { say, type Step } from '../../../output/message.js';
import {
  guardConfigurations,
  guardMutations,
  type GuardWebhook,
} from '../../../kubernetes/guard/configuration.js';
import { backendOf, isMissing, restartStep, restore } from '../../evidence/backend.js';
import type { Diagnosis, DoctorRun, Found } from '../../run.js';
import { answerOf, guardOf } from '../../evidence/guard.js';
import { missingRights } from './guard-misconfigured.js';

const REINSTALL = "Apply the guard's install.yaml, or upgrade its Helm release, again.";

export const guardInactive: Diagnosis = {
  id: 'guard-inactive',
  async find(run) {
    const guard = await guardOf(run);
    if (!guard) {
      const installed = await run.all(deploymentsNamed(GUARD));
      return installed.length > 0
        ? [found('Its Deployment exists, but its ValidatingWebhookConfiguration does not.', [say(REINSTALL)])]
        : [];
    }
    const { configuration, webhook } = guard;
    // `guard-misconfigured` names that, and there is then no way to ask the guard.
    if (!webhook) return [];
    const { answered, failure, failedRead } = await answerOf(run, guard);
    if (failure?.webhook && failure.webhook !== NAMESPACE_WEBHOOK)
      throw new Error(`webhook ${failure.webhook} failed first: ${failure.detail}`);
    const untrusted = configuration.webhooks.some(
      ({ caBundle }) => !caBundle && (!answered || webhook.caBundle),
    );
    if (failedRead) {
      // The guard tries its lists. One that it lacks the right to is for `guard-misconfigured`.
      const lacking = await run.detail('which rights the guard lacks', missingRights(run, guard));
      const explained = seenIn(lacking).some(({ verb, kind }) => verb === 'list' && !kind.optional);
      return explained ? [] : [await cannotRead(run, webhook, failedRead)];
    }
    if (answered && !untrusted) return [];

    const hasStrictMatches = configuration.webhooks.some(({ name }) => name === STRICT_MATCHES_WEBHOOK);
    const [cause, steps] = await explain(run, webhook, untrusted);
    return [
      found(
        failure ? `${cause} The API server says: ${failure.detail}.` : cause,
        steps,
        webhook.failsClosed,
        hasStrictMatches,
      ),
    ];
  },
};

async function cannotRead(run: DoctorRun, webhook: GuardWebhook, failedRead: string): Promise<Found> {
  const backend = webhook.service && (await backendOf(run, webhook.service));
  const steps = [
    say(
      'If the API server did not answer in time, it or the guard is overloaded: look at that, and stop here.',
      'Otherwise the usual cause is a deleted ServiceAccount, ClusterRole or binding.',
      REINSTALL,
    ),
    restartStep('Restart it, for a new token', backend),
  ];
  return found(`The guard answers, but cannot read the cluster: ${failedRead}.`, steps, webhook.failsClosed);
}

function found(cause: string, steps: Step[], strict = false, strictMatches = false): Found {
  const blocked = [
    ...(strict ? ['every guarded namespace deletion'] : []),
    ...(strictMatches ? ['deleting a Fleet, GameServerSet or GameServer that shows a match'] : []),
  ];
  const effect =
    blocked.length > 0
      ? `In strict mode, that blocks ${blocked.join(', and ')} until it is fixed or this configuration is deleted. For the rest it fails open, so that is not protected.`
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
  if (!backend || isMissing(backend)) {
    // Helm's record of a release goes with its namespace.
    const homeless = service && (await run.get(namespaces, service.namespace))?.deleting !== false;
    const keep = homeless
      ? 'Its namespace is gone, so install it anew: apply its install.yaml, or run `helm install --create-namespace`.'
      : REINSTALL;
    const text = [`To keep the guard: ${keep}`, 'Otherwise delete the configurations that it left behind:'];
    const commands = [guardConfigurations, guardMutations].flatMap((kind) =>
      remove(one(kind, { name: GUARD })),
    );
    return ['The guard does not answer, and its Service or Deployment is gone.', [{ text, commands }]];
  }
  if (backend.state === 'down')
    return ['The guard does not answer: it has no available replica.', restore(backend)];

  const logs = kubectl(
    'logs',
    `--selector=app.kubernetes.io/name=${GUARD}`,
    ...inNamespace(backend.service.namespace),
    '--tail=20',
  );
  return [
    untrusted
      ? 'The guard is not trusted: its caBundle is empty.'
      : 'The guard does not answer the API server: its certificate is not trusted, or the network is in the way.',
    [
      { text: ['Its log names a certificate or permission that is at fault:'], commands: [logs] },
      restartStep('Restart it. If it issues its own certificate, that also rewrites the caBundle', backend),
      say(
        'If this finding stays: with your own certificate, set the caBundle to its CA. Otherwise let the',
        "control plane reach the guard's port, or set the chart's hostNetwork (EKS with an overlay network).",
      ),
    ],
  ];
}
