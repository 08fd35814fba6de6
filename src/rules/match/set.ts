// A GameServerSet may not be deleted while its status shows a match. A match that the status does not
// show yet is kept from the garbage collector by the admission policy agones-guard-matches.
import { fleets, gameServerSets, mayHostWorld, type Fleet, type GameServerSet } from '../../agones/fleets.js';
import { mustBeScaled } from '../../agones/drain-on-delete.js';
import { describeMatches } from '../../agones/games.js';
import { gameServers, SET_LABEL } from '../../agones/servers/game-servers.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { halfway } from '../../deadline.js';
import { ALLOW_DELETION } from '../../names.js';
import { notDeleted, say, type Message } from '../../output/message.js';
import { awaitGone, DRAIN_MINUTES, remove, scale, waitUntil } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { isAmong, USERS } from '../exempt.js';
import { deletionOverridden, overrideStep } from '../override.js';
import type { AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { deniedDeletion, overridden, type Verdict } from '../verdict.js';
import { overrideMistakeIn, readExemptions, exemptionOrUnchecked } from '../live-exemptions.js';
import { TWO_GAMES } from '../world-denial.js';
import { NO_MATCH, ORPHANS, parseDeletion, type Deletion } from './deletion.js';
import { readSetsOf } from './fleet.js';

const DRAIN_FIRST = 'Scale it to 0 first, or delete its Fleet.';

type SetDeletion = Deletion<GameServerSet> & { byCollector: boolean };

export function parseSetDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<SetDeletion> | undefined {
  const parsed = parseDeletion('GameServerSet', gameServerSets, request, settings);
  if (!parsed) return undefined;
  const { object, user, target } = parsed.subject;
  const subject = { ...parsed.subject, byCollector: isAmong(user, USERS.collector) && !object.deleting };
  if (subject.byCollector) return { object: parsed.object, subject };
  return {
    ...parsed,
    subject,
    overrideTarget: target,
    earlyVerdict: parsed.earlyVerdict ?? exemption(subject),
  };
}

function exemption({ object, orphans }: SetDeletion): Verdict | undefined {
  if (orphans) return ORPHANS;
  if (object.matches === 0) return NO_MATCH;
  if (object.templateAllowsDeletion)
    return deletionOverridden("set's template", `ends ${describeMatches(object.matches)}`);
  if (!object.override.set) return undefined;
  return overridden(
    'override',
    `the GameServerSet has the override ${ALLOW_DELETION}`,
    'agones-guard: allowed by the override. Its matches run to the end only while the match rule enforces',
  );
}

export async function judgeSet(deletion: SetDeletion, context: Context): Promise<Verdict> {
  const { object: set, target, user } = deletion;
  const { cluster, deadline, enforces } = context;
  const [exemptions, fleet] = await Promise.all([
    readExemptions(user, set.namespace, context),
    // The Fleet only decides which steps are printed, so the verdict does not wait long for it.
    set.fleet ? attempt(cluster.live.get(fleets, halfway(deadline), set.fleet, set.namespace)) : undefined,
  ]);
  const matches = describeMatches(set.matches);
  const { problem = [], ...order } = await safeOrder(deletion, fleet, {
    ...context,
    deadline: halfway(deadline),
  });
  const effect = enforces ? 'leaves its matches to finish without a set' : `ends ${matches}`;
  // The Fleet makes a new set at once, while the match runs on.
  const startsSecondGame = enforces && set.fleet !== undefined && mayHostWorld(set);
  const denial: Message = {
    problem: [
      `GameServerSet ${set.namespace}/${set.name} may not be deleted: it has ${matches} in progress.`,
      ...problem,
      ...overrideMistakeIn(exemptions, set.override),
    ],
    ...order,
    outcome: notDeleted('GameServerSet'),
    override: overrideStep(
      'delete it',
      `which ${effect}${startsSecondGame ? `, and ${TWO_GAMES}` : ''}`,
      target,
    ),
  };
  const reason = `the GameServerSet has ${matches}`;
  return (
    exemptionOrUnchecked(exemptions, `ends ${matches}`) ??
    deniedDeletion('ends-match', reason, denial, DRAIN_FIRST)
  );
}

async function safeOrder(
  { object: set, target }: SetDeletion,
  fleet: Read<Fleet | undefined>,
  context: Context,
): Promise<Partial<Message> & Pick<Message, 'steps'>> {
  const { name, namespace } = set;
  if (!set.fleet && !set.released) {
    const drain = [scale(target, 0), waitUntil(target, { replicas: 0 }, DRAIN_MINUTES)];
    return {
      lead: 'To remove the set and its servers, and let its matches finish:',
      steps: [
        {
          text: ['Scale it to 0, and wait for its matches. If the wait times out, repeat it.'],
          commands: drain,
        },
        { text: ['Delete it:'], commands: remove(target) },
      ],
    };
  }
  if (set.replicas === 0 || !fleet || (!isUnread(fleet) && fleet.deleting)) {
    const servers = { resource: gameServers.resource, namespace, labelSelector: `${SET_LABEL}=${name}` };
    return {
      lead: 'It is already draining, and you can delete it once it is empty.',
      steps: [
        { text: ['Wait for its matches. If this times out, repeat it.'], commands: [awaitGone(servers)] },
      ],
    };
  }
  const sets = isUnread(fleet) ? fleet : await readSetsOf(fleet, context);
  const retire =
    context.enforces && !isUnread(fleet) && !isUnread(sets) && !mustBeScaled(fleet, [set, ...sets])
      ? {
          text: ['Delete the Fleet. Idle servers go, and matches run to their end.'],
          commands: remove(one(fleets, fleet)),
        }
      : say('Remove its autoscaler, and scale the Fleet to 0.');
  return {
    problem: [`Fleet ${set.fleet ?? ''} owns it. To replace its servers, change the Fleet's template.`],
    lead: 'Go on only if you want to remove the WHOLE Fleet:',
    steps: [retire],
  };
}
