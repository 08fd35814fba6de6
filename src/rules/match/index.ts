// A Fleet, GameServerSet or GameServer may not be deleted while a match would go with it.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { controllers } from '../../agones/install/parts.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { say } from '../../output/message.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { exemption, parseDeletion, type GameDeletion } from './deletion.js';
import { gather, type MatchFacts } from './facts.js';

export const matchRule: Rule<GameDeletion, MatchFacts> = {
  name: 'match',
  covers: 'Fleet and GameServer deletions',
  webhooks: ['matches.agones-guard.internal'],
  optIn: true,
  takes: [fleets, gameServerSets, gameServers].map(({ resource }) => ({ operation: 'DELETE', resource })),
  reads: {
    cached: [autoscalers, controllers],
    listed: [gameServers, gameServerSets],
    fetched: [gameServers, fleets, namespaces, controllers],
  },
  event: 'Deletion',
  parse: parseDeletion,
  gather,
  check,
  fix: ({ object }) =>
    object?.kind === 'Fleet' && object.namespace
      ? say(`Run \`agones-guard teardown ${object.namespace} --fleet ${object.name}\` first.`)
      : say('Let its matches end first.'),
  atStake(deletion, cached) {
    const { kind, object, target, override, user } = deletion;
    if (override.set || exemption(deletion) || cached.cache(controllers)?.lookup(user).length)
      return undefined;
    return (kind === 'GameServer' ? object.inUse : object.matches > 0) ? target : undefined;
  },
};
