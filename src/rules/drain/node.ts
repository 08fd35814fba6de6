// Deleting a Node takes its pods with it, and no disruption budget is asked.
import { z } from 'zod';
import { unique } from '../../collections.js';
import { describeMatches } from '../../agones/games.js';
import { gamePods } from '../../agones/servers/game-pods.js';
import { readMatchesOn } from '../../agones/servers/matches.js';
import { overrideIn, type Metadata } from '../../kubernetes/client/metadata.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { nodes, parseNode, type Node } from '../../kubernetes/kinds/nodes.js';
import { ALLOW_DELETION, DRAIN_WEBHOOK } from '../../names.js';
import { kubectl } from '../../output/command.js';
import { notDeleted, RETRY, type Message } from '../../output/message.js';
import { fitted } from '../../output/text.js';
import { DRAIN_MINUTES, remove } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { exemptionForInfrastructure, exemptionAdvice } from '../exempt.js';
import { deletionOverridden, overrideMistake, overrideStep } from '../override.js';
import { listOf, metadata, namedObjectIn, userOf, type AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { readScope } from '../scope.js';
import { allow, deniedDeletion, unchecked, type Verdict } from '../verdict.js';

interface NodeDeletion {
  node: Node;
  user: string;
}

const schema = z.object({
  metadata: metadata.extend({ finalizers: listOf(z.string()).nullish() }).optional(),
  status: z
    .object({ conditions: listOf(z.object({ type: z.string(), status: z.string() })).nullish() })
    .nullish(),
});

export function parseNodeDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<NodeDeletion> | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  if (!old) return undefined;
  const [node, user] = [parseNode(old), userOf(request)];
  return {
    object: { apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid },
    subject: { node, user },
    overrideTarget: one(nodes, node),
    earlyVerdict: exemptionForInfrastructure(user, settings) ?? exemption(node, old.metadata),
  };
}

function exemption(node: Node, { finalizers }: Metadata): Verdict | undefined {
  if (node.deleting) return allow('being-deleted', 'the Node is already being deleted');
  if (!node.ready) return allow('node-not-ready', 'the Node is not Ready');
  if (finalizers?.includes('karpenter.sh/termination'))
    return allow('karpenter-drains', 'Karpenter drains the Node before it goes');
  return node.override.set ? deletionOverridden('Node', 'ends any match in progress') : undefined;
}

export async function judgeNode({ node, user }: NodeDeletion, context: Context): Promise<Verdict> {
  const all = await readMatchesOn(node.name, context.cluster.live, context.deadline);
  const candidates = all.filter((match) => !overrideIn(match, ALLOW_DELETION).set);
  const reads = await Promise.all(
    unique(candidates.map(({ namespace = '' }) => namespace)).map((namespace) =>
      attempt(guardedMatchesIn(namespace, candidates, context)),
    ),
  );
  // One confirmed match is enough to deny, even if another namespace could not be read.
  const matches = reads.flatMap((read) => (isUnread(read) ? [] : read));
  const unread = reads.find(isUnread);
  if (matches.length === 0)
    return unread
      ? unchecked('the deletion', unread, true)
      : allow('no-match', 'the Node runs no match that is guarded');
  const loss = describeMatches(matches.length);
  return deniedDeletion(
    'ends-match',
    `deleting the Node ends ${loss}`,
    denialMessage({ node, user }, matches, loss),
    'Drain the node first, which waits for its matches.',
  );
}

async function guardedMatchesIn(
  namespace: string,
  candidates: Metadata[],
  { cluster: { live }, deadline }: Context,
): Promise<Metadata[]> {
  const { selected, hasOverride } = await readScope(DRAIN_WEBHOOK, namespace, live, deadline);
  const own = selected && !hasOverride ? candidates.filter((each) => each.namespace === namespace) : [];
  // A deleted server's game has its grace period to finish in, and that ends with its pod.
  const runs = await Promise.all(
    own.map(
      async ({ name, deletionTimestamp }) =>
        !deletionTimestamp || live.get(gamePods, deadline, name, namespace),
    ),
  );
  return own.filter((_, index) => runs[index]);
}

function denialMessage({ node, user }: NodeDeletion, matches: Metadata[], loss: string): Message {
  const target = one(nodes, node);
  const names = matches.map(({ namespace, name }) => `${namespace ?? ''}/${name}`).sort();
  const flags = ['--ignore-daemonsets', '--delete-emptydir-data', `--timeout=${DRAIN_MINUTES}m`];
  return {
    problem: [
      `Node ${node.name} may not be deleted: it runs ${loss} in progress (${fitted(names, 60)}).`,
      ...overrideMistake(ALLOW_DELETION, node.override),
    ],
    outcome: notDeleted('Node'),
    lead: 'To empty the node and remove it:',
    steps: [
      {
        text: [
          'Drain it. That evicts every pod, with its emptyDir data, and waits for the matches. If it times out, repeat it.',
          "Only a game whose eviction.safe is Always or OnUpgrade is stopped, after its pod's grace period.",
        ],
        commands: [kubectl('drain', node.name, ...flags)],
      },
      { text: ['Delete it:'], commands: remove(target) },
    ],
    override: {
      ...overrideStep('delete it', `which ends ${loss}`, target),
      after: [RETRY, ...exemptionAdvice(user)],
    },
  };
}
