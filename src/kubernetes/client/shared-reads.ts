import { within, type Deadline } from '../../deadline.js';
import { ApiError, type Resource } from './call.js';

/** For a scan of many objects that a burst of requests all need. They join the one that is under way. */
export class SharedReads<T> {
  private readonly underWay = new Map<string, Promise<T>>();

  constructor(private readonly resource: Resource) {}

  join(key: string, deadline: Deadline, read: () => Promise<T>): Promise<T> {
    const shared = this.underWay.get(key) ?? read().finally(() => this.underWay.delete(key));
    this.underWay.set(key, shared);
    return within(deadline, shared, () => ApiError.late({ verb: 'list', resource: this.resource }));
  }
}
