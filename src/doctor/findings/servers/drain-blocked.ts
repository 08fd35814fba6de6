// Agones's disruption budget covers idle servers too, so a drain waits until each has been played.
import { groupBy } from '../../../collections.js';
import { describeMatches } from '../../../agones/games.js';
import { gameBudgets } from '../../../agones/install/budget.js';
import { gamePods } from '../../../agones/servers/game-pods.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import type { ListedServer } from '../../../agones/servers/server-list.js';
import { describeStillAllocated } from '../../../agones/servers/still-allocated.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { nodes, type Node } from '../../../kubernetes/kinds/nodes.js';
import { say } from '../../../output/message.js';
import { counted, someOf } from '../../../output/text.js';
import { shutDown } from '../../../plan/kubectl/commands.js';
import {
  drainRuleCovers,
  blockingBudgets,
  serversThatWouldReturn,
  withPlayers,
  type Obstacle,
} from '../../evidence/drain.js';
import { allocatedAgain } from '../../evidence/events.js';
import { isIdle, isReady, oldestMatch } from '../../evidence/fleet-servers.js';
import { replaceIdle } from '../../evidence/shut-down.js';
import { flatEach, knownCause, prefaced, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { serversNotReady } from './servers-not-ready.js';

export const drainBlocked: Diagnosis = {
  id: 'drain-blocked',
  async find(run) {
    const placed = (await run.servers()).filter(({ node, leaving }) => node && !leaving);
    const byNode = groupBy(placed, ({ node = '' }) => node);
    const isConfined = Boolean(run.scope ?? run.fleet);
    if (isConfined && placed.length === 0) return [];
    const all = await run.orNote('whether the drain of a Node is held up', ifPermitted(run.all(nodes)));
    if (isUnread(all)) return [];
    const hasRoom = all.some(({ ready, beingDrained }) => ready && !beingDrained);
    return flatEach(all, async (node) => {
      const servers = byNode.get(node.name);
      if (!node.ready && servers) noteLost(run, node, servers);
      return node.beingDrained && (servers || !isConfined) ? check(run, node, servers ?? [], hasRoom) : [];
    });
  },
};

/** Agones notices only when Kubernetes deletes the pods, which by default is after 5 minutes. */
function noteLost(run: DoctorRun, { name }: Node, servers: ListedServer[]): void {
  const ready = servers.filter(isReady).length;
  if (ready > 0)
    run.note(
      `Node ${name} is not Ready, but Agones still gives players its ${counted(ready, 'Ready server')}, which may not answer.`,
      'lost',
    );
}

async function check(
  run: DoctorRun,
  node: Node,
  servers: ListedServer[],
  hasRoom: boolean,
): Promise<Found[]> {
  const others = await blockingBudgets(run, node);
  const games = servers.length > 0 ? await gameObstacles(run, node, servers, others) : [];
  const obstacles = [...games, ...others];
  if (obstacles.length === 0) return [];
  const steps = obstacles.flatMap((each) => each.steps);
  const moved = obstacles.flatMap((each) => each.servers ?? []);
  const theirFleets = moved.map(({ namespace, fleet }) => `Fleet/${namespace}/${fleet}`);
  const failing = await knownCause(run, serversNotReady, theirFleets);
  const first = hasRoom
    ? failing && 'First repair servers-not-ready, above, since the replacements would not start either.'
    : 'First add or uncordon a node, since no other can take the replacements.';
  return [
    {
      severity: 'warning',
      object: `Node/${node.name}`,
      cause: ['It is being drained.', ...obstacles.map(({ cause }) => cause)].join(' '),
      steps: first ? prefaced(first, steps) : steps,
      alike: others.length > 0 ? undefined : 'games',
    },
  ];
}

async function gameObstacles(
  run: DoctorRun,
  node: Node,
  servers: ListedServer[],
  others: Obstacle[],
): Promise<Obstacle[]> {
  const onNode = { ...gamePods, selectors: { fieldSelector: `spec.nodeName=${node.name}` } };
  const [pods, budgets, covered] = await Promise.all([
    run.orNote('which game pods may be evicted', ifPermitted(run.inScope(onNode))),
    run.orNote("which namespaces have Agones's disruption budget", ifPermitted(run.inScope(gameBudgets))),
    run.orSkip(drainBlocked, drainRuleCovers(run)),
  ]);
  // A server whose pod is unread is taken to have Agones's default, which is that it may not be evicted.
  const podOf = new Map(isUnread(pods) ? [] : pods.map((pod) => [pod.serverUid as string | undefined, pod]));
  const back = await serversThatWouldReturn(run, node, podOf);
  if (isUnread(covered)) return back;

  const isGuarded = ({ namespace, override }: ListedServer): boolean =>
    covered.has(namespace) && !override.set;
  const held = servers
    .filter(
      (server) => !podOf.get(server.uid)?.safeToEvict && !back.some((each) => each.servers?.includes(server)),
    )
    .filter((server) => isGuarded(server) || isUnread(budgets) || budgets.includes(server.namespace));
  const inUse = await withPlayers(run, held);
  const obstacles = [...back, ...(inUse.length > 0 ? [playersObstacle(inUse)] : [])];
  const idle = held.filter((server) => isIdle(server) && !inUse.includes(server));
  const matches = held.filter(isMatch);
  // The guard moves only what a GameServerSet would replace.
  const stuck = idle.filter((server) => !server.set || !isGuarded(server));
  const busy = await allocatedAgain(run, matches);
  const isBusy = !isUnread(busy) && busy.length > 0;
  if (isBusy) run.note(`On Node ${node.name}: ${describeStillAllocated(busy).join(' ')}`, 'busy');
  if (stuck.length > 0) return [...obstacles, idleServersObstacle(stuck, matches, covered.size > 0)];
  if (idle.length > 0)
    run.note(
      `Node ${node.name} is cordoned, with ${counted(idle.length, 'idle server')}. The guard moves them while \`kubectl drain\` runs.`,
      'moves',
    );
  else if (matches.length > 0 && !isBusy && obstacles.length + others.length === 0)
    run.note(
      `The drain of Node ${node.name} waits only for ${describeMatches(matches.length)} to end. The oldest began ${oldestMatch(matches)} ago.`,
      'drain',
    );
  return obstacles;
}

function idleServersObstacle(
  servers: ListedServer[],
  matches: ListedServer[],
  isEnforced: boolean,
): Obstacle {
  const enforce = say(
    'To have every drain move idle servers by itself, a few at a time, set drainMode=enforce in the values of the chart of agones-guard.',
  );
  return {
    servers,
    cause:
      `Nothing moves its ${counted(servers.length, 'idle server')} (${someOf(namesOf(servers), 3)}). ` +
      'Their eviction is refused, and new matches can still start on them.' +
      (matches.length > 0 ? ` The drain also waits for ${describeMatches(matches.length)}.` : ''),
    steps: [...replaceIdle(servers), ...(isEnforced ? [] : [enforce])],
  };
}

const playersObstacle = (servers: ListedServer[]): Obstacle => ({
  servers,
  cause: `It has ${counted(servers.length, 'Ready server')} with players (${someOf(namesOf(servers), 3)}), as a Counter, a List or player tracking shows. Such a server is not moved.`,
  steps: [
    {
      text: [
        'Send the players to another server, or wait until they have left. The drain then goes on.',
        'Only if you cannot wait, shut such servers down. This ends the sessions of their players:',
      ],
      commands: shutDown(servers),
    },
  ],
});
