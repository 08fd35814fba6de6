// Each Fleet with its servers. They are counted one by one, since a Fleet's status freezes when the controller stops.
import { activeFirst, type Autoscaler } from '../../agones/autoscalers.js';
import { noController } from '../../agones/install/controller.js';
import { fleetKey } from '../../agones/fleets.js';
import { isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { ifPermitted, seenIn } from '../../kubernetes/client/unread.js';
import { duration } from '../rendering/findings.js';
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
  servers: ListedServer[];
  /** How many should be Ready. */
  wanted: number;
}

export const objectOf = (kind: string, { namespace, name }: { namespace: string; name: string }): string =>
  `${kind}/${namespace}/${name}`;

export const isReady = ({ state, leaving }: GameServer): boolean => state === 'Ready' && !leaving;
export const isIdle = ({ inUse, leaving }: GameServer): boolean => !inUse && !leaving;
export const isUnready = (server: GameServer): boolean => isIdle(server) && !isReady(server);

export const fleetServers = (run: DoctorRun): Promise<FleetServers[]> =>
  run.once(fleetServers, '', async () => {
    const [all, servers, scalers] = await Promise.all([run.fleets(), run.servers(), run.autoscalers()]);
    const keyOf = ({ namespace, fleet = '' }: { namespace: string; fleet?: string }): string =>
      fleetKey(namespace, fleet);
    const serversOf = groupBy(
      servers.filter(({ set }) => set),
      keyOf,
    );
    const scalersOf = groupBy(scalers.toSorted(activeFirst), keyOf);
    return all
      .filter(({ deleting }) => !deleting)
      .map((fleet) => {
        const key = fleetKey(fleet.namespace, fleet.name);
        return { fleet, servers: serversOf.get(key) ?? [], autoscalers: scalersOf.get(key) ?? [] };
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

export async function rolloutOf(
  run: DoctorRun,
  { fleet, servers }: FleetServers,
): Promise<Rollout | undefined> {
  if (servers.length === 0) return undefined;
  const byFleet = await run.once(rolloutOf, '', async () => {
    const read = await run.ifAllowed('whether a rollout has stalled', run.inScope(setDetails));
    return groupBy(seenIn(read), (set) => fleetKey(set.namespace, set.fleet ?? ''));
  });
  const sets = (byFleet.get(fleetKey(fleet.namespace, fleet.name)) ?? []).toSorted(
    (a, b) => b.createdAt - a.createdAt,
  );
  // Agones fails to make the new set while matches outnumber the count. Otherwise, with none alike, it is the newest.
  const isCrowded = servers.filter(isMatch).length > fleet.replicas;
  const current =
    sets.find(({ template }) => template.hash === fleet.template.hash) ?? (isCrowded ? undefined : sets[0]);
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
  duration(Date.now() - matches.reduce((first, { matchSince }) => Math.min(first, matchSince), Date.now()));
