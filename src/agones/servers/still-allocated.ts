// A server that hosts several matches stays Allocated, and a selector for that state finds it however it is drained.
import { namesOf } from '../../kubernetes/client/metadata.js';
import { someOf } from '../../output/text.js';
import { isMatch } from './game-servers.js';
import type { ListedServer } from './server-list.js';

/** `since` is a time, by the cluster's clock, from which none of the servers has been idle. */
export const stillAllocated = (servers: ListedServer[], since: number): ListedServer[] =>
  servers.filter((server) => isMatch(server) && server.matchSince > since);

export function describeStillAllocated(servers: ListedServer[]): string[] {
  const [subject, them] = servers.length === 1 ? ['is', 'it'] : ['are', 'them'];
  return [
    `GameServer ${someOf(namesOf(servers), 3)} ${subject} still being allocated, so waiting will not end ${them}.`,
    `Have your matchmaker leave ${them} out. A Fleet's allocationOverflow can change the labels that it selects by.`,
  ];
}
