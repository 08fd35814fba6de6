// Gathers what Rule 2 needs. The mirror only finds a Fleet's autoscalers; all that denies is read live.
import {
  autoscalerRefs,
  autoscalers,
  fleetKey,
  fleets,
  type Autoscaler,
  type Fleet,
} from '../cluster/game-kinds.js';
import { controllers } from '../cluster/install-kinds.js';
import type { Kind } from '../cluster/kind.js';
import type { Cluster } from '../cluster/view.js';
import type { Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { CONTROLLER_DEPLOYMENT } from '../names.js';
import { checkWrite, type FleetVerdict, type ReplicaWrite } from './fleet-replicas.js';

export const FLEET_RULE_KINDS: Kind<unknown>[] = [autoscalerRefs, controllers];

const fleetHeads: Kind<Fleet> = { ...fleets, metadataOnly: true };

export async function judgeWrite(
  write: ReplicaWrite,
  cluster: Cluster,
  deadline: Deadline,
): Promise<FleetVerdict> {
  const { fleet, from, to } = write;
  const known = cluster.cached.mirror(autoscalerRefs)?.lookup(fleetKey(fleet.namespace, fleet.name));
  if (from === to || fleet.deleting || known?.length === 0) {
    return checkWrite(write, { fleet, autoscalers: [], byController: false, noController: false });
  }
  if (known && cluster.cached.mirror(controllers)?.lookup(write.user).length) {
    return { outcome: 'allow', because: 'controller' };
  }

  const [found, stored, byController, available] = await Promise.allSettled([
    readAutoscalers(fleet, known, cluster, deadline),
    write.viaScale ? cluster.live.get(fleetHeads, deadline, fleet.name, fleet.namespace) : fleet,
    isController(write.user, cluster, deadline),
    anyControllerAvailable(cluster, deadline),
  ]);
  if (found.status === 'rejected') return { outcome: 'unchecked', failure: messageOf(found.reason) };

  const verdict = checkWrite(write, {
    autoscalers: found.value,
    fleet: stored.status === 'fulfilled' ? (stored.value ?? { ...fleet, deleting: true }) : fleet,
    byController: byController.status === 'fulfilled' && byController.value,
    noController: available.status === 'fulfilled' && !available.value,
  });
  // These reads could only have allowed the write, so a failure matters only to a denial.
  const failed = [stored, byController, available].find((read) => read.status === 'rejected');
  return failed && verdict.outcome === 'deny'
    ? { outcome: 'unchecked', failure: messageOf(failed.reason) }
    : verdict;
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
  return candidates.filter((candidate): candidate is Autoscaler => candidate?.fleet === name);
}

async function isController(user: string, { live }: Cluster, deadline: Deadline): Promise<boolean> {
  const namespace = /^system:serviceaccount:([a-z0-9-]+):/.exec(user)?.[1];
  if (!namespace) return false;
  return (await live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, namespace))?.account === user;
}

async function anyControllerAvailable({ cached, live }: Cluster, deadline: Deadline): Promise<boolean> {
  const likely = cached
    .mirror(controllers)
    ?.all()
    .find(({ available }) => available);
  if (likely && (await live.get(controllers, deadline, likely.name, likely.namespace))?.available)
    return true;
  return (await live.all(controllers, deadline)).some(({ available }) => available);
}
