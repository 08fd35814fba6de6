// How many idle servers a Fleet has, and how many of them a drain may take away at once.
import { unique } from '../../collections.js';
import { fleets, gameServerSets, type GameServerSet } from '../../agones/fleets.js';
import { FLEET_LABEL, gameServers, MATCH_STATES, SET_LABEL } from '../../agones/servers/game-servers.js';
import { readRows } from '../../agones/servers/server-rows.js';
import type { Deadline } from '../../deadline.js';
import { labelled, metadataOf } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { SharedReads } from '../../kubernetes/client/shared-reads.js';

interface Count {
  /** When the count began, by `performance.now()`. It may miss any move that had not finished by then. */
  startedAt: number;
  /** The UIDs of the servers that are Ready, and are not being deleted. */
  ready: Set<string | undefined>;
  matches: number;
}

export interface Supply extends Count {
  /** "Fleet games/arena", or the set if it has no Fleet. */
  owner: string;
  /** The idle servers that it wants. */
  wanted: number;
}

/** A quarter of the idle servers, so that two replicas of the guard that decide at the same time still leave half. */
export const maxMovesAtOnce = (wanted: number): number => Math.max(1, Math.floor(wanted / 4));

export const canSpareOne = (ready: number, wanted: number): boolean =>
  wanted - ready < maxMovesAtOnce(wanted);

/** kubectl sends a node's evictions all at once, so they share one count. */
export class SupplyReader {
  private readonly counts = new SharedReads<Count>(gameServers.resource);

  async of(set: GameServerSet, live: LiveReader, deadline: Deadline): Promise<Supply> {
    const { namespace } = set;
    const fleet = set.fleet ? await live.get(fleets, deadline, set.fleet, namespace) : undefined;
    const { name, replicas } = fleet ?? set;
    const labelledSets = metadataOf(labelled(gameServerSets, `${FLEET_LABEL}=${name}`));
    // By their owner, since an orphaned or released set keeps the Fleet's label.
    const peers = fleet
      ? (await live.all(labelledSets, deadline, namespace)).filter((each) => each.fleet === name)
      : [];
    const selector = `${SET_LABEL} in (${unique(namesOf([set, ...peers])).join()})`;
    const counted = await this.counts.join(`${namespace} ${selector}`, deadline, () =>
      count(namespace, selector, live, deadline),
    );
    return {
      ...counted,
      owner: `${fleet ? 'Fleet' : 'GameServerSet'} ${namespace}/${name}`,
      wanted: Math.max(0, replicas - counted.matches),
    };
  }
}

/**
 * Lists the servers, since a status freezes with the controller. It needs their metadata, as a deleted one
 * says Ready.
 */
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
    { namespace, selectors: { labelSelector }, pageSize: 250 },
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
