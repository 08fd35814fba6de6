// The override that lets CI delete a preview namespace unless someone is playing in it.
import { anyControllerAvailable } from '../../agones/controller.js';
import type { Evidence } from '../../agones/dependents.js';
import { gameServers, isMatch } from '../../agones/game-servers.js';
import { stringAt } from '../../cluster/metadata.js';
import type { Cluster } from '../../cluster/reader.js';
import type { Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import type { Namespace } from '../../kubernetes/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';

export const WHEN_IDLE = 'when-idle';

export const isWhenIdle = ({ annotations }: Namespace): boolean =>
  stringAt(annotations, ALLOW_DELETION)?.trim().toLowerCase() === WHEN_IDLE;

/** True, or why not. It reads every GameServer live, since no Fleet's status proves that there is no match. */
export async function proveIdle(
  namespace: string,
  { install, failures }: Evidence,
  cluster: Cluster,
  deadline: Deadline,
): Promise<true | string> {
  if (install.hostsAgones) return 'the namespace hosts Agones';
  try {
    if (failures[0]) throw new Error(failures[0]);
    const [match, available] = await Promise.all([
      cluster.live.find(gameServers, deadline, namespace, isMatch),
      anyControllerAvailable(cluster, deadline),
    ]);
    if (match) return `a match is in progress on ${match.name}`;
    return available && !install.noController
      ? true
      : 'no controller is available to release its GameServers';
  } catch (error) {
    return `it could not be proven idle: ${messageOf(error)}`;
  }
}
