// A match outlives its Fleet's deletion, and may not be deleted with its GameServerSet or by itself. A world's
// Fleet may not be deleted, and no second game may be created on its save.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { MatchNeeds } from '../../agones/match-needs.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { WORLD_KINDS } from '../../agones/worlds.js';
import { guardConfigurations } from '../../kubernetes/guard/configuration.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { deletionsOf, handler, type Rule } from '../rule.js';
import { GAME_KINDS, judgeCreation, parseCreation } from './creation.js';
import { judgeFleet, parseFleetDeletion } from './fleet.js';
import { judgeGarbageCollection } from './release.js';
import { judgeServer, parseServerDeletion } from './server.js';
import { judgeSet, parseSetDeletion } from './set.js';

export const matchRule: Rule = {
  name: 'match',
  covers: 'Fleet and GameServer deletions, and new games on a save in use',
  webhooks: ['matches.agones-guard.internal', 'worlds.agones-guard.internal'],
  reads: {
    cached: [controllers, fleets, gameServerSets, autoscalers],
    listed: [gameServers],
    fetched: [...WORLD_KINDS, namespaces, controllers, guardConfigurations],
  },
  writes: [
    { verb: 'patch', kind: gameServerSets },
    { verb: 'delete', kind: gameServerSets },
  ],
  event: 'Deletion',
  handlers() {
    const needs = new MatchNeeds();
    const creations = Object.values(GAME_KINDS).map(({ resource }) => ({
      operation: 'CREATE' as const,
      resource,
    }));
    return [
      handler(deletionsOf(fleets.resource), parseFleetDeletion, (deletion, context) =>
        judgeFleet(deletion, needs, context),
      ),
      handler(deletionsOf(gameServerSets.resource), parseSetDeletion, (deletion, context) =>
        deletion.byCollector ? judgeGarbageCollection(deletion.object, context) : judgeSet(deletion, context),
      ),
      handler(deletionsOf(gameServers.resource), parseServerDeletion, judgeServer),
      handler(creations, parseCreation, (creation, context) => judgeCreation(creation, needs, context)),
    ];
  },
};
