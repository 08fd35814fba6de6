// What a match runs on may not be deleted: its pod, the pod's ServiceAccount, that account's SDK binding, and the
// claim that a world saves to.
import { autoscalers } from '../../agones/autoscalers.js';
import { DRAIN_ON_DELETE_KINDS } from '../../agones/drain-on-delete.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { MatchNeeds, NEEDED_BY_PODS } from '../../agones/match-needs.js';
import { gamePods } from '../../agones/servers/game-pods.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { WORLD_KINDS } from '../../agones/worlds.js';
import { applications } from '../../kubernetes/deploy-tools/argo-cd.js';
import { deletionsOf, handler, type Rule } from '../rule.js';
import { judgeNeed } from './check.js';
import { parseNeedDeletion } from './need.js';
import { judgePod, parsePodDeletion } from './pod.js';

export const podRule: Rule = {
  name: 'pod',
  covers: 'deletions of game pods, and of their accounts and claims',
  // Labels pick out a game's pods, but not its accounts and claims, so these take two webhooks.
  webhooks: ['pods.agones-guard.internal', 'accounts.agones-guard.internal'],
  reads: {
    cached: [controllers, gameServerSets, autoscalers],
    listed: [gameServers, fleets],
    fetched: [gamePods, controllers, applications, ...WORLD_KINDS, ...DRAIN_ON_DELETE_KINDS],
  },
  event: 'Deletion',
  handlers() {
    const needs = new MatchNeeds();
    return [
      handler(deletionsOf(gamePods.resource), parsePodDeletion, judgePod),
      handler(deletionsOf(...Object.values(NEEDED_BY_PODS)), parseNeedDeletion, (deletion, context) =>
        judgeNeed(deletion, needs, context),
      ),
    ];
  },
};
