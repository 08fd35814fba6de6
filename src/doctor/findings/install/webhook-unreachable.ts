// Agones's webhooks fail closed, so while the API server cannot reach them no game can be created.
import { webhookTargets } from '../../../plan/actions/abandon-games.js';
import { gameServers } from '../../../agones/servers/game-servers.js';
import { webhookCalls } from '../../../agones/install/installation.js';
import { renderingOf, type WebhookConfiguration } from '../../../agones/install/parts.js';
import { ApiError } from '../../../kubernetes/client/call.js';
import type { WebhookFailure } from '../../../kubernetes/client/probes.js';
import { attempt, ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { describeOwner } from '../../../kubernetes/deploy-tools/ownership.js';
import { patch, remove } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { deployments } from '../../../kubernetes/kinds/deployments.js';
import { namespaces } from '../../../kubernetes/kinds/namespaces.js';
import type { Finding } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip } from '../../../output/text.js';
import { NO_HOOKS, renderCertificate } from '../../../plan/reinstall.js';
import { backendOf, restartStep, restore, rollout, type Backend } from '../../evidence/backend.js';
import { controllerRbacMissing } from './controller-rbac-missing.js';
import { knownCause, seeAbove, type Diagnosis, type DoctorRun } from '../../run.js';
import { installIncomplete } from './install-incomplete.js';

type Explanation = [cause: string, steps: Step[], causedBy?: Finding];

export const webhookUnreachable: Diagnosis = {
  id: 'webhook-unreachable',
  async find(run) {
    // A user with rights in one namespace cannot list the webhooks, but can still make the dry run.
    const readable = await (run.scope ? ifPermitted(run.agonesWebhooks()) : run.agonesWebhooks());
    if (!isUnread(readable) && readable.length === 0) return [];
    const configurations = isUnread(readable) ? [] : readable;
    const failure = await run.orSkip(webhookUnreachable, createGameServer(run));
    if (!failure) return [];
    const { webhook, detail }: WebhookFailure = isUnread(failure) ? { detail: '' } : failure;
    if (webhook && !webhook.endsWith('.agones.dev'))
      throw new Error(`webhook ${webhook}, which is not Agones's, failed first: ${detail}`);

    // With two installs, the URL in the error says whose Service failed.
    const all = configurations.flatMap(({ services }) => services);
    const service =
      all.find(({ name, namespace }) => detail.includes(`//${name}.${namespace}.svc`)) ?? all[0];
    const backend = service && (await backendOf(run, service));
    // If the dry run could not be made, only a missing Service or an unavailable Deployment proves a fault.
    if (isUnread(failure) && backend?.state !== 'gone' && backend?.state !== 'down') return [];
    const advice = isUnread(readable)
      ? `Have someone with rights in the whole cluster run \`agones-guard doctor\` (${readable.message}).`
      : "Restore what serves the URL in Agones's webhook configurations.";
    const [cause, steps, causedBy]: Explanation = backend
      ? await explain(run, detail, backend, configurations)
      : ['It does not answer.', [say(advice)]];
    return [
      {
        severity: 'error',
        object: `Webhook/${webhook ?? '*.agones.dev'}`,
        cause: `${cause} Until that is fixed, no GameServer or Fleet can be created.${detail && ` The API server says: ${clip(detail, 400)}`}`,
        steps,
        causedBy,
      },
    ];
  },
};

/** Creates a GameServer as a dry run. If a webhook or the schema rejects it, the webhook still answered. */
async function createGameServer(run: DoctorRun): Promise<WebhookFailure | undefined> {
  const home = await attempt(run.get(namespaces, run.namespace));
  const namespace = isUnread(home) || home?.deleting === false ? run.namespace : 'default';
  const body = {
    apiVersion: 'agones.dev/v1',
    kind: 'GameServer',
    metadata: { generateName: 'agones-guard-probe-' },
    spec: {
      ports: [{ name: 'default', containerPort: 7654 }],
      template: { spec: { containers: [{ name: 'probe', image: 'probe' }] } },
    },
  };
  try {
    return (await run.probes.dryRun({ verb: 'create', resource: gameServers.resource, namespace, body }))
      .failure;
  } catch (error) {
    if (error instanceof ApiError && error.problem === 'error' && (error.status ?? 500) < 500)
      return undefined;
    throw error;
  }
}

