// Decides on an eviction. One that is allowed here can still be refused by Agones's disruption budget.
import { whyItReturns } from '../../agones/servers/game-pods.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { ALLOW_DELETION } from '../../names.js';
import { say } from '../../output/message.js';
import { counted } from '../../output/text.js';
import { shutDown } from '../../plan/kubectl/commands.js';
import { allow, overridden, waiting, type Verdict } from '../verdict.js';
import type { EvictionFacts } from './facts.js';
import { canSpareOne, type Supply } from './supply.js';

export const WOULD_MOVE = 'would-move';
export const LEAVING = allow('being-deleted', 'the pod or its GameServer is already being deleted');

/** kubectl prints the reason, and tries again every 5 s. A warning names no server, so that it is shown once. */
export function checkEviction(facts: EvictionFacts): Verdict {
  const { pod, server, scope, node, set, hasController, supply } = facts;
  if (pod?.deleting || server?.deleting) return LEAVING;
  if (pod?.safeToEvict) return allow('safe-to-evict', "the GameServer's eviction.safe lets it be evicted");
  if (!pod || !server) return allow('not-a-game', "it is not a GameServer's pod");
  if (server.override.set || scope?.hasOverride)
    return overridden(
      'override',
      `the ${server.override.set ? 'GameServer' : 'namespace'} has the override ${ALLOW_DELETION}`,
    );
  if (!scope?.selected)
    return allow('not-selected', "the guard's namespaceSelector leaves out this namespace");

  const subject = describe(server);
  if (server.inUse)
    return waiting(
      'match-in-progress',
      `${subject} has a match in progress. The drain goes on when it ends. To call the drain off, stop it and uncordon the node`,
      'a drain waits until the match on this server has ended',
    );
  if (server.isBusy)
    return waiting(
      'has-players',
      `${subject} is Ready, but reports players to Agones, so it is not moved. The drain goes on when they have left. For your options, run: agones-guard doctor`,
      'a drain waits until the players on this Ready server have left',
    );
  if (!node?.beingDrained) return allow('node-not-drained', 'its node is not being drained');
  if (!set) return notReplaced(server);
  const cause = whyItReturns(server, pod, node);
  if (cause)
    return waiting(
      'would-return',
      `${subject} is idle, but its replacement could land on this node again: ${cause}. Take that out of the template of ${set.fleet ? `Fleet ${set.fleet}` : `GameServerSet ${set.name}`}`,
      HELD_BY_BUDGET,
    );
  if (!hasController)
    return waiting(
      'no-controller',
      `${subject} is idle, but Agones has no available controller to replace it. The drain goes on when it has one`,
      HELD_BY_BUDGET,
    );
  if (supply && !canSpareOne(supply.ready.size, supply.wanted)) return tooFewReady(supply, supply.ready.size);
  return waiting(
    WOULD_MOVE,
    `${subject} is idle, and would be moved to another node`,
    `${HELD_BY_BUDGET}; agones-guard can move it`,
  );
}

const HELD_BY_BUDGET = "Agones's disruption budget holds up the drain until this idle server has been played";

export const describe = ({ namespace, name }: GameServer): string => `GameServer ${namespace}/${name}`;

export const tooFewReady = ({ owner, wanted }: Supply, ready: number): Verdict =>
  waiting(
    'too-few-ready',
    `${owner} has ${counted(ready, 'server')} Ready, and wants ${wanted}. The drain waits for replacements before it moves more`,
    HELD_BY_BUDGET,
  );

function notReplaced(server: GameServer): Verdict {
  const reason = `${describe(server)} is idle, but no GameServerSet would replace it`;
  return {
    ...waiting('not-replaced', reason, HELD_BY_BUDGET),
    denial: {
      problem: [`${reason}.`],
      outcome: say('The drain goes on when it has gone.'),
      steps: [
        {
          text: ['Shut it down for good. This fails, and changes nothing, if a match has begun:'],
          commands: shutDown([server]),
        },
      ],
      compact: true,
    },
  };
}
