// Follows the GameServers of some games through one list and a watch.
import { Cache } from '../../kubernetes/client/cache.js';
import type { Api } from '../../kubernetes/client/client.js';
import { LiveReader } from '../../kubernetes/client/reader.js';
import { noDeadline } from '../../deadline.js';
import { listedServers, type ListedServer } from './server-list.js';
import type { Games } from '../games.js';

export class ServerWatch {
  /** If only one Fleet is watched, the names of its sets. A server's owner decides, since labels can be changed. */
  sets: string[] = [];
  private readonly cache: Cache<ListedServer>;
  private started = false;

  constructor(
    private readonly games: Pick<Games, 'namespace' | 'fleet'>,
    private readonly api: Api,
    private readonly signal: AbortSignal,
  ) {
    this.cache = new Cache(api, listedServers, undefined, games.namespace);
  }

  /** Undefined while the watch is not current. */
  watched(): ListedServer[] | undefined {
    if (!this.started) void this.cache.run(this.signal, () => undefined);
    this.started = true;
    return this.cache.current ? this.own(this.cache.all()) : undefined;
  }

  /** Lists the servers live, as is needed just before a deletion. */
  async read(): Promise<ListedServer[]> {
    return this.own(await new LiveReader(this.api).all(listedServers, noDeadline(), this.games.namespace));
  }

  private own(servers: ListedServer[]): ListedServer[] {
    return servers.filter(({ set = '' }) => !this.games.fleet || this.sets.includes(set));
  }
}