async function explain(
  run: DoctorRun,
  detail: string,
  backend: Backend,
  configurations: WebhookConfiguration[],
): Promise<Explanation> {
  const { label, service, state } = backend;
  const isOut = !['up', 'unknown'].includes(state) || /no endpoints|connection refused/.test(detail);
  const incomplete = isOut ? await knownCause(run, installIncomplete) : undefined;
  const outage = `Its ${label} ${state === 'gone' ? 'is gone' : 'has no endpoints'}.`;
  if (incomplete) return [outage, [seeAbove(incomplete)], incomplete];
  if (state === 'gone') {
    const stale = configurations.filter((each) => webhookCalls(each, service.namespace));
    const step = {
      text: ['Delete the configurations that Agones left behind:'],
      commands: webhookTargets(stale).flatMap((target) => remove(target)),
      after: [`To have Agones back, install it again once the other findings have gone. ${NO_HOOKS}`],
    };
    return [outage, [step]];
  }
  if (detail.includes('Address is not allowed')) return useHostNetwork(backend);
  if (detail.includes('x509:'))
    return [certificateFault(detail, service.namespace), renewCertificate(backend, configurations)];
  // The pattern skips "timeout=", since every webhook error quotes a URL that ends in ?timeout=10s.
  if (state !== 'down' && /timeout(?!=)|deadline exceeded/i.test(detail)) return FIREWALL;
  const rbac = await knownCause(run, controllerRbacMissing);
  if (rbac) return [`Its ${label} has no endpoints, because of ${rbac.id}.`, [seeAbove(rbac)], rbac];
  return [isOut ? outage : `Its ${label} does not answer properly.`, restore(backend)];
}

const FIREWALL: Explanation = [
  'The call hits a timeout, as when a firewall stands between the control plane and the nodes.',
  [
    say(
      "Let the control plane reach the nodes on the webhook's port, which is TCP 8081 unless you changed it.",
      'A private GKE cluster allows only 443 and 10250 by default. Check NetworkPolicies too.',
    ),
  ],
];

function certificateFault(detail: string, namespace: string): string {
  if (detail.includes('has expired')) return 'Its certificate has expired, or is not valid yet.';
  if (detail.includes('is valid for'))
    return `Its certificate was made for another namespace than ${namespace}.`;
  return "Its certificate is not the one that the webhook's caBundle trusts.";
}

export function renewCertificate(backend: Backend, configurations: WebhookConfiguration[]): Step[] {
  const { release, owner } = configurations.find((each) => each.release ?? each.owner) ?? {};
  const renderings = [
    ...backend.deployments.map(renderingOf),
    ...configurations.map(({ rendering }) => rendering),
  ];
  const upgrade = owner
    ? `Have ${describeOwner(owner)} render Agones's chart again`
    : release && `Upgrade the Helm release ${release.name} with your own chart version and values`;
  return [
    upgrade
      ? say(
          `${upgrade}, which issues a new certificate.`,
          'If you supply that yourself, or through cert-manager, renew it there.',
        )
      : renderCertificate(backend.service.namespace, renderings.find(Boolean)),
    restartStep('Then have the webhook server load it', backend.deployments),
  ];
}

function useHostNetwork(backend: Backend): Explanation {
  const body = { spec: { template: { spec: { hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' } } } };
  const step = {
    text: ['Run the webhook server with hostNetwork. It needs ports 8080 and 8081 free on its nodes:'],
    commands: backend.deployments.flatMap((each) => [
      patch(one(deployments, each), body),
      rollout('status', each),
    ]),
    after: ["To make that last, set agones.extensions.hostNetwork=true in the values of Agones's chart."],
  };
  return [
    'The control plane cannot reach pod addresses, as on EKS with an overlay network (Cilium, Calico).',
    [step],
  ];
}
