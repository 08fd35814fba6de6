// For most requests the guard fails open, so nothing else shows that it has stopped protecting the cluster.
import { attempt, isUnread } from '../../../kubernetes/client/unread.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { deploymentsNamed } from '../../../kubernetes/kinds/deployments.js';
import { GUARD } from '../../../names.js';
import { inNamespace, kubectl, type Command } from '../../../output/command.js';
import { say, type Step } from '../../../output/message.js';
import { listed } from '../../../output/text.js';
import {
  guardConfigurations,
  guardMutations,
  isGuardWebhook,
} from '../../../kubernetes/guard/configuration.js';
import { admissionPolicies, policyBindings } from '../../../kubernetes/guard/policies.js';
import type { Kind } from '../../../kubernetes/client/kind.js';
import { backendOf, restartStep, restore, type Backend } from '../../evidence/backend.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { answerOf, guardOf, type GuardAnswer, type InstalledGuard } from '../../evidence/guard.js';
import { isActive } from '../../evidence/install.js';
import { missingRights, REINSTALL } from './guard-misconfigured.js';

type Explanation = [cause: string, steps: Step[]];

/** What the API server refuses while a webhook that fails closed cannot answer, by the start of its name. */
const REFUSED: Partial<Record<string, string>> = {
  'required-namespaces': "Agones's namespace (with strict, any guarded namespace)",
  'required-matches': "a match's GameServer, a locked Fleet",
  'required-releases': "a deleted Fleet's set that has a match",
  'required-uninstall': 'a CRD of Agones',
};

export const guardInactive: Diagnosis = {
  id: 'guard-inactive',
  async find(run) {
    const guard = await guardOf(run);
    if (!guard) return withoutConfiguration(run);
    // `guard-misconfigured` names a missing webhook, and there is then no way to ask the guard.
    const [cause, steps] = (guard.webhook && (await examine(run, guard))) ?? [];
    if (!cause || !steps) return [];
    const { name, webhooks } = guard.configuration;
    const refused = webhooks.flatMap((each) => REFUSED[each.name.split('.')[0] ?? ''] ?? []);
    const effect =
      refused.length > 0
        ? `Meanwhile the API server refuses to delete ${listed(refused)}. For everything else the guard fails open, so that is not protected.`
        : 'The guard fails open, so nothing is protected.';
    const rename = say('Repair guard-misconfigured first, below.');
    return [found(`${cause} ${effect}`, name === GUARD ? steps : [rename], name)];
  },
};

const found = (cause: string, steps: Step[], name = GUARD): Found => ({
  severity: 'error',
  object: `ValidatingWebhookConfiguration/${name}`,
  cause,
  steps,
});

async function withoutConfiguration(run: DoctorRun): Promise<Found[]> {
  if ((await run.all(deploymentsNamed(GUARD))).length > 0) {
    const cause =
      'Its Deployment exists, but its ValidatingWebhookConfiguration does not, so nothing is protected.';
    return [found(cause, [say(REINSTALL)])];
  }
  const steps = await removeLeftovers(run);
  const cause = 'The guard has gone, but has left a part of itself, which the API server still applies.';
  return steps.length > 0 ? [found(cause, [say(`To keep the guard: ${INSTALL}`), ...steps])] : [];
}

const INSTALL = 'Install it anew: apply its install.yaml, or run `helm install --create-namespace`.';

async function removeLeftovers(run: DoctorRun): Promise<Step[]> {
  const removal = (...kinds: Kind<{ name: string }>[]): Promise<Command[]> =>
    flatEach(kinds, async (kind) => {
      const left = await run.orNote(`which ${kind.resource.plural} are the guard's`, attempt(run.all(kind)));
      return isUnread(left) ? [] : remove(named(kind.resource, left));
    });
  return [
    {
      text: ['Otherwise delete the webhook configurations that it left behind:'],
      commands: await removal(guardConfigurations, guardMutations),
    },
    {
      text: [
        'To be without the guard, delete its admission policies. They keep the garbage collector from deleting a match.',
        'This ends any match whose set the guard did not release, so first follow any note below on a deleted Fleet:',
      ],
      commands: await removal(policyBindings, admissionPolicies),
    },
  ].filter(({ commands }) => commands.length > 0);
}

