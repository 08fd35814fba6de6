// An account, a binding or a claim may not be deleted while a match needs it.
import { controllers } from '../../agones/install/parts.js';
import type { MatchNeeds } from '../../agones/match-needs.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { exemptionIn, readExemptions } from '../live-exemptions.js';
import { deletionOverridden } from '../override.js';
import type { Context } from '../rule.js';
import { unchecked, type Verdict } from '../verdict.js';
import { judgeAccount } from './account.js';
import { concernsSdk } from './account-users.js';
import { judgeClaim } from './claim.js';
import { affects, NO_MATCH, type NeedDeletion } from './need.js';

export async function judgeNeed(
  deletion: NeedDeletion,
  needs: MatchNeeds,
  context: Context,
): Promise<Verdict> {
  const { kind, object, user, need, role } = deletion;
  if (
    role !== undefined &&
    !concernsSdk(deletion, await context.cluster.cached.all(controllers, context.deadline))
  )
    return NO_MATCH;

  const matches = await attempt(
    needs.matchesNeeding(need, (name) => affects(deletion, name), object.namespace, context),
  );
  if (isUnread(matches)) {
    const effect = 'harms any match that needs it';
    if (object.override.set) return deletionOverridden(kind, effect);
    return (
      exemptionIn(await readExemptions(user, object.namespace, context), effect) ??
      unchecked('the deletion', matches)
    );
  }
  if (matches.length === 0) return NO_MATCH;
  return need === 'claim' ? judgeClaim(deletion, matches, context) : judgeAccount(deletion, matches, context);
}
