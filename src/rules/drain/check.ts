// The first case that fits decides. Whatever is allowed here is still up to Agones's disruption budget.
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { isUnread, Unread, type Read } from '../../kubernetes/client/unread.js';
import { shutDownIdle } from '../../plan/kubectl/commands.js';
import { ALLOW_DELETION } from '../../names.js';
import { counted } from '../../output/text.js';
import { allow, overridden, unchecked, type Verdict } from '../rule.js';
import type { Eviction } from './eviction.js';
import type { EvictionFacts } from './facts.js';
import { canSpareOne, type Supply } from './supply.js';

export const WOULD_MOVE = 'would-move';
export const LEAVING = allow('being-deleted', 'the pod or its GameServer is already being deleted');

export function checkEviction({ fault }: Eviction, facts: Read<EvictionFacts>): Verdict {
  if (fault)
    return {
      ...unchecked('the eviction', new Unread(`the Eviction is malformed: ${fault}`)),
      code: 'malformed',
    };
  if (isUnread(facts)) return unchecked('the eviction', facts);
  const { pod, server, scope, node, hasSet, hasController, supply } = facts;
  if (pod?.deleting || server?.deleting) return LEAVING;
  if (pod?.safeToEvict) return allow('safe-to-evict', "the GameServer's eviction.safe lets it be evicted");
  if (!server) return allow('not-a-game', "it is no GameServer's pod");
  if (server.override.set || scope?.hasOverride)
    return overridden(
      'override',
      `the ${server.override.set ? 'GameServer' : 'namespace'} has the override ${ALLOW_DELETION}`,
    );
  if (!scope?.selected)
    return allow('not-selected', "the guard's namespaceSelector leaves out this namespace");

  const it = describe(server);
  if (server.inUse)
    return waiting(
      'match-in-progress',
      `${it} has a match in progress. The drain goes on when it ends`,
      'a drain waits until the match on this server has ended',
    );
  if (!node?.beingDrained) return allow('node-not-drained', 'its node is not being drained');
  if (!hasSet) return notReplaced(server);
  if (!hasController)
    return waiting(
      'no-controller',
      `${it} is idle, but Agones has no available controller to replace it. The drain goes on when it has one`,
      HELD,
    );
  if (supply && !canSpareOne(supply.ready.size, supply.wanted)) return tooFewReady(supply, supply.ready.size);
  return waiting(
    WOULD_MOVE,
    `${it} is idle, and would be moved to another node`,
    `${HELD}; agones-guard can move it`,
  );
}

const HELD = "Agones's disruption budget holds up the drain until this idle server has been played";

export const describe = ({ namespace, name }: GameServer): string => `GameServer ${namespace}/${name}`;

/** kubectl prints the reason, and tries again every 5 s. The warning names no server, so that it is shown once. */
export const waiting = (code: string, reason: string, warning?: string): Verdict => ({
  decision: 'waiting',
  code,
  status: 429,
  reason,
  warnings: warning ? [warning] : [],
});

export const tooFewReady = ({ owner, wanted }: Supply, ready: number): Verdict =>
  waiting(
    'too-few-ready',
    `${owner} has ${counted(ready, 'server')} Ready, and wants ${wanted}. The drain waits for replacements before it moves more`,
    HELD,
  );

function notReplaced(server: GameServer): Verdict {
  const reason = `${describe(server)} is idle, but no GameServerSet would replace it`;
  const { namespace, name } = server;
  const target = { resource: gameServers.resource, namespace, fieldSelector: `metadata.name=${name}` };
  return {
    ...waiting('not-replaced', reason, HELD),
    denial: {
      problem: [`${reason}.`],
      lead: 'The drain goes on when it has gone.',
      steps: [{ text: ['Shut it down for good, if it is still idle:'], commands: [shutDownIdle(target)] }],
      compact: true,
    },
  };
}
