// Who Agones's controller is, and whether one runs.
import type { Cluster, LiveReader, Reader } from '../../kubernetes/client/reader.js';
import { isUnread, type Read } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { CONTROLLER_DEPLOYMENT, controllers } from './parts.js';

/** True only if the controllers were read, and none is available. */
export const noController = (found: Read<Deployment[]>): boolean =>
  !isUnread(found) && !found.some(({ available }) => available);

/** A controller in a Terminating namespace counts as being deleted. `active` is a namespace known not to be Terminating. */
export async function readControllers(
  reader: Reader,
  live: LiveReader,
  deadline: Deadline,
  active?: string,
): Promise<Deployment[]> {
  const isActive = async (name: string): Promise<boolean> =>
    name === active || (await live.get(namespaces, deadline, name))?.deleting === false;
  const found = (await reader.all(controllers, deadline)).sort((a, b) =>
    a.namespace.localeCompare(b.namespace),
  );
  return Promise.all(
    found.map(async (each) =>
      (await isActive(each.namespace)) ? each : { ...each, available: false, deleting: true },
    ),
  );
}

export const isCachedController = (user: string, { cached }: Cluster): boolean =>
  Boolean(cached.cache(controllers)?.lookup(user).length);

export async function isController(user: string, { live }: Cluster, deadline: Deadline): Promise<boolean> {
  const namespace = /^system:serviceaccount:([a-z0-9-]+):/.exec(user)?.[1];
  if (!namespace) return false;
  return (await live.get(controllers, deadline, CONTROLLER_DEPLOYMENT, namespace))?.account === user;
}
