// Finds matches exactly, at little cost however many servers are idle.
import { labelled, metadataOf } from '../../kubernetes/client/kind.js';
import { namesOf, type Metadata } from '../../kubernetes/client/metadata.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import { attempt, seenIn } from '../../kubernetes/client/unread.js';
import { after, timeLeft, type Deadline } from '../../deadline.js';
import { gameServerSets, type Fleet } from '../fleets.js';
import {
  FLEET_LABEL,
  gameServers,
  isMatch,
  MATCH_STATES,
  parseGameServer,
  SET_LABEL,
  type GameServer,
} from './game-servers.js';
import { ifSelectable, readRows, type RowQuery, type ServerRow } from './server-rows.js';

/** A selector has no "or", so it leaves out the other states. */
const NO_MATCH = 'Ready Shutdown Scheduled RequestReady Starting Creating PortAllocation Error Unhealthy';
const BY_STATE = NO_MATCH.split(' ')
  .map((state) => `status.state!=${state}`)
  .join();
/** Up to this many are quicker to read by name than among the metadata of all. */
const FEW = 50;

const asMatch = (row: ServerRow): GameServer | undefined =>
  MATCH_STATES.includes(row.status?.state ?? '') && !row.metadata.deletionTimestamp
    ? parseGameServer(row)
    : undefined;

/** Undefined where the API server cannot select servers by their state. */
export const selectMatches = (
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
  selectors?: RowQuery['selectors'],
): Promise<GameServer[] | undefined> =>
  ifSelectable(live, () =>
    readRows(live, deadline, { namespace, selectors: { ...selectors, fieldSelector: BY_STATE } }, asMatch),
  );

/** They may have only their metadata and their state. */
export async function readMatches(
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
  selectors?: RowQuery['selectors'],
): Promise<GameServer[]> {
  const selected = await selectMatches(live, deadline, namespace, selectors);
  if (selected) return selected;
  const list = (query?: RowQuery): Promise<GameServer[]> =>
    readRows(live, deadline, { namespace, selectors, ...query }, asMatch);
  // Bare rows can prove that there is none, but do not say whose a server is, or whether it is being deleted.
  const rows = await list({ bare: true });
  if (rows.length === 0) return [];
  if (!namespace || rows.length > FEW) return list();
  const read = await Promise.all(rows.map(({ name }) => live.get(gameServers, deadline, name, namespace)));
  return read.filter((server) => server !== undefined).filter(isMatch);
}

export async function readMatchesOn(node: string, live: LiveReader, deadline: Deadline): Promise<Metadata[]> {
  const list = (query: RowQuery): Promise<Metadata[]> =>
    readRows(live, deadline, query, (row) =>
      row.status?.nodeName === node && asMatch(row) ? row.metadata : undefined,
    );
  const selected = await ifSelectable(live, () =>
    list({ selectors: { fieldSelector: `status.nodeName=${node}` } }),
  );
  // Bare rows give no namespace.
  return selected ?? ((await list({ bare: true })).length === 0 ? [] : list({}));
}

/** By their owner. An orphan keeps the label, but no deletion of the Fleet reaches it. */
export async function readSetsOf(
  { name, namespace }: Fleet,
  live: LiveReader,
  deadline: Deadline,
): Promise<string[]> {
  const reads = [`${FLEET_LABEL}=${name}`, `!${FLEET_LABEL}`].map((selector) =>
    live.all(metadataOf(labelled(gameServerSets, selector)), deadline, namespace),
  );
  return namesOf((await Promise.all(reads)).flat().filter(({ fleet }) => fleet === name));
}

/** Those that the garbage collector would take with these sets. It goes by owners. */
export const ownedBy = (sets: string[], servers: GameServer[]): GameServer[] =>
  servers.filter(({ set = '' }) => sets.includes(set));

/**
 * The matches that these sets own. Labels only narrow the search. With `anyWillDo`, those that it has found are
 * given even if the search for relabelled ones then fails.
 */
export async function readMatchesOf(
  { namespace, fleet, sets }: { namespace: string; fleet?: string; sets: string[] },
  live: LiveReader,
  deadline: Deadline,
  { anyWillDo = false } = {},
): Promise<GameServer[]> {
  if (sets.length === 0) return [];
  const search = async (selectors: RowQuery['selectors']): Promise<GameServer[]> =>
    ownedBy(sets, await readMatches(live, deadline, namespace, selectors));
  const quickUntil = after(timeLeft(deadline) / 5);
  const found = await search({ labelSelector: `${SET_LABEL} in (${sets.join()})` });

  // Before etcd 3.5.13, a live list reads the whole namespace from etcd, and two more would not fit in the time.
  // The API server's own cache then says whether they are needed. That can lag, and it answers in one page.
  const isSlow = timeLeft(quickUntil) === 0;
  const relabelled = async (rest: string): Promise<GameServer[]> => {
    const labelSelector = `${SET_LABEL} notin (${sets.join()}),${rest}`;
    if (isSlow && (await search({ labelSelector, resourceVersion: '0' })).length === 0) return [];
    return search({ labelSelector });
  };
  // These leave out only servers that name another Fleet. Without a Fleet, Agones sets that label empty.
  const searches = [`!${FLEET_LABEL}`, `${FLEET_LABEL}=${fleet ?? ''}`].map(relabelled);
  const more =
    anyWillDo && found.length > 0 ? searches.map(async (each) => seenIn(await attempt(each))) : searches;
  return [...found, ...(await Promise.all(more)).flat()];
}
