// What depends on a namespace.
import { unique } from '../../collections.js';
import { wholePage, type Page } from '../../kubernetes/client/kind.js';
import { CachedReader, type LiveReader, type Reader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import { halfway, type Deadline } from '../../deadline.js';
import { gameServers, type GameServer } from '../servers/game-servers.js';
import { drainsOnDelete } from '../drain-on-delete.js';
import { readGames, type Games } from '../games.js';
import {
  readInstallation,
  readRolesAndPriorities,
  type Installation,
  type RolesAndPriorities,
} from './installation.js';
import { countNamedClaims } from './namespace-claims.js';
import { controllers } from './parts.js';

/** What the guard needs to allow or deny the deletion of a namespace. */
export interface Dependents {
  install: Installation;
  /** The whole cluster's if the namespace has the only install, otherwise its own. */
  servers: Read<Page<GameServer>>;
}

export const unreadIn = ({ install, servers }: Dependents): Unread[] =>
  unique([...install.unread, servers].filter(isUnread));

/**
 * Lists the namespace's own GameServers without waiting for the other reads, so that a busy guard can deny
 * on that alone.
 */
export async function readDependents(
  namespace: string,
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
): Promise<Dependents> {
  const readOwn = (): Promise<Dependents['servers']> => attempt(live.page(gameServers, deadline, namespace));
  const known = reader instanceof CachedReader ? reader.cache(controllers)?.all() : undefined;
  const [install, own] = await Promise.all([
    readInstallation(namespace, reader, live, halfway(deadline)),
    known?.some((each) => each.namespace === namespace) ? undefined : readOwn(),
  ]);
  const servers = install.isOnlyInstall ? attempt(reader.page(gameServers, deadline)) : (own ?? readOwn());
  return { install, servers: await servers };
}

/** What a plan needs: everything that has to go before the namespace can. */
export interface Inventory {
  install: Installation;
  games: Games;
  /** Deleting the Fleets would let their matches finish. */
  drainsOnDelete: boolean;
  /** The claims that the namespace's games name. Only the webhook counts them, since commands can list them all. */
  namedClaims: Read<number>;
  /** Read only where the install goes too. */
  roles?: RolesAndPriorities;
}

/** Throws if a read of the games or the install fails, since steps that miss a part of them are not safe. */
export async function readInventory(
  namespace: string,
  { install, servers }: Dependents,
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
): Promise<Inventory> {
  if (isUnread(servers)) throw new Error(servers.message);
  const { isOnlyInstall, noController } = install;
  const scope = isOnlyInstall ? undefined : namespace;
  const [games, roles] = await Promise.all([
    readGames({ namespace: scope, servers, noController }, reader, deadline),
    isOnlyInstall ? readRolesAndPriorities(reader, deadline) : undefined,
  ]);
  const [drains, namedClaims] = await Promise.all([
    games.fleets.complete &&
      games.sets.complete &&
      drainsOnDelete(games.fleets.items, live, deadline, games.sets.items),
    reader instanceof CachedReader ? countNamedClaims(namespace, games, live, deadline) : 0,
  ]);
  return { install, games, drainsOnDelete: drains, namedClaims, roles };
}

/** A reader whose pages hold every object. Commands have the time for that, and the webhook does not. */
export const wholeReader = (live: LiveReader): Reader => ({
  all: live.all.bind(live),
  page: async (kind, deadline, namespace) => wholePage(await live.all(kind, deadline, namespace)),
});
