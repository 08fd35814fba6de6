// What depends on a namespace.
import { wholePage, type Page } from '../../kubernetes/client/kind.js';
import { CachedReader, type LiveReader, type Reader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import { halfway, type Deadline } from '../../deadline.js';
import { unique } from '../../output/text.js';
import { gameServers, type GameServer } from '../servers/game-servers.js';
import { drainsOnDelete } from '../drain-on-delete.js';
import { fleets } from '../fleets.js';
import { readGames, type Games } from '../games.js';
import {
  readInstallation,
  readRolesAndPriorities,
  type Installation,
  type RolesAndPriorities,
} from './installation.js';
import { controllers } from './parts.js';

/** Enough for a verdict. */
export interface Dependents {
  install: Installation;
  /** The whole cluster's if the namespace has the only install, otherwise its own. */
  servers: Read<Page<GameServer>>;
}

export const unreadIn = ({ install, servers }: Dependents): Unread[] =>
  unique([...install.unread, servers].filter(isUnread));

/** A namespace's own GameServers are read live, and at once: under a burst, that one read must be enough to deny. */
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

/** Enough for a plan: all that has to go before the namespace can. */
export interface Inventory {
  install: Installation;
  games: Games;
  /** Deleting the Fleets would let their matches finish. */
  drainsOnDelete: boolean;
  /** Read only where the install goes too. */
  roles?: RolesAndPriorities;
}

/** It throws if any read fails, since no step may rest on a part of the picture. */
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
  const [games, drains, roles] = await Promise.all([
    readGames({ namespace: scope, servers, noController }, reader, deadline),
    reader
      .page(fleets, deadline, scope)
      .then(({ items, complete }) => complete && drainsOnDelete(items, live, deadline)),
    isOnlyInstall ? readRolesAndPriorities(reader, deadline) : undefined,
  ]);
  return { install, games, drainsOnDelete: drains, roles };
}

/** For commands, which have the time to see every owner. */
export const wholeReader = (live: LiveReader): Reader => ({
  all: live.all.bind(live),
  page: async (kind, deadline, namespace) => wholePage(await live.all(kind, deadline, namespace)),
});
