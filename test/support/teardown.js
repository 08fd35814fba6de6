// Runs `teardown`.
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { eventually, start } from '../sandbox/processes.js';
import { Players } from './players.js';

/** `work` runs it, however often. Matches end by themselves meanwhile, and this throws if one is cut short. */
export async function withPlayers(plane, namespace, work) {
  const players = await new Players(plane.api).join();
  const lost = await players.during(
    `kubectl wait fleets ${namespace ? `--namespace ${namespace}` : ''} replicas}=0`,
    work,
  );
  if (lost.length > 0) throw new Error(`teardown ended a match: ${lost.map(({ path }) => path)}`);
  await players.leave();
}

/** With `onTerminal`, it runs on a pseudo-terminal, and what is written to its input is typed there. */
export function launchTeardown(plane, args, { onTerminal = false } = {}) {
  const command = `agones-guard teardown ${args}`;
  const script =
    process.platform === 'linux'
      ? `exec script -qec 'stty cols 400 rows 40; exec ${command}' /dev/null`
      : `exec script -q /dev/null ${command}`;
  const child = start('bash', ['-c', onTerminal ? script : `exec ${command}`], {
    env: { ...plane.env, TERM: 'xterm' },
  });
  child.lines = [];
  child.screen = '';
  child.stdout.on('data', (text) => (child.screen += text));
  createInterface({ input: child.stdout }).on('line', (line) =>
    child.lines.push(stripVTControlCharacters(line)),
  );
  child.printed = (pattern) =>
    eventually(`it prints ${pattern}`, () => child.lines.find((line) => pattern.test(line)));
  child.finished = new Promise((resolve) => child.once('close', resolve)).then((code) => ({
    code,
    stdout: child.lines.join('\n'),
  }));
  return child;
}
