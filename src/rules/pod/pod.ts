// Deleting a game pod ends its match, and no disruption budget is asked.
import { z } from 'zod';
import { DRAIN_MINUTES } from '../../plan/actions/drain-games.js';
import { playedFleets } from '../../agones/fleets.js';
import { gamePods, parseGamePod, runs, type GamePod } from '../../agones/servers/game-pods.js';
import { gameServers, isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import { overrideIn } from '../../kubernetes/client/metadata.js';
import type { CachedReader, Cluster } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import { waitUntil } from '../../plan/kubectl/commands.js';
import { one, type Target } from '../../plan/kubectl/target.js';
import { namespaces, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { exemptWriter, isServiceAccount } from '../exempt.js';
import {
  deleteAnyway,
  deletionOverridden,
  overrideMistake,
  withOverride,
  type WithOverride,
} from '../override.js';
import { namedObjectIn, ownedMetadata, userOf, type AdmissionRequest } from '../request.js';
import { allow, deniedDeletion, unchecked, type Parsed, type RuleSettings, type Verdict } from '../rule.js';

export interface PodDeletion {
  pod: WithOverride<GamePod>;
  /** The verdict, where the request alone shows that it passes. */
  passes?: Verdict;
}

interface PodFacts {
  server?: Read<WithOverride<GameServer>>;
  namespace?: Read<WithOverride<Namespace>>;
}

export const WAIT_FIRST = 'Let its match end first.';

const schema = z.object({ metadata: ownedMetadata.optional() });

export function parsePodDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<PodDeletion> | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  const found = old && parseGamePod(old);
  if (!found) return undefined;
  const pod = Object.assign(found, { override: overrideIn(old.metadata, ALLOW_DELETION) });
  const user = userOf(request);
  return {
    object: { apiVersion: 'v1', kind: 'Pod', name: pod.name, namespace: pod.namespace, uid: pod.uid },
    subject: { pod, passes: exemptWriter(user, settings) ?? exemption(pod, user) },
  };
}

function exemption(pod: WithOverride<GamePod>, user: string): Verdict | undefined {
  if (pod.deleting) return allow('being-deleted', 'the pod is already being deleted');
  if (isServiceAccount(user))
    return allow('by-backend', 'a ServiceAccount deletes a game pod, as Agones and backends do');
  return pod.override.set ? deletionOverridden('pod', 'any match in progress') : undefined;
}

export async function gatherPod(
  { pod, passes }: PodDeletion,
  { live }: Cluster,
  deadline: Deadline,
): Promise<PodFacts> {
  if (passes) return {};
  const [server, namespace] = await Promise.all([
    attempt(live.get(withOverride(gameServers), deadline, pod.name, pod.namespace)),
    attempt(live.get(withOverride(namespaces), deadline, pod.namespace)),
  ]);
  return { server, namespace };
}

export function checkPod({ pod, passes }: PodDeletion, { server, namespace }: PodFacts): Verdict {
  if (passes) return passes;
  if (!server || (!isUnread(server) && !(runs(pod, server) && isMatch(server))))
    return allow('no-match', 'the pod runs no match');
  if (!isUnread(server) && server.override.set) return deletionOverridden('GameServer', '1 match');
  if (!isUnread(namespace) && namespace?.override.set)
    return deletionOverridden('namespace', 'any match in progress');
  if (isUnread(server)) return unchecked('the deletion', server);
  if (isUnread(namespace)) return unchecked('the deletion', namespace, one(gamePods, pod));

  const mistakes = [pod, server, namespace].flatMap((each) =>
    each ? overrideMistake(ALLOW_DELETION, each.override) : [],
  );
  return deniedDeletion(
    'ends-match',
    'deleting the pod ends 1 match',
    denialMessage(pod, server, mistakes.slice(0, 1)),
    WAIT_FIRST,
  );
}

const denialMessage = (pod: GamePod, server: GameServer, mistakes: string[]): Message => ({
  problem: [
    `Deleting Pod ${pod.namespace}/${pod.name} now would end 1 match in progress: its GameServer is ${server.state}.`,
    ...(server.fleet
      ? [`To replace the servers of Fleet ${server.fleet}, change its template, which spares matches.`]
      : []),
    ...mistakes,
  ],
  lead: 'Do this instead.',
  steps: [
    {
      text: [
        ...(server.state === 'Reserved'
          ? ['If the reservation ends unused, the server goes back to Ready: then just delete the pod again.']
          : []),
        'Wait for the match to end. Agones deletes the pod when the server shuts down:',
      ],
      commands: [waitUntil(one(gameServers, server), 'deleted', DRAIN_MINUTES)],
    },
  ],
  override: deleteAnyway(one(gamePods, pod), '1 match'),
});

/** A pod has none of its Fleet's labels, but its name starts with the Fleet's. */
export function podAtStake({ pod, passes }: PodDeletion, cached: CachedReader): Target | undefined {
  if (passes) return undefined;
  const seemsPlayed = playedFleets(cached)?.some(
    ({ namespace, name }) => namespace === pod.namespace && pod.name.startsWith(`${name}-`),
  );
  return seemsPlayed ? one(gamePods, pod) : undefined;
}
