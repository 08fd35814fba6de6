// Reads many GameServers as kubectl's table, which costs the API server far less than whole objects.
import type { RawObject } from '../../kubernetes/client/kind.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import type { Deadline } from '../../deadline.js';
import { gameServers } from './game-servers.js';

export interface ServerRow extends RawObject {
  status?: { state?: string; nodeName?: string } | null;
}

export interface RowQuery {
  namespace?: string;
  /** Asks for the table's cells alone, so each row's metadata has only the name. */
  bare?: boolean;
  selectors?: Record<string, string>;
  /** Rows with metadata take a few kilobytes each, and only one page is held at a time. */
  pageSize?: number;
}

/** `parse` gives undefined for a row of no interest. */
export async function readRows<T>(
  live: LiveReader,
  deadline: Deadline,
  { namespace, bare, selectors, pageSize = 1000 }: RowQuery,
  parse: (row: ServerRow) => T | undefined,
): Promise<T[]> {
  const { resource } = gameServers;
  const form = bare ? { includeObject: 'None' } : { includeObject: 'Metadata', limit: String(pageSize) };
  const found: T[] = [];
  const query = { ...form, ...selectors } as Record<string, string>;
  for await (const table of live.tablePages(resource, deadline, namespace, query)) {
    const columns = table.columnDefinitions?.map(({ name }) => name) ?? [];
    const [state, node] = [columns.indexOf('State'), columns.indexOf('Node')];
    for (const { cells, object } of table.rows ?? []) {
      // If the CRD lacks either column, read whole objects instead.
      if (state < 0 || node < 0) return live.all({ resource, selectors, parse }, deadline, namespace);
      const item = parse({
        metadata: object?.metadata ?? { name: cells[0] as string },
        status: { state: cells[state] as string, nodeName: cells[node] as string },
      });
      if (item !== undefined) found.push(item);
    }
  }
  return found;
}
