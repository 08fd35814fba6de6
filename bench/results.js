// Collects a run's figures. A case that fails or hangs costs only its own.
import { setTimeout as sleep } from 'node:timers/promises';

/** From the start of the process. */
const RUN_LIMIT_MS = 750_000;

const secondsSoFar = () => `${(performance.now() / 1000).toFixed(0).padStart(4)} s`;

export class Results {
  figures = {};
  failures = [];

  constructor() {
    // A case that has failed may leave requests behind, and their errors must not end the run.
    process.on('unhandledRejection', (error) => console.error(`left behind: ${error?.message}`));
  }

  /** Throws once `seconds`, or the whole run's time, have passed. */
  async within(seconds, work) {
    const left = RUN_LIMIT_MS - performance.now();
    if (left <= 0) throw new Error('the run had no time left for it');
    const limitMs = Math.min(seconds * 1000, left);
    const late = sleep(limitMs, undefined, { ref: false }).then(() => {
      throw new Error(`it had not finished after ${Math.round(limitMs / 1000)} s`);
    });
    return Promise.race([work(), late]);
  }

  async measure(name, seconds, work) {
    // Such as a broken pipe to a child that has died. The case then runs out of time, or fails by itself.
    const survive = (error) => console.error(`during ${name}: ${error.message}`);
    process.on('uncaughtException', survive);
    try {
      this.figures[name] = await this.within(seconds, work);
      const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(3)) : value);
      console.error(`${secondsSoFar()} ${name}: ${JSON.stringify(this.figures[name], rounded)}`);
    } catch (error) {
      this.fail(`\`${name}\``, error);
    } finally {
      process.off('uncaughtException', survive);
    }
  }

  fail(what, error) {
    this.failures.push(what);
    console.error(`${secondsSoFar()} FAILED ${what}: ${error.message}`);
  }
}
