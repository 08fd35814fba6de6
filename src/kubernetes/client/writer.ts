// Patches and deletes objects with preconditions, so that every write is safe to repeat.
import { noDeadline, type Deadline } from '../../deadline.js';
import { hasStatus, type Call, type Resource } from './call.js';
import type { Api } from './client.js';
import type { RawObject } from './kind.js';

export interface ObjectId {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
}

/** `same` requires the UID that was read. `unchanged` also requires the resourceVersion that was read. */
export type WriteCondition = 'same' | 'unchanged';

/** The API server's answer to the write, or `gone` for a 404, or `changed` if the precondition failed. */
export type Written = RawObject | 'gone' | 'changed';

export const landed = (written?: Written): written is RawObject => typeof written === 'object';

const CONCURRENCY = 16;

export class ObjectWriter {
  constructor(private readonly api: Api) {}

  patch(
    resource: Resource,
    object: ObjectId,
    condition: WriteCondition,
    patch: { metadata?: object; spec?: object; status?: object },
    deadline?: Deadline,
  ): Promise<Written> {
    const body = { ...patch, metadata: { ...patch.metadata, ...preconditions(object, condition) } };
    return this.write(
      { verb: 'patch', resource, contentType: 'application/merge-patch+json', body },
      object,
      deadline,
    );
  }

  delete(
    resource: Resource,
    object: ObjectId,
    condition: WriteCondition,
    deadline?: Deadline,
  ): Promise<Written> {
    const body = { propagationPolicy: 'Background', preconditions: preconditions(object, condition) };
    return this.write({ verb: 'delete', resource, body }, object, deadline);
  }

  private async write(call: Call, { name, namespace }: ObjectId, deadline = noDeadline()): Promise<Written> {
    try {
      return (await this.api.send({ ...call, name, namespace: namespace || undefined }, deadline))
        .body as RawObject;
    } catch (error) {
      if (hasStatus(error, 404)) return 'gone';
      if (hasStatus(error, 409)) return 'changed';
      throw error;
    }
  }
}

const preconditions = ({ uid, resourceVersion }: ObjectId, condition: WriteCondition): object =>
  condition === 'unchanged' ? { uid, resourceVersion } : { uid };

/** Runs `work` on several items at a time. After a failure it starts no more, waits for the rest, and throws. */
export async function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.toReversed();
  const worker = async (): Promise<void> => {
    try {
      for (let item = queue.pop(); item !== undefined; item = queue.pop()) await work(item);
    } finally {
      queue.length = 0;
    }
  };
  const results = await Promise.allSettled(Array.from({ length: CONCURRENCY }, worker));
  const failed = results.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
