// A Terminating namespace that is blocked. This never advises clearing the namespace's own finalizer: that
// strands its contents in etcd, to reappear with the next of that name.
import { AGONES_FINALIZERS } from '../../../agones/servers/game-servers.js';
import { seenIn } from '../../../kubernetes/client/unread.js';
import { removeWith, waitUntil } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { namespaces, type Namespace } from '../../../kubernetes/kinds/namespaces.js';
import { isOverdue, pods, type Pod } from '../../../kubernetes/kinds/pods.js';
import { inNamespace, kubectl } from '../../../output/command.js';
import type { Finding } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip, counted, listed, unique } from '../../../output/text.js';
import { apiServiceUnavailable } from './apiservice-unavailable.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { finalizersOrphaned } from './finalizers-orphaned.js';

/** Pods and GameServers take a while to end. After this, waiting is no longer an explanation. */
const PATIENCE_MS = 5 * 60_000;

/** Such as those of volumes and load balancers, which are released in the normal course of a deletion. */
const BUILT_IN_FINALIZER = /(kubernetes|k8s)\.io\/|^(foregroundDeletion|orphan)$/;

/** What a namespace's deletion waits for. */
interface Holdups {
  /** The conditions' messages. */
  reports: string[];
  failed: boolean;
  /** Other findings. */
  causes: Finding[];
  /** Resources that have objects left, other than overdue pods. */
  types: string[];
  /** Finalizers that are neither Agones's nor built in. */
  foreign: string[];
  overdue: Pod[];
}

export const namespaceStuck: Diagnosis = {
  id: 'namespace-stuck',
  async find(run) {
    const terminating = (await run.namespaces()).filter(({ deleting }) => deleting);
    return flatEach(terminating, async (namespace) => check(namespace, await holdupsOf(run, namespace)));
  },
};

async function holdupsOf(run: DoctorRun, { name, conditions }: Namespace): Promise<Holdups> {
  const raised = conditions.filter(({ status }) => status === 'True');
  const said = (type: string): string => raised.find((condition) => condition.type === type)?.message ?? '';
  const named = (type: string, pattern: RegExp): string[] =>
    [...said(type).matchAll(pattern)].map(([, each = '']) => each);
  // From Kubernetes 1.33 pods go first, and the conditions do not count them.
  const left = seenIn(await run.partOf(namespaceStuck, run.all(pods, name)));
  const overdue = left.filter(isOverdue);
  const onlyOverdue = overdue.length > 0 && overdue.length === left.length;
  const types = [
    ...named('NamespaceContentRemaining', /([a-z][a-z0-9.-]*?)\.? has \d+ resource instances/g),
    ...(left.length > 0 ? ['pods'] : []),
  ];
  const finalizers = [
    ...named('NamespaceFinalizersRemaining', /(\S+) in \d+ resource instances/g),
    ...left.flatMap((pod) => pod.finalizers),
  ];
  const causes = [
    ...(said('NamespaceDeletionDiscoveryFailure') ? await run.causes(apiServiceUnavailable) : []),
    ...(await run.causes(finalizersOrphaned)).filter(({ object }) => object === `Namespace/${name}`),
  ];
  return {
    reports: raised.map(({ message = '' }) => clip(message, 300)),
    failed: raised.some(({ type }) => type.endsWith('Failure')),
    causes,
    types: unique(types).filter((type) => type !== 'pods' || !onlyOverdue),
    foreign: unique(finalizers).filter(
      (finalizer) => !AGONES_FINALIZERS.includes(finalizer) && !BUILT_IN_FINALIZER.test(finalizer),
    ),
    overdue,
  };
}

function check({ name, deletedAt = '' }: Namespace, holdups: Holdups): Found[] {
  const { reports, failed, foreign } = holdups;
  const causes = holdups.causes.map(({ id, object }) => `${id} (${object})`);
  const certain = causes.length > 0 || failed || Date.now() - Date.parse(deletedAt) > PATIENCE_MS;
  if (!certain && foreign.length === 0) return [];

  const because = causes.length > 0 ? `, because of ${listed(causes)}` : '';
  const doubt = certain ? '' : `, unless ${listed(foreign)} is only slow to be released`;
  const details =
    reports.length > 0 ? `Its conditions say: ${reports.join('; ')}` : 'Its conditions give no reason.';
  const repairs = [
    ...(causes.length > 0 ? [say(`Repair ${listed(causes)}, above.`)] : []),
    ...finalizerSteps(name, holdups),
    ...podSteps(name, holdups.overdue),
  ];
  return [
    {
      severity: certain ? 'error' : 'warning',
      object: `Namespace/${name}`,
      causedBy: repairs.length === 1 && causes.length === 1 ? holdups.causes[0] : undefined,
      cause: `It is stuck in Terminating${because}${doubt}. ${details}`,
      steps: [
        ...(repairs.length > 0 ? repairs : [lookAtNamespace(name)]),
        {
          text: ['The deletion then finishes by itself, usually within a minute:'],
          commands: [waitUntil(one(namespaces, { name }), 'deleted')],
        },
      ],
    },
  ];
}

const FINALIZERS = '-o=custom-columns=KIND:.kind,NAME:.metadata.name,FINALIZERS:.metadata.finalizers';

function finalizerSteps(namespace: string, { types, foreign, causes }: Holdups): Step[] {
  if (types.length === 0 || (foreign.length === 0 && causes.length > 0)) return [];
  return [
    {
      text: [
        `See what is left, and restore the controller that should release ${listed(foreign) || 'it'}.`,
        'If that controller is gone for good, remove its finalizer from these objects:',
      ],
      commands: [kubectl('get', types.join(','), ...inNamespace(namespace), FINALIZERS)],
    },
  ];
}

function podSteps(namespace: string, overdue: Pod[]): Step[] {
  if (overdue.length === 0) return [];
  const nodes = unique(overdue.flatMap(({ node }) => node ?? [])).sort();
  return [
    {
      text: [
        `No node has confirmed the end of ${counted(overdue.length, 'pod')}. Restore the node if you can.`,
        'Only for a node that is gone for good. This ends any match that its pods in this namespace still serve:',
      ],
      commands: nodes.flatMap((node) =>
        removeWith(['--force'], {
          resource: pods.resource,
          namespace,
          fieldSelector: `spec.nodeName=${node}`,
        }),
      ),
    },
  ];
}

const lookAtNamespace = (name: string): Step => ({
  text: ['Fix what its conditions name. If they name nothing, restore the controller of its own finalizer:'],
  commands: [kubectl('get', 'namespace', name, `${FINALIZERS},SPEC:.spec.finalizers`)],
});
