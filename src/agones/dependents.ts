// What depends on a namespace.
import type { Page } from '../cluster/kind.js';
import { CachedReader, Failures, type LiveReader, type Reader } from '../cluster/reader.js';
import { halfway, type Deadline } from '../deadline.js';
import { gameServers, type GameServer } from './game-servers.js';
import { readGames, type Games } from './games.js';
import { readAccess, readInstallation, type Access, type Installation } from './installation.js';
import { controllers } from './parts.js';

/** Enough for a verdict. */
export interface Evidence {
  install: Installation;
  /** The whole cluster's if the namespace has the only install, otherwise its own. Undefined if unread. */
  servers?: Page<GameServer>;
  /** One sentence for each read that failed. */
  failures: string[];
}

/** A namespace's own GameServers are read live, and at once: under a burst, that one read must be enough to deny. */
export async function readEvidence(
  namespace: string,
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
): Promise<Evidence> {
  const [failures, own] = [new Failures(), new Failures()];
  const readOwn = (): Promise<Page<GameServer> | undefined> =>
    own.attempt(live.page(gameServers, deadline, namespace));
  const hosts =
    reader instanceof CachedReader &&
    reader
      .cache(controllers)
      ?.all()
      .some((each) => each.namespace === namespace);
  const [install, early] = await Promise.all([
    readInstallation(namespace, reader, live, halfway(deadline), failures),
    hosts ? undefined : readOwn(),
  ]);
  if (install.isOnlyInstall)
    return {
      install,
      servers: await failures.attempt(reader.page(gameServers, deadline)),
      failures: failures.messages,
    };
  const servers = hosts ? await readOwn() : early;
  return { install, servers, failures: [...failures.messages, ...own.messages] };
}

/** Enough for the steps. */
export interface Dependents extends Evidence {
  games: Games;
  /** Read only where the install goes too. */
  access?: Access;
  /** Failed reads that only make the steps less exact. */
  gaps: string[];
}

export async function readDependents(
  namespace: string,
  evidence: Evidence,
  reader: Reader,
  deadline: Deadline,
): Promise<Dependents> {
  const { isOnlyInstall, noController } = evidence.install;
  const gaps = new Failures();
  const known = { namespace: isOnlyInstall ? undefined : namespace, servers: evidence.servers, noController };
  const [games, access] = await Promise.all([
    readGames(known, reader, deadline, gaps),
    isOnlyInstall ? readAccess(reader, deadline, gaps) : undefined,
  ]);
  return { ...evidence, games, access, gaps: gaps.messages };
}
