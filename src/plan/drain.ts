// The order in which games go without ending a match. The printed steps are the shortest way, and the actions of
// `teardown` are a way that can be undone.
import { abandonGames } from './actions/abandon-games.js';
import { allOf } from './actions/action.js';
import { awaitGameServerCrd, drainGames, removeGames, stopAutoscalers } from './actions/remove-games.js';
import { autoscalers } from '../agones/autoscalers.js';
import { fleets, gameServerSets } from '../agones/fleets.js';
import { hasGames, loneServers, mayHideServers, namespacesOf, type Games } from '../agones/games.js';
import { crdState, type Crd, type WebhookConfiguration } from '../agones/install/parts.js';
import { gameServers, type GameServer } from '../agones/servers/game-servers.js';
import type { Command } from '../output/command.js';
import type { Step } from '../output/message.js';
import { awaitGone, DRAIN_MINUTES, remove, scale, shutDown, waitUntil } from './kubectl/commands.js';
import type { Target } from './kubectl/target.js';
import { stageOf, type Plan } from './plan.js';

export const NO_CONTROLLER =
  'No Agones controller is available, so nothing can drain. Restore it (`agones-guard doctor` says how), and try again.';

/** The games that the printed steps drain. */
export interface Drain {
  /** As in "Delete the Fleets". */
  what: string;
  /** Deleting the Fleets lets their matches finish. Otherwise they are scaled to 0. */
  byDeletion: boolean;
  /** Absent if there are none. `kubectl scale` takes one namespace at a time. */
  fleets?: Target & { namespaces: string[] };
  autoscalers?: Target;
  /** The GameServerSets that no Fleet scales down. */
  sets: Target[];
  /** The servers that have no set and no match. */
  idle: GameServer[];
  /** Some of the Fleets or sets can have players on a Ready server. */
  reportsPlayers?: boolean;
  /** Commands that wait for the servers that no Fleet's status counts. */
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
    // A wait for `allocatedReplicas` would end between two matches.
    waits.unshift(waitUntil(fleets, { replicas: 0 }, DRAIN_MINUTES));
  }
  // A set that the controller deletes meanwhile fails the command.
  const again = sets.length > 0 || (fleets && !byDeletion) ? ' If a command fails, repeat it.' : '';
  const going = drain.reportsPlayers ? 'Ready servers go, even with players on them' : 'Idle servers go';
  const failsOnMatch = 'It fails on one that has a match by then, or has gone.';
  return [
    { text: [`${action}. ${going}, and matches run to their end.${again}`], commands: stop },
    {
      text: [`Shut down the idle servers in no Fleet, once nothing creates more. ${failsOnMatch}`],
      commands: shutDown(idle.filter(({ isBusy }) => !isBusy)),
    },
    {
      text: [
        `Shut down the Ready servers in no Fleet that report players, which disconnects them. ${failsOnMatch}`,
      ],
      commands: shutDown(idle.filter(({ isBusy }) => isBusy)),
    },
    { text: [`Wait for the matches to end. If this times out, ${ifTimedOut}.`], commands: waits },
  ].filter(({ commands }) => commands.length > 0);
}

function drainOf(games: Games, crds: Crd[], byDeletion: boolean): Drain {
  const { namespace, sets } = games;
  const namespaces = namespacesOf(games.fleets.items);
  const lone = sets.items.filter(({ fleet, released, deleting }) => !fleet && !released && !deleting);
  const unscaled = lone.filter(
    (set) => set.replicas > 0 && (byDeletion || !namespaces.includes(set.namespace)),
  );
  const isServed = (kind: Pick<Target, 'resource'>): boolean => crdState(crds, kind) === 'served';
  // A set can still create servers, so wait for the sets too. But only a released set goes by itself once empty.
  const setsGo = byDeletion && lone.length === 0 && isServed(gameServerSets);
  const servers = allOf(gameServers, games);
  const isLeavingWithCrd = crdState(crds, gameServers) === 'deleting' && !namespace;
  return {
    what: namespace ? 'the Fleets' : 'every Fleet in the cluster',
    byDeletion,
    fleets: namespaces.length > 0 && isServed(fleets) ? { ...allOf(fleets, games), namespaces } : undefined,
    autoscalers: games.autoscalers.total > 0 && isServed(autoscalers) ? allOf(autoscalers, games) : undefined,
    sets: namespacesOf(unscaled).map((name) => ({ resource: gameServerSets.resource, namespace: name })),
    idle: loneServers(games).filter(({ inUse }) => !inUse),
    reportsPlayers: [...games.fleets.items, ...sets.items].some((each) => each.reportsPlayers),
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

/** With no controller the plan has actions but no printed steps, since nothing drains. */
export function gamesPlan(
  games: Games,
  byDeletion = false,
  crds: Crd[] = [],
  webhooks: WebhookConfiguration[] = [],
): Plan {
  const isAny = hasGames(games);
  if (!isAny && games.autoscalers.total === 0) return [];
  const stop = stopAutoscalers(games);
  if (games.noController) return stageOf([], [stop, ...(isAny ? abandonGames(games, crds, webhooks) : [])]);
  return [
    ...stageOf([], [stop, drainGames(games, crds), removeGames(games, crds)]),
    // The removal of one Fleet is never printed as steps.
    ...(isAny && !games.fleet ? drainSteps(drainOf(games, crds, byDeletion)) : []),
  ];
}
