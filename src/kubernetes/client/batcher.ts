interface Queued<T> {
  deadline: number;
  result: Promise<T>;
}

/**
 * Lets callers share a read without ever seeing an old answer. A caller never joins a read that is under
 * way, since that may have begun before the user's fix. All who arrive meanwhile share the next one.
 */
export class Batcher<T> {
  private readonly running = new Map<string, Promise<T>>();
  private readonly queued = new Map<string, Queued<T>>();

  run(key: string, deadline: number, read: (deadline: number) => Promise<T>): Promise<T> {
    const waiting = this.queued.get(key);
    if (waiting) {
      waiting.deadline = Math.max(waiting.deadline, deadline);
      return waiting.result;
    }
    const ahead = this.running.get(key);
    if (!ahead) return this.start(key, read(deadline));

    const begin = (): Promise<T> => {
      this.queued.delete(key);
      return this.start(key, read(next.deadline));
    };
    const next: Queued<T> = { deadline, result: ahead.then(begin, begin) };
    this.queued.set(key, next);
    return next.result;
  }

  private start(key: string, work: Promise<T>): Promise<T> {
    const result = work.finally(() => this.running.delete(key));
    this.running.set(key, result);
    return result;
  }
}
