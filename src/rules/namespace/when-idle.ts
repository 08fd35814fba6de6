// The override that lets CI delete a preview namespace unless someone is playing in it.
import { noController, readControllers } from '../../agones/install/controller.js';
import { unreadIn, type Dependents } from '../../agones/install/dependents.js';
import { readMatches } from '../../agones/servers/matches.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, seenIn } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import type { Namespace } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';

export const WHEN_IDLE = 'when-idle';

export const isWhenIdle = ({ annotations }: Namespace): boolean =>
  stringAt(annotations, ALLOW_DELETION)?.trim().toLowerCase() === WHEN_IDLE;

/** True, or why not. It asks the GameServers themselves, since no Fleet's status proves that there is no match. */
export async function proveIdle(
  namespace: string,
  dependents: Dependents,
  { live }: Cluster,
  deadline: Deadline,
): Promise<true | string> {
  if (dependents.install.hostsAgones) return 'the namespace hosts Agones';
  const reads = await Promise.all([
    attempt(readMatches(live, deadline, namespace)),
    attempt(readControllers(live, live, deadline)),
  ]);
  const [match] = seenIn(reads[0]);
  if (match) return `a match is in progress on ${match.name}`;
  const failure = [...unreadIn(dependents), ...reads].find(isUnread);
  if (failure) return `it could not be proven idle: ${failure.message}`;
  return noController(reads[1]) ? 'no controller is available to release its GameServers' : true;
}
