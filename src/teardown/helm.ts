// The one program that `teardown` calls.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../errors.js';
import { pinned, type ClusterChoice } from '../output/command.js';
import type { Action } from '../plan/action.js';
import { commandFor } from '../plan/commands.js';

const run = (args: string[]): Promise<unknown> => promisify(execFile)('helm', args);

export async function checkHelm(): Promise<void> {
  await run(['version']).catch((error: unknown) => {
    throw new Error(`Agones is a Helm release, so this needs helm on PATH: ${messageOf(error)}`, {
      cause: error,
    });
  });
}

export async function runHelm(action: Action & { type: 'uninstall' }, target: ClusterChoice): Promise<void> {
  const [[, ...args] = []] = pinned(commandFor(action), target);
  await run(args);
}
