// Each Fleet with its servers. They are counted one by one, since a Fleet's status freezes when the controller stops.
import { groupBy } from '../../collections.js';
import { activeFirst, type Autoscaler } from '../../agones/autoscalers.js';
import { noController } from '../../agones/install/controller.js';
import { fleetKey } from '../../agones/fleets.js';
import { gameServers, isMatch, SET_LABEL, type GameServer } from '../../agones/servers/game-servers.js';
import { parseListedServer, type ListedServer } from '../../agones/servers/server-list.js';
import { changesBetween, type RawTemplate } from '../../agones/templates.js';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { ifPermitted, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { ageOf } from '../rendering/findings.js';
import type { Step } from '../../output/message.js';
import type { DoctorRun } from '../run.js';
import { setDetails, type FleetDetail, type SetDetail } from './fleets.js';

/** The longest that a normal start takes. */
export const NORMAL_START_MS = 2 * 60_000;

export const isOlderThan = (ms: number, time: number): boolean => Date.now() - time > ms;

export interface FleetServers {
  fleet: FleetDetail;
  /** Includes the servers that are being deleted. */
  servers: ListedServer[];
  /** The newest first. */
  sets: SetDetail[];
  autoscalers: Autoscaler[];
  rollout?: Rollout;
}

export interface StartFailure {
  /** Fleets with the same code are shown as one finding. */
  code: string;
  /** Completes the sentence "Its servers are not Ready, because ...". */
  why: string;
  steps: Step[];
  /** Waiting will not cure it. */
  needsRepair?: boolean;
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
  /** Undefined if the set has been deleted, or could not be read. */
  set?: SetDetail;
  /** The object whose template their replacements get: the Fleet, or else the set. */
  owner?: FleetDetail | SetDetail;
  /** The set or its Fleet has been deleted. A new Fleet of the same name has nothing to do with them. */
  isLeftOver: boolean;
  /** The set has been deleted, so only the guard's admission policy keeps the garbage collector from its servers. */
  isHeld: boolean;
}

const setsOf = async (run: DoctorRun): Promise<Read<SetDetail[]>> =>
  run.orNote(
    'whether a rollout has stalled, or a deleted Fleet has matches',
    ifPermitted(run.inScope(setDetails)),
  );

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
      // A set that was made after the run began may be missing from the list without having been deleted.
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
    const scalersOf = groupBy(scalers.filter(({ deleting }) => !deleting).sort(activeFirst), keyOf);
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
        const own = setsIn.get(key) ?? [];
        const rollout = rolloutOf(fleet, own, servers);
        return { fleet, servers, sets: own, autoscalers: scalersOf.get(key) ?? [], rollout };
      });
  });

type LoneServer = ListedServer & { containers: { name: string; image?: string }[] };

const serversWithoutSet: Kind<LoneServer> = {
  resource: gameServers.resource,
  selectors: { labelSelector: `!${SET_LABEL}` },
  parse(raw: RawObject & RawTemplate) {
    const containers =
      raw.spec?.template?.spec?.containers?.map(({ name, image }) => ({ name, image })) ?? [];
    return Object.assign(parseListedServer(raw), { containers });
  },
};

/** The servers that no set owns, read with their specs, which the list of all servers leaves out. */
export const loneServers = async (run: DoctorRun): Promise<LoneServer[]> =>
  !run.fleet && (await run.servers()).some(({ set }) => !set) ? run.inScope(serversWithoutSet) : [];

/** Whether no controller runs. No server starts then, and `controller-down` or `install-incomplete` says so. */
export const hasNoController = async (run: DoctorRun): Promise<boolean> =>
  noController(await ifPermitted(run.controllers()));

/** A change of a Fleet's template that is under way, or was made in the last hour. */
export interface Rollout {
  /** The set of the current template. Undefined if Agones has not made it. */
  current?: SetDetail;
  old: SetDetail[];
  newServers: ListedServer[];
  oldServers: ListedServer[];
}

/** The set that has the Fleet's template. Of several, Agones uses the oldest. */
export const currentSetOf = (fleet: FleetDetail, newestFirst: SetDetail[]): SetDetail | undefined =>
  newestFirst.findLast(
    ({ template, owners }) =>
      // An earlier Fleet of the same name may have left a set that the garbage collector has not reached.
      owners.some(({ uid }) => !uid || uid === fleet.uid) &&
      changesBetween(template, fleet.template).length === 0,
  );

/** No server of the new template has a match, or has stayed Ready. A build that crashes is often Ready at first. */
export const isUnproven = ({ newServers }: Rollout): boolean =>
  !newServers.some(
    (server) => isMatch(server) || (isReady(server) && isOlderThan(NORMAL_START_MS, server.createdAt)),
  );

/** Agones makes a new Fleet's first set within this time, so a later set comes from a change of template. */
const FIRST_SET_MS = 10_000;
const RECENT_ROLLOUT_MS = 3_600_000;

function rolloutOf(fleet: FleetDetail, sets: SetDetail[], servers: ListedServer[]): Rollout | undefined {
  // Agones fails to make the new set while matches outnumber the count. Otherwise the newest set is the best guess.
  const isCrowded = servers.filter(isMatch).length > fleet.replicas;
  const current = currentSetOf(fleet, sets) ?? (isCrowded ? undefined : sets[0]);
  const old = sets.filter((set) => set !== current);
  const isOld = (server: GameServer): boolean => old.some(({ name }) => name === server.set);
  const madeAt = current?.createdAt ?? 0;
  const isRecent = madeAt > fleet.createdAt + FIRST_SET_MS && !isOlderThan(RECENT_ROLLOUT_MS, madeAt);
  if (old.length === 0 && !isRecent) return undefined;
  return {
    current,
    old,
    newServers: servers.filter((server) => !isOld(server)),
    oldServers: servers.filter(isOld),
  };
}

/** The age of the oldest match, as in "25m". */
export const oldestMatch = (matches: ListedServer[]): string =>
  ageOf(matches.reduce((first, { matchSince }) => Math.min(first, matchSince), Date.now()));
