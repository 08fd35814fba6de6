// Every GameServer, without the specs, which are most of their size.
import type { Kind } from '../../kubernetes/client/kind.js';
import { stringAt, type StringMap } from '../../kubernetes/client/metadata.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import type { Deadline } from '../../deadline.js';
import { FLEET_LABEL, gameServers, parseGameServer, type GameServer } from './game-servers.js';
import { readRows, type ServerRow } from './server-rows.js';

/** Times are in milliseconds. */
export interface ListedServer extends GameServer {
  node?: string;
  /** When it was last allocated, or else created. */
  matchSince: number;
  deletedAt?: number;
  /** Kept only for a server that has had a match, since `allocationOverflow` marks no other. */
  labels?: StringMap | null;
  annotations?: StringMap | null;
  /** The Counters and Lists of a match that have room, as "counters/players". Undefined if it was read as a table row. */
  withRoom?: string[];
}

interface RawCapacities {
  counters?: Record<string, { count?: number; capacity?: number }> | null;
  lists?: Record<string, { values?: string[] | null; capacity?: number }> | null;
}

function keysWithRoom({ counters, lists }: RawCapacities): string[] {
  return [
    ...Object.entries(counters ?? {}).flatMap(([key, { count = 0, capacity = 0 }]) =>
      count < capacity ? `counters/${key}` : [],
    ),
    ...Object.entries(lists ?? {}).flatMap(([key, { values, capacity = 0 }]) =>
      (values?.length ?? 0) < capacity ? `lists/${key}` : [],
    ),
  ];
}

export function parseListedServer(raw: ServerRow & { status?: RawCapacities | null }): ListedServer {
  const { deletionTimestamp, labels, annotations } = raw.metadata;
  const allocatedAt = Date.parse(stringAt(annotations, 'agones.dev/last-allocated') ?? '');
  const server: ListedServer = Object.assign(parseGameServer(raw), {
    node: raw.status?.nodeName || undefined,
    matchSince: allocatedAt || Date.parse(raw.metadata.creationTimestamp ?? ''),
    deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined,
  });
  if (!server.inUse && !allocatedAt) return server;
  const withRoom = 'spec' in raw ? keysWithRoom(raw.status ?? {}) : undefined;
  return Object.assign(server, { labels, annotations, withRoom });
}

export const listedServers: Kind<ListedServer> = { ...gameServers, parse: parseListedServer };

/** One list serves every question, since each selector costs an API server without a consistent cache a whole pass. */
export function listServers(
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
  fleet?: string,
): Promise<ListedServer[]> {
  const selectors = fleet ? { labelSelector: `${FLEET_LABEL}=${fleet}` } : undefined;
  return readRows(live, deadline, { namespace, selectors, pageSize: 250 }, parseListedServer);
}
