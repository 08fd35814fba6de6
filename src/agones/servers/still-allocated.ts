// A server that hosts several matches stays Allocated. A matchmaker that selects Allocated servers keeps giving it
// new ones, so waiting never drains it.
import { namesOf } from '../../kubernetes/client/metadata.js';
import { someOf } from '../../output/text.js';
import { isMatch } from './game-servers.js';
import type { ListedServer } from './server-list.js';

/** The matches that were allocated again after `since`, the cluster's time from which none of them has been idle. */
export const stillAllocated = (servers: ListedServer[], since: number): ListedServer[] =>
  servers.filter((server) => isMatch(server) && server.matchSince > since);

export function describeStillAllocated(servers: ListedServer[]): string[] {
  const [subject, them] = servers.length === 1 ? ['is', 'it'] : ['are', 'them'];
  return [
    `GameServer ${someOf(namesOf(servers), 3)} ${subject} still being allocated, so waiting will not end ${them}.`,
    `Have your matchmaker leave ${them} out. A Fleet's allocationOverflow can change the labels that it selects by.`,
  ];
}
