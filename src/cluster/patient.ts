// For a long job: an API server that restarts or throttles is waited for.
import { setTimeout as sleep } from 'node:timers/promises';
import { after, timeLeft } from '../deadline.js';
import { messageOf } from '../errors.js';
import { ApiError, pauseAfter } from './call.js';
import type { Api } from './client.js';

const PATIENCE_MS = 3 * 60_000;
const ATTEMPT_MS = 30_000;
const PAUSE_MS = 1000;

/** Every write through this must be safe to repeat. It sets its own deadlines. */
export function patient(api: Api, signal: AbortSignal, onWait: (cause: string) => void): Api {
  return {
    watch: api.watch.bind(api),
    async send(call) {
      let down = false;
      for (const giveUp = after(PATIENCE_MS); ;) {
        try {
          return await api.send(call, after(ATTEMPT_MS));
        } catch (error) {
          // One that has just started refuses everything until it has read its RBAC.
          const starting: boolean = down && error instanceof ApiError && error.problem === 'forbidden';
          if (!(starting || isPassing(error)) || timeLeft(giveUp) === 0) throw error;
          if (!down) onWait(messageOf(error));
          down = true;
          await sleep(pauseAfter(error, PAUSE_MS), true, { signal });
        }
      }
    },
  };
}

const isPassing = (error: unknown): boolean =>
  error instanceof ApiError &&
  (['unreachable', 'throttled', 'timeout'].includes(error.problem) || (error.status ?? 0) >= 500);
