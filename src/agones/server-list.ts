// Every GameServer, without the specs, which are most of their size.
import { stringAt } from '../cluster/metadata.js';
import type { LiveReader } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import { parseGameServer, type GameServer } from './game-servers.js';
import { readRows, type ServerRow } from './server-rows.js';

/** Times are in milliseconds. */
export interface ListedServer extends GameServer {
  node?: string;
  createdAt: number;
  /** When it was last allocated, or else created. */
  matchSince: number;
  deletedAt?: number;
}

function parse(raw: ServerRow): ListedServer {
  const { creationTimestamp = '', deletionTimestamp, annotations } = raw.metadata;
  const createdAt = Date.parse(creationTimestamp);
  return Object.assign(parseGameServer(raw), {
    node: raw.status?.nodeName || undefined,
    createdAt,
    matchSince: Date.parse(stringAt(annotations, 'agones.dev/last-allocated') ?? '') || createdAt,
    deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined,
  });
}

/** One pass serves every question: to an API server without a consistent cache, each selector costs a whole one. */
export const listServers = (
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
): Promise<ListedServer[]> => readRows(live, deadline, { namespace }, parse);
