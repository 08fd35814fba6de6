// Wraps the client for a long-running command, so that calls are retried while the API server restarts or throttles.
import { setTimeout as sleep } from 'node:timers/promises';
import { after, timeLeft, type Deadline } from '../../deadline.js';
import { ApiError, isTransient, pauseAfter } from './call.js';
import type { Api } from './client.js';

/** How long one call is retried. Once `end` has passed, a call gets only the minimum. */
const [MAX_RETRY_MS, MIN_RETRY_MS] = [3 * 60_000, 15_000];
const ATTEMPT_MS = 30_000;
const PAUSE_MS = 1000;

/** Every write through this client must be safe to repeat. It ignores the deadline that a caller passes. */
export function retrying(api: Api, end: Deadline, signal: AbortSignal, onWait: (cause: string) => void): Api {
  return {
    watch: api.watch.bind(api),
    async send(call) {
      const giveUp = Math.min(after(MAX_RETRY_MS), Math.max(end, after(MIN_RETRY_MS)));
      for (let hasFailed = false; ; hasFailed = true) {
        signal.throwIfAborted();
        try {
          return await api.send(call, Math.min(giveUp, after(ATTEMPT_MS)));
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          // An API server that has just restarted answers 403 until it has loaded its RBAC rules.
          const starting = hasFailed && error.problem === 'forbidden';
          const pause = pauseAfter(error, PAUSE_MS);
          if (!(starting || isTransient(error) || error.problem === 'timeout') || pause > timeLeft(giveUp))
            throw error;
          if (!hasFailed) onWait(error.message);
          await sleep(pause, true, { signal });
        }
      }
    },
  };
}
