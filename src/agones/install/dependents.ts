// What depends on a namespace.
import type { Page } from '../../kubernetes/client/kind.js';
import { CachedReader, type LiveReader, type Reader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import { halfway, type Deadline } from '../../deadline.js';
import { unique } from '../../output/text.js';
import { gameServers, type GameServer } from '../servers/game-servers.js';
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
export interface Inventory extends Dependents {
  games: Games;
  /** Read only where the install goes too. */
  roles?: RolesAndPriorities;
}

export async function readInventory(
  namespace: string,
  dependents: Dependents,
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
): Promise<Inventory> {
  const { install, servers } = dependents;
  const { isOnlyInstall, noController } = install;
  const [games, roles] = await Promise.all([
    readGames(
      { namespace: isOnlyInstall ? undefined : namespace, servers, noController },
      reader,
      live,
      deadline,
    ),
    isOnlyInstall ? readRolesAndPriorities(reader, deadline) : undefined,
  ]);
  return { install, servers, games, roles };
}

/** Failed reads that leave the verdict as it is, but make the plan less exact. */
export const gapsIn = ({ games, roles }: Inventory): Unread[] =>
  [
    games.autoscalers,
    games.fleets,
    games.matches,
    roles?.clusterRoles,
    roles?.bindings,
    roles?.priorityClasses,
  ].filter(isUnread);
