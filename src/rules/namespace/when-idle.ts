// The override that lets CI delete a preview namespace unless someone is playing in it.
import { noController, readControllers } from '../../agones/install/controller.js';
import { unreadIn, type Dependents } from '../../agones/install/dependents.js';
import { readMatches } from '../../agones/servers/matches.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { messageOf } from '../../errors.js';
import type { Deadline } from '../../deadline.js';

/** True, or why not. It asks the GameServers themselves, since no Fleet's status proves that there is no match. */
export async function proveIdle(
  namespace: string,
  dependents: Dependents,
  { live }: Cluster,
  deadline: Deadline,
): Promise<true | string> {
  if (dependents.install.hostsAgones) return 'the namespace hosts Agones';
  try {
    const [[match], found] = await Promise.all([
      readMatches(live, deadline, namespace),
      readControllers(live, live, deadline),
    ]);
    if (match) return `a match is in progress on ${match.name}`;
    const [failure] = unreadIn(dependents);
    if (failure) throw new Error(failure.message);
    return noController(found) ? 'no controller is available to release its GameServers' : true;
  } catch (error) {
    return `it could not be proven idle: ${messageOf(error)}`;
  }
}
