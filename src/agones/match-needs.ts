// What the matches of a namespace need: the ServiceAccounts that their pods run as, and the claims that they save to.
import { groupBy } from '../collections.js';
import type { Deadline } from '../deadline.js';
import type { Cluster, LiveReader } from '../kubernetes/client/reader.js';
import { RESOURCES } from '../kubernetes/client/resources.js';
import { SharedReads } from '../kubernetes/client/shared-reads.js';
import { gameServerSets } from './fleets.js';
import { gamePods, runs } from './servers/game-pods.js';
import { gameServers, type GameServer } from './servers/game-servers.js';
import { readMatches } from './servers/matches.js';

export type Need = 'account' | 'claim';

/** The kinds that a match's pod needs. The guard denies their deletion during the match. */
export const NEEDED_BY_PODS = {
  ServiceAccount: RESOURCES.serviceAccounts,
  RoleBinding: RESOURCES.roleBindings,
  PersistentVolumeClaim: RESOURCES.claims,
};

/** Matches that need the accounts, or the claims, with these names. */
interface Group {
  matches: GameServer[];
  names: string[];
}

/**
 * Finds the matches that need an account or a claim. A chart's objects are deleted together, so requests
 * share a scan.
 */
export class MatchNeeds {
  private readonly scans = new SharedReads<Group[]>(gameServers.resource);

  async matchesNeeding(
    need: Need,
    isWanted: (name: string) => boolean,
    namespace: string,
    { cluster, deadline }: { cluster: Cluster; deadline: Deadline },
  ): Promise<GameServer[]> {
    const groups = await this.scans.join(`${need} ${namespace}`, deadline, async () => {
      const matches = await readMatches(cluster.live, deadline, namespace);
      return need === 'account'
        ? groupByAccount(matches, cluster.live, deadline)
        : groupByClaim(matches, cluster, deadline);
    });
    return groups.filter(({ names }) => names.some(isWanted)).flatMap(({ matches }) => matches);
  }
}

const setOrOwnName = ({ set, name }: GameServer): string => set ?? `/${name}`;

/**
 * With more matches than this, only each set's oldest and newest pods are read. They differ if the SDK's
 * account was renamed.
 */
const MAX_PODS_READ = 100;

function groupByAccount(all: GameServer[], live: LiveReader, deadline: Deadline): Promise<Group[]> {
  const oldestFirst = all.toSorted((a, b) => a.createdAt - b.createdAt);
  const groups = groupBy(oldestFirst, all.length > MAX_PODS_READ ? setOrOwnName : ({ name }) => name);
  const firstAccount = async (matches: GameServer[]): Promise<string[]> => {
    for (const match of matches) {
      const pod = await live.get(gamePods, deadline, match.name, match.namespace);
      if (pod && runs(pod, match)) return [pod.account];
    }
    return [];
  };
  return Promise.all(
    [...groups.values()].map(async (matches) => {
      const ends = matches.length > 1 ? [matches, matches.toReversed()] : [matches];
      return { matches, names: (await Promise.all(ends.map(firstAccount))).flat() };
    }),
  );
}

/** A set's template cannot change, so a cached set tells what its servers mount. */
function groupByClaim(all: GameServer[], { cached, live }: Cluster, deadline: Deadline): Promise<Group[]> {
  const cachedSets = cached.cache(gameServerSets)?.all() ?? [];
  const setsHere = cachedSets.filter(({ namespace }) => namespace === all[0]?.namespace);
  const setNamed = new Map(setsHere.map((set) => [set.name, set]));
  return Promise.all(
    [...groupBy(all, setOrOwnName)].map(async ([key, matches]) => {
      const [{ name, namespace }] = matches;
      const template = setNamed.get(key) ?? (await live.get(gameServers, deadline, name, namespace));
      return { matches, names: template?.mounts.map(({ claim }) => claim) ?? [] };
    }),
  );
}
