// The two ways to read the cluster: live, and from caches that may be a moment behind.
import { within, type Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { Batcher } from './batcher.js';
import type { Cache } from './cache.js';
import { ApiError, hasStatus, pathOf, type Call } from './call.js';
import type { Api, Reply } from './client.js';
import { wholePage, type Kind, type Page, type RawObject } from './kind.js';
import { chunksOf, listCall, type RawList } from './listing.js';

/** Enough for a few names. The total comes with any page, so a larger one only costs time. */
export const PAGE_SIZE = 20;
/** A search keeps nothing, and is in a hurry. */
const SEARCH_CHUNK = 500;

export interface Reader {
  all<T>(kind: Kind<T>, deadline: Deadline): Promise<T[]>;
  /** For kinds that can number thousands. Without a namespace, from all of them. */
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

  async all<T>(kind: Kind<T>, deadline: Deadline, namespace?: string): Promise<T[]> {
    const items: T[] = [];
    for await (const chunk of chunksOf(kind, namespace, (call) => this.read(call, deadline, NONE))) {
      items.push(...parseAll(kind, chunk));
    }
    return items;
  }

  /** Reads no further than the chunk that holds the first such object. */
  async find<T>(
    kind: Kind<T>,
    deadline: Deadline,
    namespace: string | undefined,
    wanted: (item: T) => boolean,
  ): Promise<T | undefined> {
    for await (const chunk of chunksOf(
      kind,
      namespace,
      (call) => this.read(call, deadline, NONE),
      SEARCH_CHUNK,
    )) {
      const found = parseAll(kind, chunk).find(wanted);
      if (found) return found;
    }
    return undefined;
  }

  async page<T>(
    kind: Kind<T>,
    deadline: Deadline,
    namespace?: string,
    query: Call['query'] = {},
  ): Promise<Page<T>> {
    const call = listCall(kind, namespace, { limit: String(PAGE_SIZE), ...query });
    const list = (await this.read(call, deadline, NONE)) as RawList;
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
    const key = `${call.metadataOnly ? 'metadata' : 'whole'} ${pathOf(call)}`;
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

/** Collects why reads failed, for a verdict that can do without some. */
export class Failures {
  readonly messages: string[] = [];

  /** Undefined if the read fails. */
  attempt<T>(read: Promise<T>): Promise<T | undefined> {
    return read.catch((error: unknown) => {
      this.messages.push(messageOf(error));
      return undefined;
    });
  }
}

const NONE: RawList = { metadata: {}, items: [] };
/** Not "0", with which the API server ignores the limit. */
const FROM_WATCH_CACHE = { resourceVersion: '1', resourceVersionMatch: 'NotOlderThan' };

function parseAll<T>(kind: Kind<T>, list: RawList): T[] {
  return (list.items ?? []).map((raw) => kind.parse(raw)).filter((item) => item !== undefined);
}
