// The actions that remove games and let their matches finish: stop the autoscalers, drain, and delete.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { loneServers, mayHideServers, type Games } from '../../agones/games.js';
import { crdState, type Crd } from '../../agones/install/parts.js';
import { hasEnded } from '../../agones/policies.js';
import { qualified } from '../../kubernetes/client/call.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { waitUntil } from '../kubectl/commands.js';
import { describeDrop, endedEntries } from '../kubectl/schedules.js';
import { describeTarget, type Target } from '../kubectl/target.js';
import type { Command } from '../../output/command.js';
import { allOf, rightsTo, rightsToDelete, type Action } from './action.js';

export function stopAutoscalers(games: Games): Action {
  const { namespace, fleet, noController } = games;
  const all = games.autoscalers.items;
  const target = { resource: autoscalers.resource, namespace, names: fleet ? namesOf(all) : undefined };
  const which = fleet ? `the autoscalers of Fleet ${fleet}` : describeTarget(target);
  const rights = all.length > 0 ? rightsTo(target, 'list', 'patch', 'delete') : [];
  // With no controller, autoscalers do nothing. Agones's webhook may be down too, and would refuse a pause.
  if (noController) return { type: 'delete-autoscalers', description: [`Delete ${which}`], rights };
  const drops = all.filter((each) => endedEntries(each) && !hasEnded(each.policy)).map(describeDrop);
  const pause = `Pause ${which}, and delete them after the drain`;
  return { type: 'pause-autoscalers', description: [pause, ...drops], rights };
}

export function drainGames(games: Games, crds: Crd[]): Action {
  const [allFleets, servers] = [allOf(fleets, games), allOf(gameServers, games)];
  const hasSets = games.fleets.total + games.sets.total > 0 && crdState(crds, gameServerSets) === 'served';
  const hasLone = !games.fleet && (loneServers(games).length > 0 || mayHideServers(games));
  const lone = games.fleet ? '' : '. Delete servers that have no set and no match, which cannot be undone';
  return {
    type: 'drain-games',
    description: [
      `Scale ${describeTarget(allFleets)} and their GameServerSets to 0${lone}`,
      describeWait(games),
    ],
    rights: [
      ...(games.fleets.total > 0 ? rightsTo(allFleets, 'patch') : []),
      ...(hasSets ? rightsTo(allOf(gameServerSets, games), 'list', 'patch') : []),
      ...rightsTo(servers, 'list', 'watch'),
      ...(hasLone ? rightsTo(servers, 'delete') : []),
    ],
  };
}

export const describeWait = (games: Games): string =>
  `Wait until ${describeTarget(allOf(fleets, games))} have no server, and no match is left`;

export const removeGames = (games: Games, crds: Crd[]): Action => ({
  type: 'remove-games',
  description: [
    `Delete ${describeTarget(allOf(fleets, games))}${games.fleet ? '' : ', and the GameServerSets'}`,
  ],
  rights: ownerTargets(games, crds).flatMap(rightsToDelete),
});

export function ownerTargets(games: Games, crds: Crd[]): Target[] {
  const hasSets = !games.fleet && games.fleets.total + games.sets.total > 0;
  return [...(games.fleets.total > 0 ? [fleets] : []), ...(hasSets ? [gameServerSets] : [])]
    .filter((kind) => crdState(crds, kind) === 'served')
    .map((kind) => allOf(kind, games));
}

export const awaitGameServerCrd = (count?: number): Command =>
  waitUntil({ resource: RESOURCES.crds, names: [qualified(gameServers.resource)], count }, 'deleted');
