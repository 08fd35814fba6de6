// The cluster of one kubeconfig, through the user's own kubectl, so that every way of logging in works.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { asList } from '../sandbox/control-plane.js';
import { socketClient } from '../sandbox/http.js';
import { eventually, must, run, scratchFolder, start } from '../sandbox/processes.js';
import { CLI } from '../sandbox/replica.js';

/** Long enough for a cloud's nodes to pull an image. */
export const PATIENCE_MS = 600_000;

export async function connect(kubeconfig) {
  const flag = `--kubeconfig=${kubeconfig}`;
  // Without a current context, kubectl would try a server on this machine.
  const context = (await must('kubectl', [flag, 'config', 'current-context'])).trim();
  await must('kubectl', [flag, 'get', '--raw=/version', '--request-timeout=20s']);

  // The proxy carries the user's rights, so it listens in a private folder and not on a port.
  const socket = path.join(scratchFolder(), 'api');
  const proxy = start('kubectl', [flag, 'proxy', `--unix-socket=${socket}`], { stdio: 'ignore' });
  await eventually('kubectl proxy listens', () => existsSync(socket));

  const kubectl = (line, options) =>
    run('kubectl', [flag, ...line.split(' ')], { limitMs: PATIENCE_MS, ...options });
  return {
    context,
    api: socketClient(socket),
    kubectl,
    apply: (objects) => kubectl('apply -f -', { input: asList(objects) }),
    agonesGuard: (line) => run(process.execPath, [CLI, ...line.split(' '), flag], { limitMs: PATIENCE_MS }),
    close: () => proxy.end(),
  };
}
