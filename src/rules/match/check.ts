// The first case that fits decides.
import { describeMatches, matchesIn } from '../../agones/games.js';
import { ALLOW_DELETION } from '../../names.js';
import { allow, overridden, unchecked, type Verdict } from '../rule.js';
import { exemption, type GameDeletion } from './deletion.js';
import type { MatchFacts } from './facts.js';
import { denialMessage } from './message.js';

export function check(
  deletion: GameDeletion,
  { byController, games, namespaceOverride, failure }: MatchFacts,
): Verdict {
  const exempt = exemption(deletion);
  if (exempt) return allow(exempt);
  if (byController) return allow("the writer is Agones's controller");
  if (!games) return failure ? unchecked('the deletion', failure) : allow('no match would go with it');

  const { kind, object, override } = deletion;
  const loss = describeMatches(kind === 'GameServer' ? { count: 1, inDoubt: false } : matchesIn(games));
  if (override.set || namespaceOverride?.set) {
    return overridden(
      `the ${override.set ? kind : 'namespace'} has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, which ends ${loss}`,
    );
  }
  // The other reads could only have allowed the deletion, so their failure matters only now.
  if (failure) return unchecked('the deletion', failure);

  const reason = `deleting the ${kind} ends ${loss}`;
  return {
    decision: 'deny',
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
