// Gathers what the rule needs. The cache only finds a Fleet's autoscalers; all that denies is read live.
import { activeFirst, autoscalerRefs, autoscalers, type Autoscaler } from '../../agones/autoscalers.js';
import { anyControllerAvailable, isCachedController, isController } from '../../agones/controller.js';
import { fleetKey, fleets, type Fleet } from '../../agones/fleets.js';
import { metadataOf } from '../../cluster/kind.js';
import { Failures, type Cluster } from '../../cluster/reader.js';
import type { Deadline } from '../../deadline.js';
import type { ReplicaWrite } from './write.js';

export interface FleetFacts {
  fleet: Fleet;
  /** Active ones first. Undefined if they were not read. */
  autoscalers?: Autoscaler[];
  byController?: boolean;
  noController?: boolean;
  failure?: string;
}

const fleetMetadata = metadataOf(fleets);

export async function gather(write: ReplicaWrite, cluster: Cluster, deadline: Deadline): Promise<FleetFacts> {
  const { fleet, from, to, user } = write;
  const known = cluster.cached.cache(autoscalerRefs)?.lookup(fleetKey(fleet.namespace, fleet.name));
  if (from === to || fleet.deleting || known?.length === 0) return { fleet, autoscalers: [] };
  if (known && isCachedController(user, cluster)) return { fleet, byController: true };

  const [own, others] = [new Failures(), new Failures()];
  const readStored = async (): Promise<Fleet> =>
    (await cluster.live.get(fleetMetadata, deadline, fleet.name, fleet.namespace)) ?? {
      ...fleet,
      deleting: true,
    };
  const [found, stored = fleet, byController, available] = await Promise.all([
    own.attempt(readAutoscalers(fleet, known, cluster, deadline)),
    write.viaScale ? others.attempt(readStored()) : fleet,
    others.attempt(isController(user, cluster, deadline)),
    others.attempt(anyControllerAvailable(cluster, deadline)),
  ]);
  const failure = own.messages[0] ?? others.messages[0];
  return { fleet: stored, autoscalers: found, byController, noController: available === false, failure };
}

async function readAutoscalers(
  { name, namespace }: Fleet,
  known: { name: string }[] | undefined,
  { live }: Cluster,
  deadline: Deadline,
): Promise<Autoscaler[]> {
  const candidates = known
    ? await Promise.all(known.map((ref) => live.get(autoscalers, deadline, ref.name, namespace)))
    : await live.all(autoscalers, deadline, namespace);
  return candidates
    .filter((candidate): candidate is Autoscaler => candidate?.fleet === name)
    .sort(activeFirst);
}
