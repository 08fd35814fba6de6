// The first case that fits decides.
import { describeMatches } from '../../agones/games.js';
import { isUnread } from '../../kubernetes/client/unread.js';
import { deletionOverridden } from '../override.js';
import { allow, deniedDeletion, unchecked, type Verdict } from '../rule.js';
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
  if (override.set || namespaceOverride?.set)
    return deletionOverridden(override.set ? kind : 'namespace', loss);
  if (isUnread(matches)) return unchecked('the deletion', matches);
  if (unread) return unchecked('the deletion', unread, deletion.target);

  return deniedDeletion(
    'ends-match',
    `deleting the ${kind} ends ${loss}`,
    denialMessage(deletion, games, loss, override.mistake ? override : namespaceOverride),
    kind === 'Fleet'
      ? `To retire it safely, run: agones-guard teardown ${object.namespace} --fleet ${object.name}`
      : 'Let its matches end first.',
  );
}
