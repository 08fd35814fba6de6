// Each Fleet with its servers. They are counted one by one, since a Fleet's status freezes when the controller stops.
import { activeFirst, type Autoscaler } from '../../agones/autoscalers.js';
import { noController } from '../../agones/install/controller.js';
import { fleetKey } from '../../agones/fleets.js';
import { isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { changesBetween } from '../../agones/templates.js';
import { ifPermitted, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { ageOf } from '../rendering/findings.js';
import type { Step } from '../../output/message.js';
import { groupBy, type DoctorRun } from '../run.js';
import { setDetails, type FleetDetail, type SetDetail } from './fleets.js';

/** After this, being slow is no longer an explanation. */
export const SLOW_MS = 2 * 60_000;

export const isOlderThan = (ms: number, time: number): boolean => Date.now() - time > ms;

export interface FleetServers {
  fleet: FleetDetail;
  /** Those that are leaving too. */
  servers: ListedServer[];
  autoscalers: Autoscaler[];
  rollout?: Rollout;
}

export interface StartFailure {
  /** The same for Fleets that have the same trouble. */
  code: string;
  /** Follows "because". */
  why: string;
  steps: Step[];
}

/** A lone GameServer, or the servers of one template. */
export interface ServerGroup {
  label: string;
  servers: GameServer[];
  /** How many should be Ready. */
  wanted: number;
}

export const objectOf = (kind: string, { namespace, name }: { namespace: string; name: string }): string =>
  `${kind}/${namespace}/${name}`;

export const isReady = ({ state, leaving }: GameServer): boolean => state === 'Ready' && !leaving;
export const isIdle = ({ inUse, leaving }: GameServer): boolean => !inUse && !leaving;
export const isUnready = (server: GameServer): boolean => isIdle(server) && !isReady(server);

/** The servers that name one GameServerSet as their owner. */
export interface SetServers {
  namespace: string;
  name: string;
  servers: [ListedServer, ...ListedServer[]];
  /** Undefined if it has gone, or could not be read. */
  set?: SetDetail;
  /** What makes their replacements: the Fleet, or a set that has none. */
  owner?: FleetDetail | SetDetail;
  /** The set or its Fleet has been deleted. A new Fleet of the same name has nothing to do with them. */
  isLeftOver: boolean;
  /** The garbage collector has deleted the set, so it would delete them too if it could. */
  isHeld: boolean;
}

const setsOf = (run: DoctorRun): Promise<Read<SetDetail[]>> =>
  run.ifAllowed('whether a rollout has stalled, or a deleted Fleet has matches', run.inScope(setDetails));

const byName = <T extends { namespace: string; name: string }>(all: T[]): Map<string, T> =>
  new Map(all.map((each) => [fleetKey(each.namespace, each.name), each]));

export const setServers = (run: DoctorRun): Promise<SetServers[]> =>
  run.once(setServers, '', async () => {
    const [all, servers, sets] = await Promise.all([run.fleets(), run.servers(), setsOf(run)]);
    const fleetAt = byName(all.filter(({ deleting }) => !deleting));
    const setAt = byName(isUnread(sets) ? [] : sets);
    const owned = servers.filter(({ set }) => set);
    return [...groupBy(owned, ({ namespace, set = '' }) => fleetKey(namespace, set))].map(([key, own]) => {
      const [{ namespace, set: name = '', fleet: label, createdAt }] = own;
      const set = setAt.get(key);
      const fleet = set ? set.fleet : label;
      const owner = fleet ? fleetAt.get(fleetKey(namespace, fleet)) : set;
      // A set that is younger than the run may be missing from its list.
      const isHeld = set ? set.deleting : !isUnread(sets) && createdAt < run.startedAt - 1000;
      const isLeftOver = isHeld || set?.released === true || (fleet !== undefined && !owner);
      return {
        namespace,
        name,
        servers: own,
        set,
        owner: isLeftOver ? undefined : owner,
        isLeftOver,
        isHeld,
      };
    });
  });

export const fleetServers = (run: DoctorRun): Promise<FleetServers[]> =>
  run.once(fleetServers, '', async () => {
    const [all, groups, scalers, sets] = await Promise.all([
      run.fleets(),
      setServers(run),
      run.autoscalers(),
      setsOf(run),
    ]);
    const keyOf = ({ namespace, fleet = '' }: { namespace: string; fleet?: string }): string =>
      fleetKey(namespace, fleet);
    const groupsOf = groupBy(groups, ({ owner }) => owner);
    const scalersOf = groupBy(scalers.toSorted(activeFirst), keyOf);
    const newestFirst = isUnread(sets) ? [] : sets.toSorted((a, b) => b.createdAt - a.createdAt);
    const setsIn = groupBy(
      newestFirst.filter(({ deleting }) => !deleting),
      keyOf,
    );
    return all
      .filter(({ deleting }) => !deleting)
      .map((fleet) => {
        const key = fleetKey(fleet.namespace, fleet.name);
        const servers = groupsOf.get(fleet)?.flatMap((group) => group.servers) ?? [];
        const rollout = rolloutOf(fleet, setsIn.get(key) ?? [], servers);
        return { fleet, servers, autoscalers: scalersOf.get(key) ?? [], rollout };
      });
  });

/** No server starts then, which `controller-down` or `install-incomplete` says once for every Fleet. */
export const isFrozen = async (run: DoctorRun): Promise<boolean> =>
  noController(await ifPermitted(run.controllers()));

/** A Fleet that has servers of an earlier template. */
export interface Rollout {
  /** Undefined if Agones has not made it. */
  current?: SetDetail;
  old: SetDetail[];
  newServers: ListedServer[];
  oldServers: ListedServer[];
}

function rolloutOf(fleet: FleetDetail, sets: SetDetail[], servers: ListedServer[]): Rollout | undefined {
  // Agones fails to make the new set while matches outnumber the count. Otherwise, with none alike, it is the newest.
  const isCrowded = servers.filter(isMatch).length > fleet.replicas;
  const current =
    sets.find(({ template }) => changesBetween(template, fleet.template).length === 0) ??
    (isCrowded ? undefined : sets[0]);
  const old = sets.filter((set) => set !== current);
  const isOld = (server: GameServer): boolean => old.some(({ name }) => name === server.set);
  if (!servers.some(isOld)) return undefined;
  return {
    current,
    old,
    newServers: servers.filter((server) => !isOld(server)),
    oldServers: servers.filter(isOld),
  };
}

/** How long ago it began. */
export const oldestMatch = (matches: ListedServer[]): string =>
  ageOf(matches.reduce((first, { matchSince }) => Math.min(first, matchSince), Date.now()));
