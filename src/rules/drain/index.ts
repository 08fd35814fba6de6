// A drain moves idle servers off its node, a few at a time, and waits for matches. A Node may not be deleted
// while it runs a match.
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { gamePods } from '../../agones/servers/game-pods.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { controllers } from '../../agones/install/parts.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { nodes } from '../../kubernetes/kinds/nodes.js';
import { DRAIN_WEBHOOK } from '../../names.js';
import { say } from '../../output/message.js';
import { guardConfigurations } from '../../kubernetes/guard/configuration.js';
import { byCase } from '../cases.js';
import type { Rule } from '../rule.js';
import { checkEviction } from './check.js';
import { parseEviction } from './eviction.js';
import { gatherEviction } from './facts.js';
import { move } from './move.js';
import { checkNode, DRAIN_FIRST, gatherNode, nodeAtStake, parseNodeDeletion } from './node.js';

export const drainRule: Rule = {
  name: 'drain',
  covers: 'node drains and Node deletions',
  webhooks: [DRAIN_WEBHOOK],
  optIn: true,
  reads: {
    cached: [fleets],
    listed: [gameServers, gameServerSets, controllers],
    fetched: [gamePods, nodes, gameServers, fleets, namespaces, guardConfigurations],
  },
  deletes: [gameServers],
  event: 'Deletion',
  fix: () => say(DRAIN_FIRST),
  ...byCase(
    {
      takes: [{ operation: 'CREATE', resource: gamePods.resource, subResource: 'eviction' }],
      parse: parseEviction,
      gather: gatherEviction,
      check: checkEviction,
      carryOut: move,
    },
    {
      takes: [{ operation: 'DELETE', resource: nodes.resource }],
      parse: parseNodeDeletion,
      gather: gatherNode,
      check: checkNode,
      atStake: nodeAtStake,
    },
  ),
};
