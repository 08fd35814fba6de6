// How to remove games without ending a match. The printed steps take the shortest way, which may delete the Fleets.
// The actions of `teardown` scale them to 0 first, so that it can be undone.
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
  /** How the steps name the Fleets, such as "the Fleets" or "every Fleet in the cluster". */
  what: string;
  /** True if the guard would let a deleted Fleet's matches finish. If false, the steps scale the Fleets to 0. */
  byDeletion: boolean;
  /** Absent if there are no Fleets. `namespaces` is for `kubectl scale`, which takes one namespace at a time. */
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
    // Scale the sets too: in a rollout with no Ready server, Agones leaves the old sets of a Fleet at 0 running.
    const fleetSets = fleets.names ? [] : [{ resource: gameServerSets.resource }];
    stop.push(...fleets.namespaces.map((namespace) => scale({ ...fleets, namespace }, 0, ...fleetSets)));
    // A wait for `allocatedReplicas` would end between two matches.
    waits.unshift(waitUntil(fleets, { replicas: 0 }, DRAIN_MINUTES));
  }
  // `kubectl scale` fails if the controller deletes one of the sets while it runs.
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
  // A set can still create servers, so wait for the sets too, unless one has no Fleet and so is never deleted.
  const setsGetDeleted = byDeletion && lone.length === 0 && isServed(gameServerSets);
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
        ? [setsGetDeleted ? awaitGone(allOf(gameServerSets, games), servers) : awaitGone(servers)]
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
