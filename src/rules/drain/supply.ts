// How many idle servers a Fleet has, and how many of them a drain may take away at once.
import { fleets, type GameServerSet } from '../../agones/fleets.js';
import { gameServers, MATCH_STATES, SET_LABEL } from '../../agones/servers/game-servers.js';
import { readSetsOf } from '../../agones/servers/matches.js';
import { readRows } from '../../agones/servers/server-rows.js';
import { ApiError } from '../../kubernetes/client/call.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { within, type Deadline } from '../../deadline.js';
import { unique } from '../../output/text.js';

interface Count {
  /** By `performance.now()`. It may miss any move that had not landed by then. */
  startedAt: number;
  /** The uids of those that are Ready, and are not being deleted. */
  ready: Set<string | undefined>;
  matches: number;
}

export interface Supply extends Count {
  /** "Fleet games/arena", or the set if it has no Fleet. */
  owner: string;
  /** The idle servers that it wants. */
  wanted: number;
}

/** A quarter, so that two replicas that decide in the same instant still leave half. */
export const canSpareOne = (ready: number, wanted: number): boolean =>
  wanted - ready < Math.max(1, Math.floor(wanted / 4));

export async function readSupply(set: GameServerSet, live: LiveReader, deadline: Deadline): Promise<Supply> {
  const { namespace } = set;
  const fleet = set.fleet ? await live.get(fleets, deadline, set.fleet, namespace) : undefined;
  const { name, replicas } = fleet ?? set;
  // Not by the Fleet's label, which the servers of an orphaned set keep.
  const sets = unique([set.name, ...(fleet ? await readSetsOf(fleet, live, deadline) : [])]).sort();
  const count = await sharedCount(namespace, `${SET_LABEL} in (${sets.join()})`, live, deadline);
  return {
    ...count,
    owner: `${fleet ? 'Fleet' : 'GameServerSet'} ${namespace}/${name}`,
    wanted: Math.max(0, replicas - count.matches),
  };
}

const underWay = new WeakMap<LiveReader, Map<string, Promise<Count>>>();

/** kubectl sends a node's evictions all at once, so they join the count that is under way. */
function sharedCount(
  namespace: string,
  selector: string,
  live: LiveReader,
  deadline: Deadline,
): Promise<Count> {
  const counts = underWay.get(live) ?? new Map<string, Promise<Count>>();
  underWay.set(live, counts);
  const key = `${namespace} ${selector}`;
  const shared =
    counts.get(key) ?? count(namespace, selector, live, deadline).finally(() => counts.delete(key));
  counts.set(key, shared);
  return within(deadline, shared, () => ApiError.late({ verb: 'list', resource: gameServers.resource }));
}

/** Not from a status, which freezes with the controller. With metadata, since a deleted server still says Ready. */
async function count(
  namespace: string,
  labelSelector: string,
  live: LiveReader,
  deadline: Deadline,
): Promise<Count> {
  const startedAt = performance.now();
  const servers = await readRows(
    live,
    deadline,
    { namespace, selectors: { labelSelector } },
    ({ metadata, status }) =>
      // An orphan keeps the label.
      metadata.deletionTimestamp || !metadata.ownerReferences?.length
        ? undefined
        : { uid: metadata.uid, state: status?.state ?? '' },
  );
  return {
    startedAt,
    ready: new Set(servers.filter(({ state }) => state === 'Ready').map(({ uid }) => uid)),
    matches: servers.filter(({ state }) => MATCH_STATES.includes(state)).length,
  };
}
