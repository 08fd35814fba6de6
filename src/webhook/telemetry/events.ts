// Writes Events off the request's path. Repeats add to one Event's count.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../../kubernetes/client/call.js';
import type { Api } from '../../kubernetes/client/client.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { after } from '../../deadline.js';
import { EVENT_USER, GUARD } from '../../names.js';
import type { ObjectRef } from '../../rules/verdict.js';

const MAX_SERIES = 1000;
/** The pause before each write. It lets the API server finish the denied request, and limits the load of a burst. */
const PAUSE_MS = 200;
const WRITE_TIMEOUT_MS = 5000;

export interface Occurrence {
  object: ObjectRef;
  /** `Warning` if absent. */
  type?: 'Normal';
  reason: string;
  user: string;
  message: string;
  annotations?: Record<string, string>;
}

interface Series {
  latest: Occurrence;
  /** The Event's name, once it exists. */
  name?: string;
  written: number;
  unwritten: number;
}

export class EventRecorder {
  private readonly series = new Map<string, Series>();
  private readonly due = new Set<Series>();
  private writing?: Promise<void>;

  constructor(
    private readonly api: Api,
    private readonly onError: (error: unknown) => void,
  ) {}

  record(occurrence: Occurrence): void {
    const { object, reason, user, annotations } = occurrence;
    const key = JSON.stringify([object, reason, user, annotations]);
    const series = this.series.get(key) ?? { latest: occurrence, written: 0, unwritten: 0 };
    series.latest = occurrence;
    series.unwritten++;

    this.series.delete(key); // A Map keeps its insertion order, so the first entry is the least recent.
    this.series.set(key, series);
    for (const [oldKey, old] of this.series) {
      if (this.series.size <= MAX_SERIES) break;
      this.series.delete(oldKey);
      this.due.delete(old);
    }
    this.due.add(series);
    this.writing ??= this.writeAll();
  }

  /** Resolves when nothing is left to write. */
  async idle(): Promise<void> {
    await this.writing;
  }

  private async writeAll(): Promise<void> {
    for (const series of this.due) {
      await sleep(PAUSE_MS);
      this.due.delete(series);
      await this.write(series).catch(this.onError);
    }
    this.writing = undefined;
  }

  private async write(series: Series): Promise<void> {
    const { object, type = 'Warning', reason, user, message, annotations } = series.latest;
    const added = series.unwritten;
    if (added === 0) return;
    const now = new Date().toISOString();
    // The API server takes an Event about a Namespace only in `default`.
    const target = { resource: RESOURCES.events, namespace: object.namespace ?? 'default' };

    if (series.name) {
      const body = { count: series.written + added, lastTimestamp: now, message };
      const contentType = 'application/merge-patch+json';
      try {
        await this.api.send(
          { ...target, verb: 'patch', name: series.name, contentType, body },
          after(WRITE_TIMEOUT_MS),
        );
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
        Object.assign(series, { name: undefined, written: 0 }); // It has expired, or was deleted.
      }
    }
    if (!series.name) {
      const name = `${object.name.slice(0, 200).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}`;
      const body = {
        metadata: { name, annotations: { ...annotations, [EVENT_USER]: user } },
        involvedObject: object,
        type,
        reason,
        message,
        count: added,
        firstTimestamp: now,
        lastTimestamp: now,
        source: { component: GUARD },
        reportingComponent: GUARD,
      };
      await this.api.send({ ...target, verb: 'create', body }, after(WRITE_TIMEOUT_MS));
      series.name = name;
    }
    series.written += added;
    series.unwritten -= added;
  }
}
