// What a match runs on may not be deleted: its pod, the pod's ServiceAccount, and that account's SDK binding.
import { autoscalers } from '../../agones/autoscalers.js';
import { DRAIN_ON_DELETE_KINDS } from '../../agones/drain-on-delete.js';
import { fleets, releasedSets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { gamePods } from '../../agones/servers/game-pods.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { deletionsOf, handler, type Rule } from '../rule.js';
import { gatherAccount } from './account-facts.js';
import { checkAccount, parseAccountDeletion } from './account.js';
import { MatchAccounts } from './match-accounts.js';
import { judgePod, parsePodDeletion } from './pod.js';

export const podRule: Rule = {
  name: 'pod',
  covers: 'deletions of game pods and their accounts',
  // Labels pick out a game's pods, but not its accounts.
  webhooks: ['pods.agones-guard.internal', 'accounts.agones-guard.internal'],
  reads: {
    cached: [controllers, fleets, releasedSets, autoscalers],
    listed: [gameServers],
    fetched: [gamePods, gameServers, controllers, ...DRAIN_ON_DELETE_KINDS],
  },
  event: 'Deletion',
  handlers() {
    const accounts = new MatchAccounts();
    return [
      handler(deletionsOf(RESOURCES.pods), parsePodDeletion, judgePod),
      handler(
        deletionsOf(RESOURCES.serviceAccounts, RESOURCES.roleBindings),
        parseAccountDeletion,
        async (deletion, context) => checkAccount(deletion, await gatherAccount(deletion, accounts, context)),
      ),
    ];
  },
};
