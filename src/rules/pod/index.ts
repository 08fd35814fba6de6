// What a match runs on may not be deleted: its pod, the pod's ServiceAccount, and that account's SDK binding.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { gamePods } from '../../agones/servers/game-pods.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { controllers } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { say } from '../../output/message.js';
import { byCase } from '../cases.js';
import type { Rule } from '../rule.js';
import { accountAtStake, gatherAccount } from './account-facts.js';
import { checkAccount, DRAIN_FIRST, parseAccountDeletion } from './account.js';
import { checkPod, gatherPod, parsePodDeletion, podAtStake, WAIT_FIRST } from './pod.js';

export const podRule: Rule = {
  name: 'pod',
  covers: 'deletions of game pods and their accounts',
  // Labels pick out a game's pods, but not its accounts.
  webhooks: ['pods.agones-guard.internal', 'accounts.agones-guard.internal'],
  optIn: true,
  reads: {
    cached: [controllers, fleets, autoscalers],
    listed: [gameServers],
    fetched: [gamePods, gameServers, namespaces, controllers],
  },
  event: 'Deletion',
  fix: ({ object }) => say(object?.kind === 'Pod' ? WAIT_FIRST : DRAIN_FIRST),
  ...byCase(
    {
      takes: [{ operation: 'DELETE', resource: gamePods.resource }],
      parse: parsePodDeletion,
      gather: gatherPod,
      check: checkPod,
      atStake: podAtStake,
    },
    {
      takes: [RESOURCES.serviceAccounts, RESOURCES.roleBindings].map((resource) => ({
        operation: 'DELETE',
        resource,
      })),
      parse: parseAccountDeletion,
      gather: gatherAccount,
      check: checkAccount,
      atStake: accountAtStake,
    },
  ),
};
