// A world is a match on a game's only server, which saves to a claim that only one node can mount. It must not be
// left to drain: a game that replaced it would start on the same save, or could not start at all.
import { groupBy, unique } from '../collections.js';
import type { Deadline } from '../deadline.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import { claims, type Claim } from '../kubernetes/kinds/claims.js';
import { fleets, gameServerSets, hasOneServer, type Fleet, type GameServerSet } from './fleets.js';
import { gameServers, isMatch, type GameServer } from './servers/game-servers.js';

/**
 * One match and one claim, so a match that saves to two claims gives two. A lone server has neither `set`
 * nor `fleet`.
 */
export interface World {
  server: GameServer;
  claim: Claim;
  set?: GameServerSet;
  fleet?: Fleet;
}

export const WORLD_KINDS = [gameServers, gameServerSets, fleets, claims];

/** The worlds among these matches, from live reads. */
export async function readWorlds(
  matches: GameServer[],
  live: LiveReader,
  deadline: Deadline,
): Promise<World[]> {
  const aloneInTheirSets = [...groupBy(matches, (match) => match.set ?? match).values()]
    .filter((ofOneSet) => ofOneSet.length === 1)
    .flat();
  return (await Promise.all(aloneInTheirSets.map((match) => worldsOf(match, live, deadline)))).flat();
}

async function worldsOf(
  { name, namespace }: GameServer,
  live: LiveReader,
  deadline: Deadline,
): Promise<World[]> {
  const server = await live.get(gameServers, deadline, name, namespace);
  if (!server || !isMatch(server) || server.mounts.length === 0) return [];
  const owners = await readOwnersIfOnlyServer(server, live, deadline);
  if (!owners) return [];
  const names = unique(server.mounts.map(({ claim }) => claim));
  const found = await Promise.all(names.map((claim) => live.get(claims, deadline, claim, namespace)));
  return found.flatMap((claim) => (claim?.isSingleNode ? { server, claim, ...owners } : []));
}

/** Undefined if the server's game has other servers, or has been deleted and is draining already. */
async function readOwnersIfOnlyServer(
  server: GameServer,
  live: LiveReader,
  deadline: Deadline,
): Promise<Pick<World, 'set' | 'fleet'> | undefined> {
  if (!server.set) return {};
  const set = await live.get(gameServerSets, deadline, server.set, server.namespace);
  if (!set || set.deleting || set.released || !hasOneServer(set)) return undefined;
  if (!set.fleet) return { set };
  const fleet = await live.get(fleets, deadline, set.fleet, server.namespace);
  const isOwner = fleet && !fleet.deleting && set.owners.some(({ uid }) => uid === fleet.uid);
  return isOwner && hasOneServer(fleet) ? { set, fleet } : undefined;
}
