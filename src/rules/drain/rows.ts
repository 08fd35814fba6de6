// Reads many GameServers as kubectl's table, which costs the API server far less than whole objects.
import { gameServers } from '../../agones/game-servers.js';
import type { Kind, RawObject } from '../../cluster/kind.js';
import type { Metadata } from '../../cluster/metadata.js';
import type { LiveReader } from '../../cluster/reader.js';
import type { Deadline } from '../../deadline.js';

export interface Row {
  /** Just the name, in a table without objects. */
  metadata: Metadata;
  state?: string;
  node?: string;
}

/** Rows with metadata take a few kilobytes each, and only one page is held at a time. */
const PAGE = '1000';

const wholeServers: Kind<Row> = {
  resource: gameServers.resource,
  parse: ({ metadata, status }: RawObject & { status?: { state?: string; nodeName?: string } }) => ({
    metadata,
    state: status?.state,
    node: status?.nodeName,
  }),
};

export async function* readRows(
  live: LiveReader,
  deadline: Deadline,
  includeObject: 'None' | 'Metadata',
  namespace?: string,
  selectors: Record<string, string> = {},
): AsyncGenerator<Row[]> {
  let token: string | undefined;
  do {
    const paging = includeObject === 'None' ? undefined : { limit: PAGE, ...(token && { continue: token }) };
    const query = { includeObject, ...selectors, ...paging };
    const table = await live.table(gameServers.resource, deadline, namespace, query);
    const columns = table.columnDefinitions?.map(({ name }) => name) ?? [];
    const [state, node] = [columns.indexOf('State'), columns.indexOf('Node')];
    // A CRD that does not show them.
    if (table.rows?.length && (state < 0 || node < 0)) {
      yield await live.all({ ...wholeServers, selectors }, deadline, namespace);
      return;
    }
    yield (table.rows ?? []).map(({ cells, object }) => ({
      metadata: object?.metadata ?? { name: cells[0] as string },
      state: cells[state] as string,
      node: cells[node] as string,
    }));
    token = table.metadata.continue;
  } while (token);
}
