// Answers about Agones's controller, each for the price of at most one small read.
import type { Cluster } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import { CONTROLLER_DEPLOYMENT, controllers } from './parts.js';

export const isCachedController = (user: string, { cached }: Cluster): boolean =>
  Boolean(cached.cache(controllers)?.lookup(user).length);

export async function isController(user: string, { live }: Cluster, deadline: Deadline): Promise<boolean> {
  const namespace = /^system:serviceaccount:([a-z0-9-]+):/.exec(user)?.[1];
  if (!namespace) return false;
  return (await live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, namespace))?.account === user;
}

export async function anyControllerAvailable(
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<boolean> {
  const likely = cached
    .cache(controllers)
    ?.all()
    .find(({ available }) => available);
  if (likely && (await live.get(controllers, deadline, likely.name, likely.namespace))?.available)
    return true;
  return (await live.all(controllers, deadline)).some(({ available }) => available);
}
