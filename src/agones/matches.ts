// Finds matches exactly, at little cost however many servers are idle.
import { hasStatus } from '../cluster/call.js';
import { labelled, metadataOf } from '../cluster/kind.js';
import type { Table } from '../cluster/listing.js';
import { namesOf } from '../cluster/metadata.js';
import type { LiveReader } from '../cluster/reader.js';
import { after, timeLeft, type Deadline } from '../deadline.js';
import { gameServerSets, type Fleet } from './fleets.js';
import {
  FLEET_LABEL,
  gameServers,
  isMatch,
  MATCH_STATES,
  parseGameServer,
  SET_LABEL,
  type GameServer,
} from './game-servers.js';

/** A selector has no "or", so it leaves out the other states. */
const NO_MATCH = 'Ready Shutdown Scheduled RequestReady Starting Creating PortAllocation Error Unhealthy';
const BY_STATE = NO_MATCH.split(' ')
  .map((state) => `status.state!=${state}`)
  .join();
/** Up to this many are quicker to read by name than among the metadata of all. */
const FEW = 50;
/** An upgrade of Agones may bring the selectors. */
const ASK_AGAIN_MS = 60_000;

const noSelectorsUntil = new WeakMap<LiveReader, Deadline>();

/** They may have only their metadata and their state. */
export async function readMatches(
  live: LiveReader,
  deadline: Deadline,
  namespace?: string,
  labelSelector?: string,
): Promise<GameServer[]> {
  const list = async (query: Record<string, string>): Promise<GameServer[] | undefined> => {
    const found: GameServer[] = [];
    let token: string | undefined;
    do {
      const all = { ...query, ...(labelSelector && { labelSelector }), ...(token && { continue: token }) };
      const table = await live.table(gameServers.resource, deadline, namespace, all);
      const inTable = matchesIn(table);
      if (!inTable) return undefined;
      found.push(...inTable);
      token = table.metadata.continue;
    } while (token);
    return found;
  };
  const withMetadata = async (selector?: { fieldSelector: string }): Promise<GameServer[]> =>
    (await list({ includeObject: 'Metadata', limit: '2000', ...selector })) ??
    (await live.all(labelled(gameServers, labelSelector), deadline, namespace)).filter(isMatch);

  if (timeLeft(noSelectorsUntil.get(live) ?? 0) === 0) {
    try {
      return await withMetadata({ fieldSelector: BY_STATE });
    } catch (error) {
      // The CRDs of Agones before 1.58 have no such selector.
      if (!hasStatus(error, 400)) throw error;
      noSelectorsUntil.set(live, after(ASK_AGAIN_MS));
    }
  }
  // Bare rows can prove that there is none, but do not say whose a server is, or whether it is being deleted.
  const rows = await list({ includeObject: 'None' });
  if (rows?.length === 0) return [];
  if (!rows || !namespace || rows.length > FEW) return withMetadata();
  const read = await Promise.all(rows.map(({ name }) => live.get(gameServers, deadline, name, namespace)));
  return read.filter((server) => server !== undefined).filter(isMatch);
}

/** Undefined if the CRD shows no state. */
function matchesIn({ columnDefinitions = [], rows }: Table): GameServer[] | undefined {
  const column = columnDefinitions.findIndex(({ name }) => name === 'State');
  if (column < 0 && rows?.length) return undefined;
  return (rows ?? [])
    .filter(({ cells }) => MATCH_STATES.includes(cells[column] as string))
    .map(({ cells, object }) =>
      parseGameServer({
        metadata: object?.metadata ?? { name: cells[0] as string },
        status: { state: cells[column] as string },
      }),
    )
    .filter(isMatch);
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

/** Those that the garbage collector would take with these sets. It goes by owners: labels only narrow the search. */
export async function readMatchesOf(
  { namespace, fleet, sets }: { namespace: string; fleet?: string; sets: string[] },
  live: LiveReader,
  deadline: Deadline,
): Promise<GameServer[]> {
  if (sets.length === 0) return [];
  // Between them, these leave out only servers whose two labels both name others.
  const elsewhere = `${SET_LABEL} notin (${sets.join()})`;
  const selectors = [
    `${SET_LABEL} in (${sets.join()})`,
    `${elsewhere},!${FLEET_LABEL}`,
    ...(fleet ? [`${elsewhere},${FLEET_LABEL}=${fleet}`] : []),
  ];
  const found = await Promise.all(
    selectors.map((selector) => readMatches(live, deadline, namespace, selector)),
  );
  return found.flat().filter(({ set = '' }) => sets.includes(set));
}
