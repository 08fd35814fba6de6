// Gathers what the rule needs. The cache only finds a Fleet's autoscalers; all that denies is read live.
import {
  activeFirst,
  autoscalerRefs,
  autoscalers,
  pausedName,
  type Autoscaler,
  type AutoscalerRef,
} from '../../agones/autoscalers.js';
import { anyControllerAvailable, isCachedController, isController } from '../../agones/controller.js';
import { fleetKey, fleets, type Fleet } from '../../agones/fleets.js';
import { metadataOf } from '../../cluster/kind.js';
import { Failures, type Cluster } from '../../cluster/reader.js';
import type { Deadline } from '../../deadline.js';
import { guardMutations } from '../../self/configuration.js';
import type { ReplicaWrite } from './write.js';

export interface FleetFacts {
  fleet: Fleet;
  /** Active ones first. Undefined if they were not read. */
  autoscalers?: Autoscaler[];
  byController?: boolean;
  noController?: boolean;
  failure?: string;
  /** The guard was upgraded without its chart, so nothing would keep the count. */
  cannotKeep?: boolean;
}

const fleetMetadata = metadataOf(fleets);

export async function gather(write: ReplicaWrite, cluster: Cluster, deadline: Deadline): Promise<FleetFacts> {
  const { fleet, user } = write;
  const names = [fleet.name];
  const known = cachedAutoscalers(write, names, cluster);
  if (known?.length === 0) return { fleet, autoscalers: [] };
  if (known && isCachedController(user, cluster)) return { fleet, byController: true };

  const [own, others] = [new Failures(), new Failures()];
  const readStored = async (): Promise<Fleet> =>
    (await cluster.live.get(fleetMetadata, deadline, fleet.name, fleet.namespace)) ?? {
      ...fleet,
      deleting: true,
    };
  const [found, stored = fleet, byController, available] = await Promise.all([
    own.attempt(readAutoscalers(fleet.namespace, names, known, cluster, deadline)),
    write.viaScale ? others.attempt(readStored()) : fleet,
    others.attempt(isController(user, cluster, deadline)),
    others.attempt(anyControllerAvailable(cluster, deadline)),
  ]);
  const failure = own.messages[0] ?? others.messages[0];
  return {
    fleet: stored,
    autoscalers: found,
    byController,
    noController: available === false,
    failure,
    cannotKeep: cluster.cached.cache(guardMutations)?.all().length === 0,
  };
}

/** The autoscaler, paused or not, for which the count is kept. Undefined if it is not, or if a read fails. */
export async function keptFor(
  write: ReplicaWrite,
  cluster: Cluster,
  deadline: Deadline,
): Promise<Autoscaler | undefined> {
  const { fleet, user } = write;
  const names = [fleet.name, pausedName(fleet.name)];
  const known = cachedAutoscalers(write, names, cluster);
  if (known?.length === 0 || isCachedController(user, cluster)) return undefined;
  const failures = new Failures();
  const [found, byController] = await Promise.all([
    failures.attempt(readAutoscalers(fleet.namespace, names, known, cluster, deadline)),
    failures.attempt(isController(user, cluster, deadline)),
  ]);
  return byController === false ? found?.[0] : undefined;
}

/** Those that point at one of `names`, or none where they do not matter. Undefined while the cache is not current. */
function cachedAutoscalers(
  { fleet, from, to }: ReplicaWrite,
  names: string[],
  { cached }: Cluster,
): AutoscalerRef[] | undefined {
  if (from === to || fleet.deleting) return [];
  const cache = cached.cache(autoscalerRefs);
  return cache && names.flatMap((name) => cache.lookup(fleetKey(fleet.namespace, name)));
}

async function readAutoscalers(
  namespace: string,
  names: string[],
  known: AutoscalerRef[] | undefined,
  { live }: Cluster,
  deadline: Deadline,
): Promise<Autoscaler[]> {
  const candidates = known
    ? await Promise.all(known.map((ref) => live.get(autoscalers, deadline, ref.name, namespace)))
    : await live.all(autoscalers, deadline, namespace);
  return candidates
    .filter((candidate): candidate is Autoscaler => names.includes(candidate?.fleet ?? ''))
    .sort(activeFirst);
}
