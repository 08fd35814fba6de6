// Every GameServer, without the specs, which are most of their size.
import type { Kind, RawObject } from '../cluster/kind.js';
import { stringAt } from '../cluster/metadata.js';
import type { LiveReader } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import { gameServers, parseGameServer, type GameServer } from './game-servers.js';

/** Times are in milliseconds. */
export interface ListedServer extends GameServer {
  node?: string;
  createdAt: number;
  /** When it was last allocated, or else created. */
  matchSince: number;
  deletedAt?: number;
}

type RawServer = RawObject & { status?: { state?: string; nodeName?: string } | null };

function parse(raw: RawServer): ListedServer {
  const { creationTimestamp = '', deletionTimestamp, annotations } = raw.metadata;
  const createdAt = Date.parse(creationTimestamp);
  return Object.assign(parseGameServer(raw), {
    node: raw.status?.nodeName || undefined,
    createdAt,
    matchSince: Date.parse(stringAt(annotations, 'agones.dev/last-allocated') ?? '') || createdAt,
    deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined,
  });
}

const wholeServers: Kind<ListedServer> = { resource: gameServers.resource, parse };

/** One pass serves every question: to an API server without a consistent cache, each selector costs a whole one. */
export async function listServers(
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
): Promise<ListedServer[]> {
  const servers: ListedServer[] = [];
  let token: string | undefined;
  do {
    const query = { includeObject: 'Metadata', limit: '250', ...(token && { continue: token }) };
    const {
      metadata,
      columnDefinitions = [],
      rows,
    } = await live.table(gameServers.resource, deadline, namespace, query);
    const columns = columnDefinitions.map(({ name }) => name);
    const [state, node] = [columns.indexOf('State'), columns.indexOf('Node')];
    for (const { cells, object } of rows ?? []) {
      if (state < 0 || node < 0 || !object) return live.all(wholeServers, deadline, namespace);
      const status = { state: cells[state] as string, nodeName: cells[node] as string };
      servers.push(parse({ metadata: object.metadata, status }));
    }
    token = metadata.continue;
  } while (token);
  return servers;
}
