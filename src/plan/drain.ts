// The order in which games go without ending a match. A person takes the short way, and `teardown` one it can undo.
import { abandonGames } from './actions/abandon-games.js';
import { allOf } from './actions/action.js';
import { drainGames } from './actions/drain-games.js';
import { awaitGameServerCrd, removeGames } from './actions/remove-games.js';
import { stopAutoscalers } from './actions/stop-autoscalers.js';
import { autoscalers } from '../agones/autoscalers.js';
import { fleets, gameServerSets } from '../agones/fleets.js';
import { hasGames, loneServers, mayHideServers, namespacesOf, type Games } from '../agones/games.js';
import type { AllParts } from '../agones/install/installation.js';
import { crdState, type Crd } from '../agones/install/parts.js';
import { gameServers, type GameServer } from '../agones/servers/game-servers.js';
import type { Command } from '../output/command.js';
import type { Step } from '../output/message.js';
import { awaitGone, DRAIN_MINUTES, remove, scale, shutDown, waitUntil } from './kubectl/commands.js';
import type { Target } from './kubectl/target.js';
import { stageOf, type Plan } from './plan.js';

export const NO_CONTROLLER =
  'No Agones controller is available, so nothing can drain. Restore it (`agones-guard doctor` says how), and try again.';

/** What the printed steps empty. */
export interface Drain {
  /** As in "Delete the Fleets". */
  what: string;
  /** Deleting the Fleets lets their matches finish. Otherwise they are scaled to 0. */
  byDeletion: boolean;
  /** Absent if there are none. `kubectl scale` takes one namespace at a time. */
  fleets?: Target & { namespaces: string[] };
  autoscalers?: Target;
  /** Those that no Fleet scales down. */
  sets: Target[];
  /** Idle servers that no set owns. */
  idle: GameServer[];
  /** For all that the Fleets' status does not count. */
  waits: Command[];
  ifTimedOut?: string;
}

export function drainSteps(drain: Drain): Step[] {
  const { what, byDeletion, fleets, autoscalers, sets, idle, ifTimedOut = 'repeat it' } = drain;
  const stop = sets.map((target) => scale(target, 0));
  const waits = [...drain.waits];
  let action = 'Scale the GameServerSets to 0';
  if (fleets && byDeletion) {
    action = `${sets.length > 0 ? `${action}, and delete` : 'Delete'} ${what}`;
    stop.push(...remove(fleets));
  } else if (fleets) {
    action = `${autoscalers ? 'Delete the autoscalers, and scale' : 'Scale'} ${what} to 0`;
    stop.unshift(...(autoscalers ? remove(autoscalers) : []));
    // In a rollout with nothing Ready, a Fleet at 0 leaves its old sets as they are, and they replace their servers.
    const theirSets = fleets.names ? [] : [{ resource: gameServerSets.resource }];
    stop.push(...fleets.namespaces.map((namespace) => scale({ ...fleets, namespace }, 0, ...theirSets)));
    // Not for `allocatedReplicas`, which is 0 between two matches.
    waits.unshift(waitUntil(fleets, { replicas: 0 }, DRAIN_MINUTES));
  }
  // A set that the controller deletes meanwhile fails the command.
  const again = sets.length > 0 || (fleets && !byDeletion) ? ' If a command fails, repeat it.' : '';
  return [
    { text: [`${action}. Idle servers go, and matches run to their end.${again}`], commands: stop },
    {
      text: [
        'Shut down the idle servers in no Fleet, once nothing creates more. It fails on one that has a match by then.',
      ],
      commands: shutDown(idle),
    },
    { text: [`Wait for the matches to end. If this times out, ${ifTimedOut}.`], commands: waits },
  ].filter(({ commands }) => commands.length > 0);
}

function drainOf(games: Games, crds: Crd[], byDeletion: boolean): Drain {
  const { namespace, sets } = games;
  const namespaces = namespacesOf(games.fleets.items);
  const lone = sets.items.filter(({ fleet, released, deleting }) => !fleet && !released && !deleting);
  const stubborn = lone.filter(
    (set) => set.replicas > 0 && (byDeletion || !namespaces.includes(set.namespace)),
  );
  const isServed = (kind: Pick<Target, 'resource'>): boolean => crdState(crds, kind) === 'served';
  // Servers still appear while a set is left. But an empty set goes only if the guard deletes it.
  const setsGo = byDeletion && lone.length === 0 && isServed(gameServerSets);
  const servers = allOf(gameServers, games);
  const isLeavingWithCrd = crdState(crds, gameServers) === 'deleting' && !namespace;
  return {
    what: namespace ? 'the Fleets' : 'every Fleet in the cluster',
    byDeletion,
    fleets: namespaces.length > 0 && isServed(fleets) ? { ...allOf(fleets, games), namespaces } : undefined,
    autoscalers: games.autoscalers.total > 0 && isServed(autoscalers) ? allOf(autoscalers, games) : undefined,
    sets: namespacesOf(stubborn).map((name) => ({ resource: gameServerSets.resource, namespace: name })),
    idle: loneServers(games).filter(({ inUse }) => !inUse),
    waits: [
      ...(isServed(gameServers)
        ? [setsGo ? awaitGone(allOf(gameServerSets, games), servers) : awaitGone(servers)]
        : []),
      ...(isLeavingWithCrd ? [awaitGameServerCrd(servers.count)] : []),
    ],
    ifTimedOut: mayHideServers(games)
      ? 'repeat it. `teardown` also finds any servers outside a Fleet'
      : undefined,
  };
}

/** `parts` of the install decide what can work. With no controller it has no steps, since nothing drains. */
export function gamesPlan(
  games: Games,
  byDeletion = false,
  parts: Pick<AllParts, 'crds' | 'webhooks'> = { crds: [], webhooks: [] },
): Plan {
  const isAny = hasGames(games);
  if (!isAny && games.autoscalers.total === 0) return [];
  const stop = stopAutoscalers(games);
  if (games.noController) return stageOf([], [stop, ...(isAny ? abandonGames(games, parts) : [])]);
  return [
    ...stageOf([], [stop, drainGames(games, parts.crds), removeGames(games, parts.crds)]),
    // Only `teardown` removes one Fleet in this way.
    ...(isAny && !games.fleet ? drainSteps(drainOf(games, parts.crds, byDeletion)) : []),
  ];
}
