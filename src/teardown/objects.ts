// Reads and writes the objects that an action targets. Every write is safe to repeat.
import { hasStatus, type Call, type Resource } from '../cluster/call.js';
import type { Api } from '../cluster/client.js';
import type { Kind } from '../cluster/kind.js';
import { stringAt, type Metadata } from '../cluster/metadata.js';
import { LiveReader } from '../cluster/reader.js';
import { after, type Deadline } from '../deadline.js';
import { DRAINED_FROM, PAUSED_FOR } from '../names.js';
import { one, type Target } from '../plan/action.js';

interface Stored {
  metadata: Metadata;
  spec?: { replicas?: number; fleetName?: string };
  status?: { state?: string; replicas?: number };
}

/** What is kept of each object, so that thousands take little room. */
export interface Item {
  name: string;
  namespace?: string;
  resourceVersion?: string;
  deleting: boolean;
  leaving: boolean;
  inFleet: boolean;
  replicas: number;
  /** The servers that its status counts. */
  servers: number;
  fleetName?: string;
  drainedFrom?: string;
  pausedFor?: string;
}

const parse = ({ metadata, spec, status }: Stored): Item => ({
  name: metadata.name,
  namespace: metadata.namespace,
  resourceVersion: metadata.resourceVersion,
  deleting: Boolean(metadata.deletionTimestamp),
  leaving: Boolean(metadata.deletionTimestamp) || status?.state === 'Shutdown',
  inFleet: metadata.ownerReferences?.some(({ kind }) => kind === 'Fleet') ?? false,
  servers: status?.replicas ?? 0,
  replicas: spec?.replicas ?? 0,
  fleetName: spec?.fleetName,
  drainedFrom: stringAt(metadata.annotations, DRAINED_FROM),
  pausedFor: stringAt(metadata.annotations, PAUSED_FOR),
});

const kindOf = ({ resource, labelSelector, fieldSelector }: Target): Kind<Item> => ({
  resource,
  parse,
  selectors: { ...(labelSelector && { labelSelector }), ...(fieldSelector && { fieldSelector }) },
});

type Ref = Pick<Item, 'name' | 'namespace' | 'resourceVersion'>;

/** `changed` is the answer to a write on the condition that the object is as it was read. */
export type Written = 'done' | 'gone' | 'changed';

const AT_ONCE = 16;
/** The API that this is given sets the real limits. */
export const noDeadline = (): Deadline => after(3_600_000);

export class Objects {
  readonly live: LiveReader;

  constructor(
    readonly api: Api,
    private readonly signal: AbortSignal,
  ) {
    this.live = new LiveReader(api);
  }

  async read(target: Target): Promise<Item[]> {
    const { names, namespace } = target;
    if (!names) return this.live.all(kindOf(target), noDeadline(), namespace);
    const found = await Promise.all(
      names.map((name) => this.live.get(kindOf(target), noDeadline(), name, namespace)),
    );
    return found.filter((item) => item !== undefined);
  }

  /** Any one that is still there, for the price of one small read. */
  async first(target: Target): Promise<Item | undefined> {
    if (target.names) return (await this.read(target))[0];
    return (await this.live.page(kindOf(target), noDeadline(), target.namespace, { limit: '1' })).items[0];
  }

  patch(
    resource: Resource,
    item: Ref,
    patch: { metadata?: object; spec?: object },
    ifUnchanged = false,
  ): Promise<Written> {
    const metadata = { ...patch.metadata, resourceVersion: ifUnchanged ? item.resourceVersion : undefined };
    return this.write(
      { verb: 'patch', resource, contentType: 'application/merge-patch+json', body: { ...patch, metadata } },
      item,
    );
  }

  delete(resource: Resource, item: Ref, ifUnchanged = false): Promise<Written> {
    const preconditions = ifUnchanged ? { resourceVersion: item.resourceVersion } : undefined;
    return this.write(
      { verb: 'delete', resource, body: { propagationPolicy: 'Background', preconditions } },
      item,
    );
  }

  /** For all but those that are being deleted. One that `write` finds changed is read again, and tried again. */
  async writeEach(target: Target, write: (item: Item) => Promise<Written | undefined>): Promise<void> {
    await this.each(await this.read(target), async (first) => {
      let item: Item | undefined = first;
      while (item && !item.deleting && (await write(item)) === 'changed')
        [item] = await this.read(one(target, item));
    });
  }

  /** Several at a time. After a failure it starts no more, and lets those in flight finish. */
  async each<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
    const queue = items.toReversed();
    const results: R[] = [];
    const worker = async (): Promise<void> => {
      try {
        for (let item = queue.pop(); item !== undefined; item = queue.pop()) results.push(await work(item));
      } finally {
        queue.length = 0;
      }
    };
    const failed = (await Promise.allSettled(Array.from({ length: AT_ONCE }, worker))).find(
      (each) => each.status === 'rejected',
    );
    if (failed) throw failed.reason;
    return results;
  }

  private async write(call: Call, { name, namespace }: Ref): Promise<Written> {
    this.signal.throwIfAborted();
    try {
      await this.api.send({ ...call, name, namespace }, noDeadline());
      return 'done';
    } catch (error) {
      if (hasStatus(error, 404)) return 'gone';
      if (hasStatus(error, 409)) return 'changed';
      throw error;
    }
  }
}
