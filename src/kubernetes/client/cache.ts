// A watch-fed copy of one kind. client-node's informer is not used: it stops for good after an error,
// reconnects without backoff, misses a silent stall and does not page.
import { setTimeout as sleep } from 'node:timers/promises';
import { after, timeLeft } from '../../deadline.js';
import { ApiError, isExpected, pauseAfter, type Call } from './call.js';
import type { Api } from './client.js';
import type { Kind, RawObject } from './kind.js';
import { chunksOf, listCall } from './listing.js';

export interface CacheTiming {
  /** The server is asked to end each watch after this long. One that outlives it has stalled. */
  watchMs: number;
  minBackoffMs: number;
  maxBackoffMs: number;
}

const TIMING: CacheTiming = { watchMs: 30_000, minBackoffMs: 250, maxBackoffMs: 10_000 };

type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: RawObject }
  | { type: 'ERROR'; object: { code: number; message: string } };

export class Cache<T> {
  /** False from any break in the watch until a new list is in. */
  current = false;
  /** Called with each object that is listed, added or changed. */
  onStored?(item: T): void;
  private readonly items = new Map<string, T>();
  private readonly index = new Map<string, T[]>();
  private version = '';

  constructor(
    private readonly api: Api,
    readonly kind: Kind<T>,
    private readonly timing: CacheTiming = TIMING,
    private readonly namespace?: string,
  ) {}

  all(): T[] {
    return [...this.items.values()];
  }

  lookup(key: string): T[] {
    return this.index.get(key) ?? [];
  }

  async run(signal: AbortSignal, onBreak: (error: unknown) => void): Promise<void> {
    const { minBackoffMs, maxBackoffMs, watchMs } = this.timing;
    const stopped = (): boolean => signal.aborted;
    let backoff = minBackoffMs;
    while (!stopped()) {
      const stableAt = after(watchMs);
      let failure: unknown;
      try {
        await this.list();
        while (!stopped()) await this.watch(signal);
      } catch (error) {
        failure = error;
        if (!stopped() && !isExpected(error)) onBreak(error);
      }
      if (this.current && timeLeft(stableAt) === 0) backoff = minBackoffMs;
      this.current = false;
      await sleep(pauseAfter(failure, backoff * (0.5 + Math.random() / 2)), undefined, { ref: false });
      backoff = Math.min(backoff * 2, maxBackoffMs);
    }
  }

  /** Fills the cache once, which is enough for a command that is about to end. */
  async list(): Promise<void> {
    this.items.clear();
    this.index.clear();
    const read = async (call: Call): Promise<unknown> =>
      (await this.api.send(call, after(this.timing.watchMs))).body;
    for await (const chunk of chunksOf(this.kind, this.namespace, read)) {
      for (const raw of chunk.items ?? []) this.store(raw, this.kind.parse(raw));
      this.version = chunk.metadata.resourceVersion ?? '';
    }
    this.current = true;
  }

  private async watch(signal: AbortSignal): Promise<void> {
    const { watchMs } = this.timing;
    const query = {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.version,
      timeoutSeconds: String(Math.ceil(watchMs / 1000)),
    };
    const call: Call = { ...listCall(this.kind, this.namespace, query), verb: 'watch' };
    const earliestEnd = after(watchMs / 30);
    await this.api.watch(call, after(watchMs * 1.2), signal, (received) => {
      const event = received as WatchEvent;
      if (event.type === 'ERROR') throw ApiError.fromResponse(call, event.object.code, event.object.message);
      if (event.type !== 'BOOKMARK') {
        this.store(event.object, event.type === 'DELETED' ? undefined : this.kind.parse(event.object));
      }
      this.version = event.object.metadata.resourceVersion ?? this.version;
    });
    if (timeLeft(earliestEnd) > 0) throw new ApiError(call, 'error', 'the watch ended at once');
  }

  private store({ metadata }: RawObject, item: T | undefined): void {
    const id = `${metadata.namespace ?? ''}/${metadata.name}`;
    const old = this.items.get(id);
    if (old !== undefined) this.reindex(old, (peers) => peers.filter((peer) => peer !== old));
    if (item === undefined) {
      this.items.delete(id);
    } else {
      this.items.set(id, item);
      this.reindex(item, (peers) => [...peers, item]);
      this.onStored?.(item);
    }
  }

  private reindex(item: T, change: (peers: T[]) => T[]): void {
    const key = this.kind.keyOf?.(item);
    if (key === undefined) return;
    const peers = change(this.lookup(key));
    if (peers.length > 0) this.index.set(key, peers);
    else this.index.delete(key);
  }
}
