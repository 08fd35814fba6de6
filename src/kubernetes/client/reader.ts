// The two ways to read the cluster: live, and from caches that may be a moment behind.
import { after, timeLeft, within, type Deadline } from '../../deadline.js';
import { Batcher } from './batcher.js';
import type { Cache } from './cache.js';
import { ApiError, hasStatus, pathOf, type Call, type Resource } from './call.js';
import type { Api, Reply } from './client.js';
import { wholePage, type Kind, type Page, type RawObject } from './kind.js';
import { chunksOf, listCall, type RawList, type Table } from './listing.js';
import type { ObjectId } from './writer.js';

/** Enough for a few names. The total comes with any page, so a larger one only costs time. */
const PAGE_SIZE = 20;
/** How long to remember that a CRD has no field selectors. An upgrade may add them. */
const SELECTOR_RETRY_MS = 60_000;

export interface Reader {
  all<T>(kind: Kind<T>, deadline: Deadline): Promise<T[]>;
  /** The first few objects and the total, for kinds that can number thousands. By default, of all namespaces. */
  page<T extends { namespace: string }>(
    kind: Kind<T>,
    deadline: Deadline,
    namespace?: string,
  ): Promise<Page<T>>;
}

/** All that a rule may ask of the cluster. */
export interface Cluster {
  live: LiveReader;
  cached: CachedReader;
}

export function clusterOf(api: Api, caches: Cache<unknown>[] = []): Cluster {
  const live = new LiveReader(api);
  return { live, cached: new CachedReader(live, caches) };
}

export class LiveReader implements Reader {
  private readonly reads = new Batcher<Reply>();
  /** The last read that `version()` made of each object. It may still be under way, or have failed. */
  private readonly versions = new Map<string, { version?: string; read: Promise<unknown> }>();
  private readonly noSelectorsUntil = new Map<Resource, Deadline>();

  constructor(private readonly api: Api) {}

  async get<T>(kind: Kind<T>, deadline: Deadline, name: string, namespace?: string): Promise<T | undefined> {
    const { resource, metadataOnly } = kind;
    const raw = await this.read(
      { verb: 'get', resource, metadataOnly, namespace, name },
      deadline,
      undefined,
    );
    return raw === undefined ? undefined : kind.parse(raw as RawObject);
  }

  /** Gets a large cluster-scoped object, such as a CRD, and reuses the result until its resourceVersion changes. */
  version<T>(kind: Kind<T>, deadline: Deadline, { name, resourceVersion }: ObjectId): Promise<T | undefined> {
    const { resource } = kind;
    const key = `${resource.plural}/${name}`;
    const readNow = (): Promise<unknown> => this.get(kind, deadline, name);
    const last = this.versions.get(key);
    const read = last && last.version === resourceVersion ? last.read.catch(readNow) : readNow();
    this.versions.set(key, { version: resourceVersion, read });
    return within(deadline, read as Promise<T | undefined>, () =>
      ApiError.late({ verb: 'get', resource, name }),
    );
  }

  /** Runs a read that uses a CRD's field selectors. Returns undefined if the CRD does not support them. */
  async ifSelectable<T>(resource: Resource, read: () => Promise<T>): Promise<T | undefined> {
    if (timeLeft(this.noSelectorsUntil.get(resource) ?? 0) > 0) return undefined;
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 400)) throw error;
      this.noSelectorsUntil.set(resource, after(SELECTOR_RETRY_MS));
      return undefined;
    }
  }

  async all<T>(kind: Kind<T>, deadline: Deadline, namespace?: string): Promise<T[]> {
    const items: T[] = [];
    for await (const chunk of chunksOf(kind, namespace, (call) => this.read(call, deadline, EMPTY_LIST))) {
      items.push(...parseAll(kind, chunk));
    }
    return items;
  }

  /** Each page of the columns that kubectl shows, which cost the API server far less than whole objects. */
  async *tablePages(
    resource: Resource,
    deadline: Deadline,
    namespace: string | undefined,
    firstQuery: Call['query'],
  ): AsyncGenerator<Table> {
    let token: string | undefined;
    do {
      const query = { ...firstQuery, ...(token && { continue: token }) };
      const call: Call = { verb: 'list', resource, namespace, query, asTable: true };
      const table = (await this.read(call, deadline, { metadata: {} })) as Table;
      yield table;
      token = table.metadata.continue;
    } while (token);
  }

  async page<T>(
    kind: Kind<T>,
    deadline: Deadline,
    namespace?: string,
    query: Call['query'] = {},
  ): Promise<Page<T>> {
    const call = listCall(kind, namespace, { limit: String(PAGE_SIZE), ...query });
    const list = (await this.read(call, deadline, EMPTY_LIST)) as RawList;
    const items = parseAll(kind, list);
    const complete = !list.metadata.continue;
    return {
      items,
      complete,
      total: items.length + (list.metadata.remainingItemCount ?? (complete ? 0 : 1)),
    };
  }

  /** A 404 means that the object, or its whole CRD, is not there. */
  private async read(call: Call, deadline: Deadline, absent: unknown): Promise<unknown> {
    const key = `${call.asTable ? 'table' : call.metadataOnly ? 'metadata' : 'whole'} ${pathOf(call)}`;
    const shared = this.reads.run(key, deadline, (latest) => this.api.send(call, latest));
    try {
      return (await within(deadline, shared, () => ApiError.late(call))).body;
    } catch (error) {
      if (hasStatus(error, 404)) return absent;
      throw error;
    }
  }
}

/** Answers from a cache while that is current, and from the API server while it is not. */
export class CachedReader implements Reader {
  private readonly caches: Map<Kind<unknown>, Cache<unknown>>;

  constructor(
    private readonly live: LiveReader,
    caches: Cache<unknown>[],
  ) {
    this.caches = new Map(caches.map((cache) => [cache.kind, cache]));
  }

  cache<T>(kind: Kind<T>): Cache<T> | undefined {
    const cache = this.caches.get(kind);
    return cache?.current ? (cache as Cache<T>) : undefined;
  }

  async all<T>(kind: Kind<T>, deadline: Deadline): Promise<T[]> {
    return this.cache(kind)?.all() ?? this.live.all(kind, deadline);
  }

  async page<T extends { namespace: string }>(
    kind: Kind<T>,
    deadline: Deadline,
    namespace?: string,
  ): Promise<Page<T>> {
    const items = this.cache(kind)
      ?.all()
      .filter((item) => namespace === undefined || item.namespace === namespace);
    if (items) return wholePage(items);

    // The API server's own cache knows the total without having etcd count every key. An empty answer
    // could let a deletion through, so that one is checked live, where it costs little.
    const page = await this.live.page(kind, deadline, namespace, FROM_WATCH_CACHE);
    return page.total > 0 ? page : this.live.page(kind, deadline, namespace);
  }
}

const EMPTY_LIST: RawList = { metadata: {}, items: [] };
/** Lets the API server answer from its watch cache. With the usual resourceVersion "0", it would ignore `limit`. */
const FROM_WATCH_CACHE = { resourceVersion: '1', resourceVersionMatch: 'NotOlderThan' };

function parseAll<T>(kind: Kind<T>, list: RawList): T[] {
  return (list.items ?? []).map((raw) => kind.parse(raw)).filter((item) => item !== undefined);
}
