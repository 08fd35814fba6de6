// The plain steps that empty one Fleet or GameServerSet, or see one server out. None ends a match.
import { fleets, gameServerSets } from '../agones/fleets.js';
import { gameServers } from '../agones/servers/game-servers.js';
import type { Step } from '../output/message.js';
import { DRAIN_MINUTES, remove, scale, waitUntil } from './kubectl/commands.js';
import { one } from './kubectl/target.js';

interface Named {
  name: string;
  namespace: string;
}

export const IF_TIMED_OUT = 'If the wait times out, run it again.';

/** For a set that no Fleet owns. It waits for the set's status, since its deletion is judged by that. */
export function drainSet(set: Named): Step {
  const target = one(gameServerSets, set);
  return {
    text: [`Scale it to 0, and wait for its matches to finish. ${IF_TIMED_OUT}`],
    commands: [scale(target, 0), waitUntil(target, { replicas: 0 }, DRAIN_MINUTES)],
  };
}

/** Only where deleting a Fleet drains it. */
export const retireFleet = (fleet: Named): Step => ({
  text: [`Delete Fleet ${fleet.name}. Its idle servers go, and its matches run to their end:`],
  commands: remove(one(fleets, fleet)),
});

export const awaitServer = (server: Named): Step => ({
  text: [`Wait until its match has ended, and it has shut down. ${IF_TIMED_OUT}`],
  commands: [waitUntil(one(gameServers, server), 'deleted', DRAIN_MINUTES)],
});
