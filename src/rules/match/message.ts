import { fleets } from '../../agones/fleets.js';
import { gameServers, gameServerSets, SET_LABEL } from '../../agones/game-servers.js';
import type { Games } from '../../agones/games.js';
import type { Override } from '../../cluster/metadata.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { one, remove, setOverride, type Action, type Step, type Target } from '../../plan/action.js';
import { DRAIN_MINUTES, gameSteps, NO_CONTROLLER } from '../../plan/games.js';
import { teardownOf, WEBHOOK } from '../../plan/namespace.js';
import { ownedGames, ownersOf, suspendSteps } from '../../plan/owners.js';
import { overrideMistake } from '../override.js';
import type { GameDeletion } from './deletion.js';

export function denialMessage(
  deletion: GameDeletion,
  games: Games,
  loss: string,
  override?: Override,
): Message<Step> {
  const { kind, object, keptBy } = deletion;
  const target = one({ Fleet: fleets, GameServerSet: gameServerSets, GameServer: gameServers }[kind], object);
  const retires = kind === 'Fleet' || keptBy !== undefined;
  return {
    problem: [
      `Deleting ${kind} ${object.namespace}/${object.name} now would end ${loss} in progress.`,
      ...(keptBy
        ? [
            `Fleet ${keptBy} owns it. To replace its servers, change the Fleet's template, which spares matches.`,
          ]
        : []),
      ...(object.release && kind === 'Fleet'
        ? [
            `If an upgrade of Helm release ${object.release.name} dropped it, finish the job as below, and upgrade again.`,
          ]
        : []),
      ...overrideMistake(ALLOW_DELETION, override ?? { set: false }),
    ],
    lead: games.noController
      ? NO_CONTROLLER
      : keptBy
        ? 'Only to retire the whole Fleet, do this, in order.'
        : 'Do this instead, in order.',
    shortcut: kind === 'Fleet' ? teardownOf(object.namespace, games) : undefined,
    steps: retires
      ? [...suspendSteps(ownersOf(ownedGames(games)), WEBHOOK.namesWidth), ...gameSteps(games)]
      : waitSteps(kind, target, loss),
    override: {
      text: [`To delete it anyway, which ends ${loss}, set the override and retry:`],
      actions: [setOverride(target, ALLOW_DELETION)],
    },
  };
}

function waitSteps(kind: GameDeletion['kind'], target: Target, loss: string): Step[] {
  const { namespace, names = [] } = target;
  const isSet = kind === 'GameServerSet';
  const servers = isSet
    ? { resource: gameServers.resource, namespace, labelSelector: `${SET_LABEL}=${names.join()}` }
    : target;
  const wait: Action = { type: 'wait', target: servers, until: 'deleted', minutes: DRAIN_MINUTES };
  return [
    {
      text: [
        `${isSet ? 'Drain it' : 'Wait for it to shut down'}. Go on only once that has succeeded, or you end ${loss}:`,
      ],
      actions: isSet ? [{ type: 'scale', target, replicas: 0 }, wait] : [wait],
    },
    { text: ['Delete it, if it is still there:'], actions: remove(target) },
  ];
}
