// A claim that has begun to terminate cannot be restored, and goes with its data when the world's pod does.
import type { GameServer } from '../../agones/servers/game-servers.js';
import { readWorlds } from '../../agones/worlds.js';
import { deletionOverridden } from '../override.js';
import type { Context } from '../rule.js';
import type { Verdict } from '../verdict.js';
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
  const worlds = await readWorlds(matches, context.cluster.live, context.deadline);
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
        ...wayBack(deletion, `no match saves to claim ${name}. That deletes the save`),
      }),
      lastStep: { ...lastStep, text: [`${lastStep.text.join(' ')} That deletes the save for good.`] },
    },
    context,
  );
  return verdict ?? NO_MATCH;
}
