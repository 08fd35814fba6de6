import { DRAIN_MINUTES } from '../../plan/actions/drain-games.js';
import { gameServers, SET_LABEL } from '../../agones/servers/game-servers.js';
import type { Games } from '../../agones/games.js';
import type { Override } from '../../kubernetes/client/metadata.js';
import { remove, scale, waitUntil } from '../../plan/kubectl/commands.js';
import type { Target } from '../../plan/kubectl/target.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message, Step } from '../../output/message.js';
import { fleetPlan, NO_CONTROLLER } from '../../plan/drain.js';
import { shortcutFor, stepsOf } from '../../plan/plan.js';
import { deleteAnyway, overrideMistake } from '../override.js';
import type { GameDeletion } from './deletion.js';

export function denialMessage(
  deletion: GameDeletion,
  games: Games | undefined,
  loss: string,
  override?: Override,
): Message {
  const { kind, object, target } = deletion;
  const keptBy = kind === 'Fleet' ? undefined : games?.fleet;
  const plan = games ? fleetPlan(games) : waitSteps(kind, target, loss);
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
    lead: games?.noController
      ? NO_CONTROLLER
      : keptBy
        ? 'Only to retire the whole Fleet, do this, in order.'
        : 'Do this instead, in order.',
    shortcut:
      games && kind === 'Fleet'
        ? shortcutFor(plan, games, object.namespace, '--fleet', object.name)
        : undefined,
    steps: stepsOf(plan),
    override: deleteAnyway(target, loss),
  };
}

function waitSteps(kind: GameDeletion['kind'], target: Target, loss: string): Step[] {
  const { namespace, names = [] } = target;
  const isSet = kind === 'GameServerSet';
  const servers = isSet
    ? { resource: gameServers.resource, namespace, labelSelector: `${SET_LABEL}=${names.join()}` }
    : target;
  const wait = waitUntil(servers, 'deleted', DRAIN_MINUTES);
  return [
    {
      text: [
        `${isSet ? 'Drain it' : 'Wait for it to shut down'}. Go on only once that has succeeded, or you end ${loss}:`,
      ],
      commands: isSet ? [scale(target, 0), wait] : [wait],
    },
    { text: ['Delete it, if it is still there:'], commands: remove(target) },
  ];
}
