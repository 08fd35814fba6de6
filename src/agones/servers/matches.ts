// Finds matches exactly, at little cost however many servers are idle.
import type { Deadline } from '../../deadline.js';
import type { Metadata } from '../../kubernetes/client/metadata.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { gameServers, isMatch, MATCH_STATES, parseGameServer, type GameServer } from './game-servers.js';
import { readRows, type RowQuery, type ServerRow } from './server-rows.js';

/** Agones's CRD has field selectors from 1.58 on. A selector has no "or", so this one excludes every other state. */
const OTHER_STATES = 'Ready Shutdown Scheduled RequestReady Starting Creating PortAllocation Error Unhealthy';
const MATCH_SELECTOR = OTHER_STATES.split(' ')
  .map((state) => `status.state!=${state}`)
  .join();
/** Getting this many servers by name is quicker than listing the metadata of every server. */
const MAX_READS_BY_NAME = 50;

const isInUse = ({ status }: ServerRow): boolean => MATCH_STATES.includes(status?.state ?? '');

const asMatch = (row: ServerRow): GameServer | undefined =>
  isInUse(row) && !row.metadata.deletionTimestamp ? parseGameServer(row) : undefined;

/** The servers that it returns may have only their metadata and their state, and no spec. */
export async function readMatches(
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
): Promise<GameServer[]> {
  const list = (query?: RowQuery): Promise<GameServer[]> =>
    readRows(live, deadline, { namespace, ...query }, asMatch);
  const selected = await live.ifSelectable(gameServers.resource, () =>
    list({ selectors: { fieldSelector: MATCH_SELECTOR } }),
  );
  if (selected) return selected;
  // Bare rows can prove that there is none, but do not say whose a server is, or whether it is being deleted.
  const rows = await list({ bare: true });
  if (rows.length === 0) return [];
  if (!namespace || rows.length > MAX_READS_BY_NAME) return list();
  const read = await Promise.all(rows.map(({ name }) => live.get(gameServers, deadline, name, namespace)));
  return read.filter((server) => server !== undefined).filter(isMatch);
}

/** Includes servers that are being deleted, since their games may still be finishing. */
export async function readMatchesOn(node: string, live: LiveReader, deadline: Deadline): Promise<Metadata[]> {
  const list = (query: RowQuery): Promise<Metadata[]> =>
    readRows(live, deadline, query, (row) =>
      row.status?.nodeName === node && isInUse(row) ? row.metadata : undefined,
    );
  const selected = await live.ifSelectable(gameServers.resource, () =>
    list({ selectors: { fieldSelector: `status.nodeName=${node}` } }),
  );
  // Bare rows give no namespace.
  return selected ?? ((await list({ bare: true })).length === 0 ? [] : list({}));
}