async function examine(run: DoctorRun, guard: InstalledGuard): Promise<Explanation | undefined> {
  const { configuration, webhook } = guard;
  const asked = await run.orSkip(guardInactive, answerOf(run, guard));
  const answer = isUnread(asked) ? undefined : asked;
  const { settings, failure, failedRead }: GuardAnswer = answer ?? {};
  if (failure?.webhook && !isGuardWebhook(failure.webhook))
    throw new Error(`webhook ${failure.webhook} failed first: ${failure.detail}`);
  const untrusted = configuration.webhooks.some(
    ({ caBundle }) => !caBundle && (!settings || webhook?.caBundle),
  );
  if (settings && !untrusted && !failedRead) return undefined;

  const backend = webhook?.service && (await backendOf(run, webhook.service));
  if (failedRead) return cannotRead(run, guard, failedRead, backend);
  // If the guard could not be asked, only a missing Service or an unavailable Deployment proves a fault.
  if (!answer && !untrusted && !['gone', 'empty', 'down'].includes(backend?.state ?? '')) return undefined;
  const [cause, steps] = await explain(run, backend, untrusted);
  return [failure ? `${cause} The API server says: ${failure.detail}.` : cause, steps];
}

async function cannotRead(
  run: DoctorRun,
  guard: InstalledGuard,
  failedRead: string,
  backend?: Backend,
): Promise<Explanation | undefined> {
  // If the guard lacks the right to a list, that explains the failed read, and `guard-misconfigured` reports it.
  const lacking = await run.orNote('which rights the guard lacks', attempt(missingRights(run, guard)));
  if (!isUnread(lacking) && lacking.some(({ verb }) => verb === 'list')) return undefined;
  const steps = [
    say(
      'If the API server did not answer in time, it or the guard is overloaded: look at that, and stop here.',
      'Otherwise the usual cause is a deleted ServiceAccount, ClusterRole or binding.',
      REINSTALL,
    ),
    restartStep('Restart it, for a new token', backend?.deployments),
  ];
  return [`The guard answers, but cannot read the cluster: ${failedRead}.`, steps];
}

async function explain(
  run: DoctorRun,
  backend: Backend | undefined,
  untrusted: boolean,
): Promise<Explanation> {
  if (!backend || backend.state === 'gone' || backend.state === 'empty') {
    // Helm's record of a release goes with its namespace.
    const lostItsNamespace = backend && !(await isActive(run, backend.service.namespace));
    const keep = say(`To keep the guard: ${lostItsNamespace ? INSTALL : REINSTALL}`);
    return [
      'The guard does not answer, and its Service or Deployment is gone.',
      [keep, ...(await removeLeftovers(run))],
    ];
  }
  if (backend.state === 'down')
    return ['The guard does not answer: it has no available replica.', restore(backend)];

  const pods = [`--selector=app.kubernetes.io/name=${GUARD}`, ...inNamespace(backend.service.namespace)];
  return [
    untrusted
      ? 'The guard is not trusted: its caBundle is empty.'
      : 'The guard does not answer the API server: its certificate is not trusted, or the network is in the way.',
    [
      {
        text: ['Its log names a certificate or permission that is at fault:'],
        commands: [kubectl('logs', ...pods, '--tail=20')],
      },
      restartStep(
        'Restart it. If it issues its own certificate, that also rewrites the caBundle',
        backend.deployments,
      ),
      say(
        'If this finding stays: with your own certificate, set the caBundle to its CA. Otherwise let the',
        "control plane reach the guard's port, or set the chart's hostNetwork (EKS with an overlay network).",
      ),
    ],
  ];
}
