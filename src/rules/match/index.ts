// A Fleet, GameServerSet or GameServer may not be deleted while a match would go with it.
import { autoscalerRefs } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { gameServers, gameServerSets } from '../../agones/game-servers.js';
import { controllers } from '../../agones/parts.js';
import { namespaces } from '../../kubernetes/namespaces.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { parseDeletion, type GameDeletion } from './deletion.js';
import { gather, type MatchFacts } from './facts.js';

export const matchRule: Rule<GameDeletion, MatchFacts> = {
  name: 'match',
  covers: 'Fleet and GameServer deletions',
  webhook: 'matches.agones-guard.internal',
  optIn: true,
  takes: [fleets, gameServerSets, gameServers].map(({ resource }) => ({ operation: 'DELETE', resource })),
  reads: {
    cached: [autoscalerRefs, controllers],
    listed: [gameServers, gameServerSets],
    fetched: [gameServers, namespaces, controllers],
  },
  event: 'Deletion',
  parse: parseDeletion,
  gather,
  check,
};
