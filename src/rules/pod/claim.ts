// A claim that has begun to terminate cannot be restored, and goes with its data when the world's pod does.
import type { GameServer } from '../../agones/servers/game-servers.js';
import { readWorlds } from '../../agones/worlds.js';
import { attempt, isUnread, type Unread } from '../../kubernetes/client/unread.js';
import type { Message } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { exemptionIn, readExemptions } from '../live-exemptions.js';
import { deletionOverridden, overrideStep } from '../override.js';
import type { Context } from '../rule.js';
import { unchecked, type Verdict } from '../verdict.js';
import { deleteAfterWait, wayBack } from '../way-back.js';
import { describeGame, judgeWorlds } from '../world-denial.js';
import { NO_MATCH, type NeedDeletion } from './need.js';

const EFFECT = 'loses the save when the match ends';

export async function judgeClaim(
  deletion: NeedDeletion,
  matches: GameServer[],
  context: Context,
): Promise<Verdict> {
  const { kind, object, user, target } = deletion;
  const { name, namespace } = object;
  if (object.override.set) return deletionOverridden(kind, EFFECT);
  const worlds = await attempt(readWorlds(matches, context.cluster.live, context.deadline));
  if (isUnread(worlds)) {
    if (matches.every(({ override }) => override.set))
      return deletionOverridden('GameServer of each match', EFFECT);
    return (
      exemptionIn(await readExemptions(user, namespace, context), EFFECT) ?? mayHoldWorld(deletion, worlds)
    );
  }
  const lastStep = deleteAfterWait(deletion, target);
  const verdict = await judgeWorlds(
    worlds.filter(({ claim }) => claim.name === name),
    {
      code: 'holds-world',
      user,
      action: 'delete it',
      effect: `${EFFECT}, and allows two games on one save`,
      refusal: (world) => ({
        problem: [
          `${kind} ${namespace}/${name} may not be deleted yet: a match on ${describeGame(world)} saves to it, and its deletion could not be undone.`,
        ],
        ...claimWayBack(deletion),
      }),
      lastStep: { ...lastStep, text: [`${lastStep.text.join(' ')} That deletes the save for good.`] },
    },
    context,
  );
  return verdict ?? NO_MATCH;
}

const claimWayBack = (deletion: NeedDeletion): Pick<Message, 'outcome' | 'warnings'> =>
  wayBack(deletion, `no match saves to claim ${clip(deletion.object.name, 29)}. That deletes the save`);

/** The same failed read keeps a world's Fleet from being deleted, and a game that stays must keep its claim. */
function mayHoldWorld(deletion: NeedDeletion, unread: Unread): Verdict {
  const { kind, object, target } = deletion;
  const denial: Message = {
    problem: [
      `${kind} ${object.namespace}/${object.name} may not be deleted yet: a match saves to it, and agones-guard could not check its game (${clip(unread.message, 120)}).`,
    ],
    ...claimWayBack(deletion),
    lead: 'Try again in a moment, or once the match has ended.',
    steps: [],
    override: overrideStep('delete it', `which ${EFFECT}`, target),
  };
  return { ...unchecked('the deletion', unread), denial };
}
