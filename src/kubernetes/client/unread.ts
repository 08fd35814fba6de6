// "Could not be read" as a value, so that it cannot pass for "there is none".
import { messageOf } from '../../errors.js';
import { ApiError, isTransient, type Problem } from './call.js';

export class Unread {
  readonly problem: Problem;
  /** Whether the read may succeed if it is retried. A missing permission is not transient. */
  readonly transient: boolean;
  /** Text to show. Code must decide on `problem` instead. */
  readonly message: string;

  constructor(error: unknown) {
    this.problem = error instanceof ApiError ? error.problem : 'error';
    this.transient = error instanceof ApiError && (error.problem === 'timeout' || isTransient(error));
    this.message = messageOf(error);
  }
}

export type Read<T> = T | Unread;

export const isUnread = (read: unknown): read is Unread => read instanceof Unread;

export const attempt = <T>(read: Promise<T>): Promise<Read<T>> =>
  read.catch((error: unknown) => new Unread(error));

/** For a read that the user may lack the right to. Any other failure is thrown. */
export const ifPermitted = <T>(read: Promise<T>): Promise<Read<T>> =>
  read.catch((error: unknown) => {
    if (error instanceof ApiError && error.problem === 'forbidden') return new Unread(error);
    throw error;
  });
