// Deleting a game pod ends its match, and no disruption budget is asked.
import { z } from 'zod';
import { gamePods, parseGamePod, runs, type GamePod } from '../../agones/servers/game-pods.js';
import { gameServers, isMatch } from '../../agones/servers/game-servers.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { one } from '../../plan/kubectl/target.js';
import { exemptionForInfrastructure } from '../exempt.js';
import { endsMatch } from '../one-match.js';
import { deletionOverridden } from '../override.js';
import { namedObjectIn, ownedMetadata, userOf, type AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { allow, unchecked, type Verdict } from '../verdict.js';
import { exemptionIn, overrideMistakeIn, readExemptions, exemptionOrUnchecked } from '../live-exemptions.js';

interface PodDeletion {
  pod: GamePod;
  user: string;
}

const schema = z.object({ metadata: ownedMetadata.optional() });

export function parsePodDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<PodDeletion> | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  const pod = old && parseGamePod(old);
  if (!pod) return undefined;
  const user = userOf(request);
  return {
    object: { apiVersion: 'v1', kind: 'Pod', name: pod.name, namespace: pod.namespace, uid: pod.uid },
    subject: { pod, user },
    overrideTarget: one(gamePods, pod),
    earlyVerdict: exemptionForInfrastructure(user, settings) ?? exemption(pod),
  };
}

function exemption({ deleting, override }: GamePod): Verdict | undefined {
  if (deleting) return allow('being-deleted', 'the pod is already being deleted');
  return override.set ? deletionOverridden('pod', 'ends any match in progress') : undefined;
}

export async function judgePod({ pod, user }: PodDeletion, context: Context): Promise<Verdict> {
  const [server, exemptions] = await Promise.all([
    attempt(context.cluster.live.get(gameServers, context.deadline, pod.name, pod.namespace)),
    readExemptions(user, pod.namespace, context),
  ]);
  if (isUnread(server))
    return exemptionIn(exemptions, 'ends any match in progress') ?? unchecked('the deletion', server);
  if (!server || !runs(pod, server) || !isMatch(server)) return allow('no-match', 'the pod runs no match');
  if (server.override.set) return deletionOverridden('GameServer', 'ends 1 match');
  const mistake = overrideMistakeIn(exemptions, pod.override, server.override);
  return (
    exemptionOrUnchecked(exemptions, 'ends 1 match') ??
    endsMatch('Pod', { server, target: one(gamePods, pod), user, mistake })
  );
}
