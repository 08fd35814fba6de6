// A Terminating namespace that is blocked. This never advises clearing the namespace's own finalizer: that
// strands its contents in etcd, to reappear with the next of that name.
import { unique } from '../../../collections.js';
import { AGONES_FINALIZERS } from '../../../agones/servers/game-servers.js';
import { attempt, isUnread } from '../../../kubernetes/client/unread.js';
import { removeWith, waitUntil } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { namespaces, type Namespace } from '../../../kubernetes/kinds/namespaces.js';
import { isOverdue, pods, type Pod } from '../../../kubernetes/kinds/pods.js';
import { inNamespace, kubectl } from '../../../output/command.js';
import { say, type Step } from '../../../output/message.js';
import { clip, counted, listed } from '../../../output/text.js';
import { apiServiceUnavailable } from './apiservice-unavailable.js';
import { flatEach, knownCause, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { isOlderThan } from '../../evidence/fleet-servers.js';
import { finalizersOrphaned } from './finalizers-orphaned.js';

/** The longest that a normal deletion takes, with its pods and GameServers. */
const PATIENCE_MS = 5 * 60_000;

/** Kubernetes's own finalizers, as on volumes and load balancers. It releases them during a normal deletion. */
const BUILT_IN_FINALIZER = /(kubernetes|k8s)\.io\/|^(foregroundDeletion|orphan)$/;

export const namespaceStuck: Diagnosis = {
  id: 'namespace-stuck',
  async find(run) {
    const terminating = (await run.namespaces()).filter(({ deleting }) => deleting);
    return flatEach(terminating, (namespace) => check(run, namespace));
  },
};

async function check(run: DoctorRun, { name, conditions, deletedAt = '' }: Namespace): Promise<Found[]> {
  const raised = conditions.filter(({ status }) => status === 'True');
  const said = (type: string): string => raised.find((condition) => condition.type === type)?.message ?? '';
  const named = (type: string, pattern: RegExp): string[] =>
    [...said(type).matchAll(pattern)].map(([, each = '']) => each);
  // From Kubernetes 1.33, pods are deleted first, and the namespace's conditions do not mention them.
  const read = await run.orSkip(namespaceStuck, run.all(pods, name));
  const left = isUnread(read) ? [] : read;
  const overdue = left.filter(isOverdue);
  const onlyOverdue = overdue.length > 0 && overdue.length === left.length;
  const types = unique([
    ...named('NamespaceContentRemaining', /([a-z][a-z0-9.-]*?)\.? has \d+ resource instances/g),
    ...(left.length > 0 ? ['pods'] : []),
  ]).filter((type) => type !== 'pods' || !onlyOverdue);
  const foreign = unique([
    ...named('NamespaceFinalizersRemaining', /(\S+) in \d+ resource instances/g),
    ...left.flatMap((pod) => pod.finalizers),
  ]).filter((finalizer) => !AGONES_FINALIZERS.includes(finalizer) && !BUILT_IN_FINALIZER.test(finalizer));
  const discovery =
    said('NamespaceDeletionDiscoveryFailure') &&
    (await run.orNote(
      'whether apiservice-unavailable is a cause',
      attempt(run.findings(apiServiceUnavailable)),
    ));
  const orphans = await knownCause(run, finalizersOrphaned, [`Namespace/${name}`]);
  const causes = [...(discovery && !isUnread(discovery) ? discovery : []), ...(orphans ? [orphans] : [])];
  const failed = raised.some(({ type }) => type.endsWith('Failure'));
  const certain = causes.length > 0 || failed || isOlderThan(PATIENCE_MS, Date.parse(deletedAt));
  if (!certain && foreign.length === 0) return [];

  const others = listed(causes.map(({ id, object }) => `${id} (${object})`));
  const doubt = certain ? '' : `, unless ${listed(foreign)} is only slow to be released`;
  const reports = raised.map(({ message = '' }) => clip(message, 300)).join('; ');
  const repairs = [
    ...(others ? [say(`Repair ${others}, above.`)] : []),
    ...(types.length > 0 && (foreign.length > 0 || !others) ? [lookAtContents(name, types, foreign)] : []),
    ...(overdue.length > 0 ? [forcePods(name, overdue)] : []),
  ];
  const causedBy = repairs.length === 1 && causes.length === 1 ? causes[0] : undefined;
  const wait: Step = {
    text: ['The deletion then finishes by itself, usually within a minute:'],
    commands: [waitUntil(one(namespaces, { name }), 'deleted')],
  };
  return [
    {
      severity: certain ? 'error' : 'warning',
      object: `Namespace/${name}`,
      cause: `It is stuck in Terminating${others && `, because of ${others}`}${doubt}. Its conditions ${reports ? `say: ${reports}` : 'give no reason.'}`,
      // The cause's repair may create the namespace again, so waiting for its deletion would then never end.
      steps: causedBy?.causedBy
        ? repairs
        : [...(repairs.length > 0 ? repairs : [lookAtNamespace(name)]), wait],
      causedBy,
    },
  ];
}

const FINALIZERS = '-o=custom-columns=KIND:.kind,NAME:.metadata.name,FINALIZERS:.metadata.finalizers';

const lookAtContents = (namespace: string, types: string[], foreign: string[]): Step => ({
  text: [
    `See what is left, and restore the controller that should release ${listed(foreign) || 'it'}.`,
    'If that controller is gone for good, remove its finalizer from these objects:',
  ],
  commands: [kubectl('get', types.join(','), ...inNamespace(namespace), FINALIZERS)],
});

const forcePods = (namespace: string, overdue: Pod[]): Step => ({
  text: [
    `No node has confirmed the end of ${counted(overdue.length, 'pod')}. Restore the node if you can.`,
    'Only for a node that is gone for good. This ends any match that its pods in this namespace still serve:',
  ],
  commands: unique(overdue.flatMap(({ node }) => node ?? []))
    .sort()
    .flatMap((node) =>
      removeWith(['--force'], { resource: pods.resource, namespace, fieldSelector: `spec.nodeName=${node}` }),
    ),
});

const lookAtNamespace = (name: string): Step => ({
  text: ['Fix what its conditions name. If they name nothing, restore the controller of its own finalizer:'],
  commands: [kubectl('get', 'namespace', name, `${FINALIZERS},SPEC:.spec.finalizers`)],
});
