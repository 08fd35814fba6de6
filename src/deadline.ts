/** A moment on the monotonic clock of `performance.now()`. */
export type Deadline = number;

export const after = (milliseconds: number): Deadline => performance.now() + milliseconds;

export const timeLeft = (deadline: Deadline): number => Math.max(0, deadline - performance.now());

/** Gives a first stage of work half of the time left, so that one slow read leaves time for later stages. */
export const halfway = (deadline: Deadline): Deadline => after(timeLeft(deadline) / 2);

/** Settles as `work` does, or rejects with `late()` at the deadline. It does not stop the work. */
export function within<T>(deadline: Deadline, work: Promise<T>, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), timeLeft(deadline));
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A deadline an hour away, for calls through a client that sets its own timeouts. */
export const noDeadline = (): Deadline => after(3_600_000);
