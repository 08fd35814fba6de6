// One guard process on loopback.
import path from 'node:path';
import { createInterface } from 'node:readline';
import { request } from './http.js';
import { cleanEnv, eventually, ROOT, start } from './processes.js';

export const CLI = path.join(ROOT, 'dist', 'cli.js');

export class Replica {
  /** Its log, parsed. */
  lines = [];
  stderr = '';

  /** `command` is what stands before the arguments. */
  static async start(args, { command = [process.execPath, CLI], env, cwd } = {}) {
    const replica = new Replica();
    const local = ['--host=127.0.0.1', ...(args[0] === 'monitor' ? [] : ['--port=0']), '--ops-port=0'];
    const child = start(command[0], [...command.slice(1), ...args, ...local], {
      env: { ...cleanEnv, ...env },
      cwd,
    });
    replica.child = child;
    child.stderr.on('data', (text) => (replica.stderr += text));
    replica.reader = createInterface({ input: child.stdout }).on('line', (line) =>
      replica.lines.push(JSON.parse(line)),
    );

    const listening = () => replica.lines.find(({ msg }) => msg === 'listening');
    await eventually('the guard listens', () => listening() ?? !child.running());
    if (!listening()) throw new Error(`the guard ended: ${replica.stderr}`);
    ({ port: replica.port, opsPort: replica.opsPort } = listening());
    return replica;
  }

  get running() {
    return this.child.running();
  }

  /** For long runs: the log is still read, but not kept. */
  ignoreLog() {
    this.reader.close();
    this.child.stdout.resume();
    return this;
  }

  ops(route) {
    return request(`http://127.0.0.1:${this.opsPort}${route}`);
  }

  async isReady() {
    return this.running && (await this.ops('/readyz').catch(() => ({}))).status === 200;
  }

  /** The sum of the series whose text starts with `prefix`. */
  async metric(prefix) {
    const series = (await this.ops('/metrics')).text.split('\n').filter((line) => line.startsWith(prefix));
    return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  async untilCached() {
    await eventually(
      'every watch is current',
      async () => !/^agones_guard_cache_current.* 0$/m.test((await this.ops('/metrics')).text),
    );
  }

  stop(signal) {
    return this.child.end(signal);
  }
}
