// Every GameServer, without the specs, which are most of their size.
import type { Kind } from '../../kubernetes/client/kind.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import type { Deadline } from '../../deadline.js';
import { gameServers, parseGameServer, type GameServer } from './game-servers.js';
import { readRows, type ServerRow } from './server-rows.js';

/** Times are in milliseconds. */
export interface ListedServer extends GameServer {
  node?: string;
  /** When it was last allocated, or else created. */
  matchSince: number;
  deletedAt?: number;
}

function parse(raw: ServerRow): ListedServer {
  const { deletionTimestamp, annotations } = raw.metadata;
  const server = parseGameServer(raw);
  return Object.assign(server, {
    node: raw.status?.nodeName || undefined,
    matchSince: Date.parse(stringAt(annotations, 'agones.dev/last-allocated') ?? '') || server.createdAt,
    deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined,
  });
}

export const listedServers: Kind<ListedServer> = { ...gameServers, parse };

/** One pass serves every question: to an API server without a consistent cache, each selector costs a whole one. */
export const listServers = (
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
): Promise<ListedServer[]> => readRows(live, deadline, { namespace, pageSize: 250 }, parse);
