// The first case that fits decides.
import { describeMatches } from '../../agones/games.js';
import { isUnread } from '../../cluster/unread.js';
import { ALLOW_DELETION } from '../../names.js';
import { allow, overridden, unchecked, type Verdict } from '../rule.js';
import { exemption, NO_MATCH, type GameDeletion } from './deletion.js';
import type { MatchFacts } from './facts.js';
import { denialMessage } from './message.js';

export function check(deletion: GameDeletion, facts: MatchFacts): Verdict {
  const { kind, object, override } = deletion;
  const { byController, matches, games, namespaceOverride, unread } = facts;
  const exempt = exemption(deletion);
  if (exempt) return exempt;
  if (byController) return allow('by-controller', "the writer is Agones's controller");
  if (!isUnread(matches) && matches.length === 0) return NO_MATCH;

  const loss = isUnread(matches) ? 'any match in progress' : describeMatches(matches.length);
  if (override.set || namespaceOverride?.set) {
    return overridden(
      'override',
      `the ${override.set ? kind : 'namespace'} has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, which ends ${loss}`,
    );
  }
  const failure = [matches, unread].find(isUnread);
  if (failure) return unchecked('the deletion', failure);

  const reason = `deleting the ${kind} ends ${loss}`;
  return {
    decision: 'deny',
    code: 'ends-match',
    reason,
    warnings: ['agones-guard would deny this deletion in enforce mode', reason],
    denial: denialMessage(deletion, games, loss, override.mistake ? override : namespaceOverride),
    event: {
      advice:
        kind === 'Fleet'
          ? `To retire it safely, run: agones-guard teardown ${object.namespace} --fleet ${object.name}`
          : 'Let its matches end first.',
    },
  };
}
