// Finds out which ServiceAccount each match of a namespace runs as.
import { gamePods, runs } from '../../agones/servers/game-pods.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { readMatches } from '../../agones/servers/matches.js';
import type { Deadline } from '../../deadline.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { SharedReads } from '../../kubernetes/client/shared-reads.js';

/** Matches whose pods run as one of `accounts`. */
interface Group {
  matches: GameServer[];
  accounts: string[];
}

/** Past this many matches, a set's oldest and newest pods speak for it. They differ only if the SDK's account was renamed. */
const READ_EACH = 100;

/** A chart's accounts are deleted together, so they share one scan. */
export class MatchAccounts {
  private readonly scans = new SharedReads<Group[]>(gameServers.resource);

  async runningAs(
    isWanted: (account: string) => boolean,
    namespace: string,
    live: LiveReader,
    deadline: Deadline,
  ): Promise<GameServer[]> {
    const groups = await this.scans.join(namespace, deadline, () => scan(namespace, live, deadline));
    return groups.filter(({ accounts }) => accounts.some(isWanted)).flatMap(({ matches }) => matches);
  }
}

async function scan(namespace: string, live: LiveReader, deadline: Deadline): Promise<Group[]> {
  const all = await readMatches(live, deadline, namespace);
  const groups = new Map<string, GameServer[]>();
  for (const match of all.sort((a, b) => a.createdAt - b.createdAt)) {
    const key = match.set && all.length > READ_EACH ? match.set : `/${match.name}`;
    const group = groups.get(key) ?? [];
    group.push(match);
    groups.set(key, group);
  }
  const firstAccount = async (matches: GameServer[]): Promise<string[]> => {
    for (const match of matches) {
      const pod = await live.get(gamePods, deadline, match.name, namespace);
      if (pod && runs(pod, match)) return [pod.account];
    }
    return [];
  };
  return Promise.all(
    [...groups.values()].map(async (matches) => {
      const ends = matches.length > 1 ? [matches, matches.toReversed()] : [matches];
      return { matches, accounts: (await Promise.all(ends.map(firstAccount))).flat() };
    }),
  );
}
