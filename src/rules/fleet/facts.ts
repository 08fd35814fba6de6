// Gathers what the rule needs. The cache finds a Fleet's autoscalers, and one live read says what they are doing.
import { activeFirst, autoscalers, type Autoscaler } from '../../agones/autoscalers.js';
import { isCachedController, isController, noController } from '../../agones/install/controller.js';
import { fleetKey, fleets, type Fleet } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { metadataOf } from '../../kubernetes/client/kind.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import type { ReplicaWrite } from './write.js';

export interface FleetFacts {
  fleet: Fleet;
  /** Active ones first. */
  autoscalers: Read<Autoscaler[]>;
  byController?: boolean;
  noController?: boolean;
  /** A failed read whose result might have allowed the write. */
  unread?: Unread;
}

const fleetMetadata = metadataOf(fleets);

export async function gather(write: ReplicaWrite, cluster: Cluster, deadline: Deadline): Promise<FleetFacts> {
  const { fleet } = write;
  const { cached, live } = cluster;
  const unneeded = factsIfAllowedByCache(write, [fleet.name], cluster);
  if (unneeded) return unneeded;

  const known = cached.cache(controllers)?.all();
  const [facts, stored, installs] = await Promise.all([
    readAutoscalers(write, [fleet.name], cluster, deadline),
    write.viaScale ? attempt(live.get(fleetMetadata, deadline, fleet.name, fleet.namespace)) : fleet,
    // A cached controller needs no live read: the cache lags less than a Deployment's status does after a pod dies.
    known && !noController(known) ? known : attempt(live.all(controllers, deadline)),
  ]);
  return {
    ...facts,
    fleet: isUnread(stored) ? fleet : (stored ?? { ...fleet, deleting: true }),
    noController: noController(installs),
    unread: [facts.unread, stored, installs].find(isUnread),
  };
}

/** The facts, where the request and the caches show that the write may pass. */
export function factsIfAllowedByCache(
  { fleet, from, to, user }: ReplicaWrite,
  names: string[],
  cluster: Cluster,
): FleetFacts | undefined {
  if (from === to || fleet.deleting || cachedAutoscalers(fleet, names, cluster)?.length === 0)
    return { fleet, autoscalers: [] };
  return isCachedController(user, cluster) ? { fleet, autoscalers: [], byController: true } : undefined;
}

function cachedAutoscalers(
  { namespace }: Fleet,
  names: string[],
  { cached }: Cluster,
): Autoscaler[] | undefined {
  const cache = cached.cache(autoscalers);
  return cache && names.flatMap((name) => cache.lookup(fleetKey(namespace, name)));
}

/** Reads the autoscalers whose `fleetName` is one of `names`, and whether the writer is Agones's controller. */
export async function readAutoscalers(
  write: ReplicaWrite,
  names: string[],
  cluster: Cluster,
  deadline: Deadline,
): Promise<FleetFacts> {
  const { fleet, user, writer, viaScale } = write;
  const { live } = cluster;
  const known = cachedAutoscalers(fleet, names, cluster);
  // A controller that the cache has not seen yet must pass too. Agones's writes as the field manager "controller".
  const mayBeController =
    !cluster.cached.cache(controllers) || (!viaScale && ['controller', user].includes(writer.name));
  const [found, byController] = await Promise.all([
    attempt(
      known
        ? Promise.all(known.map(({ name }) => live.get(autoscalers, deadline, name, fleet.namespace)))
        : live.all(autoscalers, deadline, fleet.namespace),
    ),
    mayBeController && attempt(isController(user, cluster, deadline)),
  ]);
  return {
    fleet,
    autoscalers: isUnread(found)
      ? found
      : found.filter((each): each is Autoscaler => names.includes(each?.fleet ?? '')).sort(activeFirst),
    byController: byController === true,
    unread: [byController].find(isUnread),
  };
}
