// For a long run: an API server that restarts or throttles is waited for.
import { setTimeout as sleep } from 'node:timers/promises';
import { after, timeLeft, type Deadline } from '../../deadline.js';
import { ApiError, isTransient, pauseAfter } from './call.js';
import type { Api } from './client.js';

/** How long one call is tried for. The least applies once the run's own time is up. */
const [MOST_MS, LEAST_MS] = [3 * 60_000, 15_000];
const ATTEMPT_MS = 30_000;
const PAUSE_MS = 1000;

/** Every write through this must be safe to repeat. It sets each call's deadline itself. */
export function retrying(api: Api, end: Deadline, signal: AbortSignal, onWait: (cause: string) => void): Api {
  return {
    watch: api.watch.bind(api),
    async send(call) {
      const giveUp = Math.min(after(MOST_MS), Math.max(end, after(LEAST_MS)));
      for (let down = false; ; down = true) {
        signal.throwIfAborted();
        try {
          return await api.send(call, Math.min(giveUp, after(ATTEMPT_MS)));
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          // One that has just started refuses everything until it has read its RBAC.
          const starting = down && error.problem === 'forbidden';
          const pause = pauseAfter(error, PAUSE_MS);
          if (!(starting || isTransient(error) || error.problem === 'timeout') || pause > timeLeft(giveUp))
            throw error;
          if (!down) onWait(error.message);
          await sleep(pause, true, { signal });
        }
      }
    },
  };
}
