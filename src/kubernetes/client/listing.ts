import type { Call } from './call.js';
import type { Kind, RawObject } from './kind.js';

/** Small enough that a large cluster costs no more memory than a small one. */
const CHUNK_SIZE = 100;

export interface RawList {
  metadata: { resourceVersion?: string; continue?: string; remainingItemCount?: number };
  /** An empty metadata-only list has null here. */
  items: RawObject[] | null;
}

export interface Table {
  metadata: RawList['metadata'];
  columnDefinitions?: { name: string }[];
  rows?: { cells: unknown[]; object?: RawObject | null }[] | null;
}

export function listCall(
  kind: Kind<unknown>,
  namespace: string | undefined,
  query: Record<string, string>,
): Call {
  const { resource, metadataOnly, selectors } = kind;
  return { verb: 'list', resource, metadataOnly, namespace, query: { ...query, ...selectors } };
}

/** Every chunk of one consistent list. */
export async function* chunksOf(
  kind: Kind<unknown>,
  namespace: string | undefined,
  read: (call: Call) => Promise<unknown>,
): AsyncGenerator<RawList> {
  let token: string | undefined;
  do {
    const query = { limit: String(CHUNK_SIZE), ...(token && { continue: token }) };
    const chunk = (await read(listCall(kind, namespace, query))) as RawList;
    yield chunk;
    token = chunk.metadata.continue;
  } while (token);
}
