import { once } from 'node:events';
import { existsSync } from 'node:fs';
import t from 'tap';
import { eventually, run, start } from './processes.js';

const PARENT = `
  import { scratchFolder, start } from '${new URL('processes.js', import.meta.url)}';
  console.log(JSON.stringify({ pid: start('sleep', ['600']).pid, folder: scratchFolder() }));
  process.stdin.on('data', () => { throw new Error('a failed test'); });
`;
/** An orphan that nothing has waited for stays listed, in state Z. */
const isRunning = async (pid) =>
  /^\s*[^Z\s]/.test((await run('ps', ['-o', 'stat=', '-p', String(pid)])).stdout);

for (const [name, end] of [
  ['Ctrl-C', (parent) => parent.end('SIGINT')],
  ['a kill', (parent) => parent.end('SIGKILL')],
  ['a crash', (parent) => parent.stdin.write('\n')],
]) {
  t.test(`nothing is left behind after ${name}`, async (t) => {
    const parent = start(process.execPath, ['--input-type=module', '--eval', PARENT]);
    const { pid, folder } = JSON.parse((await once(parent.stdout, 'data'))[0]);
    t.same([await isRunning(pid), existsSync(folder)], [true, true]);
    await end(parent);
    await eventually('both are gone', async () => !(await isRunning(pid)) && !existsSync(folder));
  });
}
