// A match outlives its Fleet's deletion, and may not be deleted with its GameServerSet or by itself.
import { fleets, gameServerSets, releasedSets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { deletionsOf, handler, type Rule } from '../rule.js';
import { judgeFleet, parseFleetDeletion } from './fleet.js';
import { release } from './release.js';
import { judgeServer, parseServerDeletion } from './server.js';
import { judgeSet, parseSetDeletion } from './set.js';

export const matchRule: Rule = {
  name: 'match',
  covers: 'Fleet and GameServer deletions',
  webhooks: ['matches.agones-guard.internal'],
  reads: {
    cached: [controllers, fleets, releasedSets],
    listed: [],
    fetched: [fleets, gameServerSets, namespaces, controllers],
  },
  writes: [
    { verb: 'patch', kind: gameServerSets },
    { verb: 'delete', kind: gameServerSets },
  ],
  event: 'Deletion',
  handlers: () => [
    handler(deletionsOf(fleets.resource), parseFleetDeletion, judgeFleet),
    handler(deletionsOf(gameServerSets.resource), parseSetDeletion, (deletion, context) =>
      deletion.byCollector ? release(deletion.object, context) : judgeSet(deletion, context),
    ),
    handler(deletionsOf(gameServers.resource), parseServerDeletion, judgeServer),
  ],
};
