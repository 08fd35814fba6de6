// Without its pod's ServiceAccount, or that account's binding, a match can no longer tell Agones that it has ended.
import { describeMatches } from '../../agones/games.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { attempt } from '../../kubernetes/client/unread.js';
import { PRUNE_LAST } from '../../kubernetes/deploy-tools/argo-cd.js';
import { exemptionOrUnchecked, overrideMistakeIn, readExemptions } from '../live-exemptions.js';
import { deletionOverridden } from '../override.js';
import type { Context } from '../rule.js';
import { allow, deniedDeletion, type Verdict } from '../verdict.js';
import { revertAdvice } from '../way-back.js';
import { accountMessage } from './account-message.js';
import { readGamesUsing } from './account-users.js';
import type { NeedDeletion } from './need.js';
import { readApplication, whyRefusePrune } from './prune.js';

const cutsOff = (matches: GameServer[]): string => `cuts ${describeMatches(matches.length)} off from Agones`;

export async function judgeAccount(
  deletion: NeedDeletion,
  all: GameServer[],
  context: Context,
): Promise<Verdict> {
  const { kind, object, user, prune } = deletion;
  if (object.override.set) return deletionOverridden(kind, cutsOff(all));
  const matches = all.filter(({ override }) => !override.set);
  if (matches.length === 0) return deletionOverridden('GameServer of each match', cutsOff(all));

  const [exemptions, games, application] = await Promise.all([
    readExemptions(user, object.namespace, context),
    attempt(readGamesUsing(deletion, matches, context)),
    prune && readApplication(prune.application, user, context),
  ]);
  const refusedPrune = prune && (await whyRefusePrune(user, prune, { application, matches, games }, context));
  if (prune && !refusedPrune) return letArgoCdPrune(deletion, matches);

  const denial = accountMessage(
    deletion,
    matches,
    games,
    overrideMistakeIn(exemptions, object.override),
    refusedPrune,
  );
  const advice = refusedPrune ?? [...revertAdvice(user), 'Drain the Fleets that use it first.'].join(' ');
  return (
    exemptionOrUnchecked(exemptions, cutsOff(matches)) ??
    deniedDeletion('cuts-off-match', `deleting the ${kind} ${cutsOff(matches)}`, denial, advice)
  );
}

function letArgoCdPrune({ kind }: NeedDeletion, matches: GameServer[]): Verdict {
  const advice = `To keep their link next time, give the Application the sync option ${PRUNE_LAST}`;
  return {
    ...allow(
      'pruned',
      `pruning the ${kind} ${cutsOff(matches)}, but refusing it would stop the deploy`,
      `agones-guard: this ${cutsOff(matches)}. Play goes on, but a game cannot report its end`,
      `agones-guard: ${advice}`,
    ),
    notice: { reason: 'MatchesCutOff', advice: `${advice}.` },
  };
}
