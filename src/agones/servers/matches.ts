// Finds matches exactly, at little cost however many servers are idle.
import type { Deadline } from '../../deadline.js';
import type { Metadata } from '../../kubernetes/client/metadata.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { gameServers, isMatch, MATCH_STATES, parseGameServer, type GameServer } from './game-servers.js';
import { readRows, type RowQuery, type ServerRow } from './server-rows.js';

/** Agones's CRD has selectors from 1.58 on. One has no "or", so it leaves out the other states. */
const NO_MATCH = 'Ready Shutdown Scheduled RequestReady Starting Creating PortAllocation Error Unhealthy';
const BY_STATE = NO_MATCH.split(' ')
  .map((state) => `status.state!=${state}`)
  .join();
/** Up to this many are quicker to read by name than among the metadata of all. */
const FEW = 50;

const isInUse = ({ status }: ServerRow): boolean => MATCH_STATES.includes(status?.state ?? '');

const asMatch = (row: ServerRow): GameServer | undefined =>
  isInUse(row) && !row.metadata.deletionTimestamp ? parseGameServer(row) : undefined;

/** They may have only their metadata and their state. */
export async function readMatches(
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
): Promise<GameServer[]> {
  const list = (query?: RowQuery): Promise<GameServer[]> =>
    readRows(live, deadline, { namespace, ...query }, asMatch);
  const selected = await live.ifSelectable(gameServers.resource, () =>
    list({ selectors: { fieldSelector: BY_STATE } }),
  );
  if (selected) return selected;
  // Bare rows can prove that there is none, but do not say whose a server is, or whether it is being deleted.
  const rows = await list({ bare: true });
  if (rows.length === 0) return [];
  if (!namespace || rows.length > FEW) return list();
  const read = await Promise.all(rows.map(({ name }) => live.get(gameServers, deadline, name, namespace)));
  return read.filter((server) => server !== undefined).filter(isMatch);
}

/** With those that are being deleted, whose games may still be finishing. */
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
