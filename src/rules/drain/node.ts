// Deleting a Node takes its pods with it, and no disruption budget is asked.
import { z } from 'zod';
import { DRAIN_MINUTES } from '../../plan/actions/drain-games.js';
import { playedFleets } from '../../agones/fleets.js';
import { describeMatches } from '../../agones/games.js';
import { readMatchesOn } from '../../agones/servers/matches.js';
import { overrideIn, type Metadata } from '../../kubernetes/client/metadata.js';
import type { CachedReader, Cluster } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, seenIn, type Read, type Unread } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import { remove } from '../../plan/kubectl/commands.js';
import { one, type Target } from '../../plan/kubectl/target.js';
import { nodes, parseNode, type Node } from '../../kubernetes/kinds/nodes.js';
import { ALLOW_DELETION } from '../../names.js';
import { kubectl } from '../../output/command.js';
import type { Message } from '../../output/message.js';
import { fitted, unique } from '../../output/text.js';
import { exemptWriter, isServiceAccount } from '../exempt.js';
import { deleteAnyway, deletionOverridden, overrideMistake, type WithOverride } from '../override.js';
import { listOf, metadata, namedObjectIn, userOf, type AdmissionRequest } from '../request.js';
import { allow, deniedDeletion, unchecked, type Parsed, type RuleSettings, type Verdict } from '../rule.js';
import { readScope } from './scope.js';

export interface NodeDeletion {
  node: WithOverride<Node>;
  /** The verdict, where the request alone shows that it passes. */
  passes?: Verdict;
}

export const DRAIN_FIRST = 'Drain the node first, which waits for its matches.';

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
  const node = Object.assign(parseNode(old), { override: overrideIn(old.metadata, ALLOW_DELETION) });
  const user = userOf(request);
  return {
    object: { apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid },
    subject: { node, passes: exemptWriter(user, settings) ?? exemption(node, old.metadata, user) },
  };
}

function exemption(node: WithOverride<Node>, { finalizers }: Metadata, user: string): Verdict | undefined {
  if (user.startsWith('system:') && user !== 'system:admin' && !isServiceAccount(user))
    return allow('by-provider', "the writer is named as a cloud's controllers are");
  if (node.deleting) return allow('being-deleted', 'the Node is already being deleted');
  if (!node.ready) return allow('node-not-ready', 'the Node is not Ready');
  if (finalizers?.includes('karpenter.sh/termination'))
    return allow('karpenter-drains', 'Karpenter drains the Node before it goes');
  return node.override.set ? deletionOverridden('Node', 'any match in progress') : undefined;
}

interface NodeFacts {
  /** Those on it that the rule is on for. */
  matches: Read<Metadata[]>;
  /** It also runs matches in a namespace whose settings could not be read. */
  unread?: Unread;
}

export async function gatherNode(
  { node, passes }: NodeDeletion,
  { live }: Cluster,
  deadline: Deadline,
): Promise<NodeFacts> {
  const all = passes ? [] : await attempt(readMatchesOn(node.name, live, deadline));
  if (isUnread(all)) return { matches: all };
  const matches = all.filter((match) => !overrideIn(match, ALLOW_DELETION).set);
  const guardedIn = async (namespace: string): Promise<Metadata[]> => {
    const { selected, hasOverride } = await readScope(namespace, live, deadline);
    return selected && !hasOverride ? matches.filter((match) => match.namespace === namespace) : [];
  };
  const names = unique(matches.map(({ namespace = '' }) => namespace));
  const guarded = await Promise.all(names.map((name) => attempt(guardedIn(name))));
  return { matches: guarded.flatMap((each) => seenIn(each)), unread: guarded.find(isUnread) };
}

/** A Fleet's status does not say where its matches run, so it may be any Node. */
export function nodeAtStake({ node, passes }: NodeDeletion, cached: CachedReader): Target | undefined {
  return !passes && playedFleets(cached)?.length ? one(nodes, node) : undefined;
}

export function checkNode({ node, passes }: NodeDeletion, { matches, unread }: NodeFacts): Verdict {
  if (passes) return passes;
  if (isUnread(matches)) return unchecked('the deletion', matches);
  if (matches.length === 0)
    return unread
      ? unchecked('the deletion', unread, one(nodes, node))
      : allow('no-match', 'the Node runs no match that is guarded');
  const loss = describeMatches(matches.length);
  return deniedDeletion(
    'ends-match',
    `deleting the Node ends ${loss}`,
    denialMessage(node, matches, loss),
    DRAIN_FIRST,
  );
}

function denialMessage(node: WithOverride<Node>, matches: Metadata[], loss: string): Message {
  const target = one(nodes, node);
  const names = matches.map(({ namespace, name }) => `${namespace ?? ''}/${name}`).sort();
  const flags = ['--ignore-daemonsets', '--delete-emptydir-data', `--timeout=${DRAIN_MINUTES}m`];
  return {
    problem: [
      `Deleting Node ${node.name} now would end ${loss} in progress: ${fitted(names, 76)}.`,
      ...overrideMistake(ALLOW_DELETION, node.override),
    ],
    lead: 'Do this instead, in order.',
    steps: [
      {
        text: [
          "Drain it. That waits for each match, unless its server's eviction.safe lets a drain end it.",
          'Other pods on the node lose their scratch data (emptyDir) too. If it times out, repeat it:',
        ],
        commands: [kubectl('drain', node.name, ...flags)],
      },
      { text: ['Delete it, once the drain has succeeded:'], commands: remove(target) },
    ],
    override: deleteAnyway(target, loss),
  };
}
