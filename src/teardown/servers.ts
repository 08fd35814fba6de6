// Follows a job's GameServers through one list and a watch.
import { fleetKey } from '../agones/fleets.js';
import { FLEET_LABEL, gameServers, isMatch, type GameServer } from '../agones/game-servers.js';
import type { Games } from '../agones/games.js';
import { Cache } from '../cluster/cache.js';
import { labelled, type Kind } from '../cluster/kind.js';
import { noDeadline, type Objects } from './objects.js';

export class Servers {
  private readonly cache: Cache<GameServer>;
  private readonly kind: Kind<GameServer>;
  private started = false;

  constructor(
    private readonly games: Games,
    private readonly objects: Objects,
    private readonly signal: AbortSignal,
  ) {
    this.kind = labelled(gameServers, games.fleet && `${FLEET_LABEL}=${games.fleet}`);
    this.cache = new Cache(objects.api, this.kind, undefined, games.namespace);
  }

  /** Those that are not on their way out. Undefined while the watch is not current. */
  living(): GameServer[] | undefined {
    if (!this.started) void this.cache.run(this.signal, () => undefined);
    this.started = true;
    return this.cache.current ? this.cache.all().filter((server) => this.isLiving(server)) : undefined;
  }

  /** With those that are on their way out, as the watch last saw them. */
  get count(): number {
    return this.cache.all().length;
  }

  read(): Promise<GameServer[]> {
    return this.objects.live.all(this.kind, noDeadline(), this.games.namespace);
  }

  /** Read live, for just before a deletion. */
  anyLiving(): Promise<GameServer | undefined> {
    return this.objects.live.find(this.kind, noDeadline(), this.games.namespace, (server) =>
      this.isLiving(server),
    );
  }

  /** A server that only carries the Fleet's label is not the Fleet's. */
  private isLiving({ leaving, set }: GameServer): boolean {
    return !leaving && (!this.games.fleet || set !== undefined);
  }
}

/** As "namespace/fleet", or as the namespace alone for those in no Fleet. */
export function matchesByFleet(servers: GameServer[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { namespace, fleet } of servers.filter(isMatch)) {
    const key = fleet ? fleetKey(namespace, fleet) : `${namespace} (no Fleet)`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}
