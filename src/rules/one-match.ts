// The denial of a deletion that would end one match: that of its GameServer, or of its pod.
import { gameServers, type GameServer } from '../agones/servers/game-servers.js';
import { notDeleted, RETRY } from '../output/message.js';
import { awaitGone } from '../plan/kubectl/commands.js';
import { one, type Target } from '../plan/kubectl/target.js';
import { exemptionAdvice } from './exempt.js';
import { overrideStep } from './override.js';
import { deniedDeletion, type Verdict } from './verdict.js';

export function endsMatch(
  kind: 'GameServer' | 'Pod',
  { server, target, user, mistake }: { server: GameServer; target: Target; user: string; mistake: string[] },
): Verdict {
  const { namespace, name, state, fleet, set } = server;
  const unused = 'If its reservation runs out unused, it is Ready again, and you can delete it.';
  const denial = {
    problem: [
      `${kind} ${namespace}/${name} may not be deleted: it has a match in progress (${state}).`,
      ...(fleet && set ? [`To replace the servers of Fleet ${fleet}, change its template.`] : []),
      ...mistake,
    ],
    outcome: notDeleted(kind),
    lead: `Agones deletes the ${kind} by itself when the game shuts down.`,
    steps: [
      {
        text: ['Wait for the match to end. If this times out, repeat it.'],
        commands: [awaitGone(one(gameServers, server))],
        after: state === 'Reserved' ? [unused] : [],
      },
    ],
    override: {
      ...overrideStep('delete it', 'which ends its match', target),
      after: [RETRY, ...exemptionAdvice(user)],
    },
  };
  const reason = `deleting the ${kind === 'Pod' ? 'pod' : kind} ends 1 match`;
  return deniedDeletion('ends-match', reason, denial, 'Let its match end first.');
}
