// A drain moves idle servers off its node, a few at a time, and waits for matches. A Node may not be deleted
// while it runs a match.
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { gamePods } from '../../agones/servers/game-pods.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { guardConfigurations } from '../../kubernetes/guard/configuration.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { nodes } from '../../kubernetes/kinds/nodes.js';
import { DRAIN_WEBHOOK } from '../../names.js';
import { deletionsOf, handler, type Handler, type Rule } from '../rule.js';
import { checkEviction, WOULD_MOVE } from './check.js';
import { parseEviction } from './eviction.js';
import { gatherEviction } from './facts.js';
import { Mover } from './move.js';
import { judgeNode, parseNodeDeletion } from './node.js';
import { SupplyReader } from './supply.js';

export const drainRule: Rule = {
  name: 'drain',
  covers: 'node drains and Node deletions',
  webhooks: [DRAIN_WEBHOOK],
  reads: {
    cached: [fleets, gameServerSets, controllers],
    listed: [gameServers],
    fetched: [gamePods, nodes, gameServers, gameServerSets, fleets, namespaces, guardConfigurations],
  },
  writes: [{ verb: 'delete', kind: gameServers }],
  event: 'Deletion',
  handlers: () => [
    evictions(new SupplyReader(), new Mover()),
    handler(deletionsOf(nodes.resource), parseNodeDeletion, judgeNode),
  ],
};

const evictions = (supplyReader: SupplyReader, mover: Mover): Handler =>
  handler(
    [{ operation: 'CREATE', resource: gamePods.resource, subResource: 'eviction' }],
    parseEviction,
    async (eviction, context) => {
      const { writer, deadline } = context;
      const facts = await gatherEviction(eviction, supplyReader, context);
      const verdict = checkEviction(facts);
      return verdict.code === WOULD_MOVE && writer ? mover.move(facts, writer, deadline) : verdict;
    },
  );
