import { within, type Deadline } from '../../deadline.js';
import { ApiError, type Resource } from './call.js';

/** Lets a burst of requests share one costly list. Unlike with `Batcher`, they join a read that has already begun. */
export class SharedReads<T> {
  private readonly underWay = new Map<string, Promise<T>>();

  constructor(private readonly resource: Resource) {}

  join(key: string, deadline: Deadline, read: () => Promise<T>): Promise<T> {
    const shared = this.underWay.get(key) ?? read().finally(() => this.underWay.delete(key));
    this.underWay.set(key, shared);
    return within(deadline, shared, () => ApiError.late({ verb: 'list', resource: this.resource }));
  }
}
