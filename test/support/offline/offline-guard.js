// A guard process with certificate files, whose cluster is a local server that holds nothing.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import path from 'node:path';
import { issueAuthority, issueLeaf } from '../../../dist/webhook/tls/issue.js';
import { listenOnLoopback } from '../../sandbox/ports.js';
import { scratchFolder } from '../../sandbox/processes.js';
import { CLI, Replica } from '../../sandbox/replica.js';

/** Options for `start`: the heap that Node allows itself under the chart's memory limit of 512Mi. */
export const POD_SIZED = {
  command: [process.execPath, '--max-old-space-size=256', '--max-semi-space-size=1', CLI],
};

export async function offlineGuard(t) {
  const folder = scratchFolder();
  const file = (name, text) => {
    writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  };
  const authority = await issueAuthority(new Date(), 1);
  const issue = (days = 1, usage = undefined) => issueLeaf(authority, ['127.0.0.1'], new Date(), days, usage);
  const pair = await issue();
  const cluster = { delayMs: 0, reads: 0 };
  const server = createServer(pair, (request, response) => {
    cluster.reads += Number(request.url.includes('/namespaces/'));
    setTimeout(() => response.writeHead(404).end('404 page not found'), cluster.delayMs);
  });
  t.teardown(() => server.close().closeAllConnections());
  const address = `https://127.0.0.1:${await listenOnLoopback(server)}`;
  // Just a token and a CA, as in a pod. Anything else would load client-node.
  const kubeconfig = {
    'current-context': 'x',
    contexts: [{ name: 'x', context: { cluster: 'x', user: 'x' } }],
    users: [{ name: 'x', user: { tokenFile: file('token', 'token') } }],
    clusters: [
      {
        name: 'x',
        cluster: { server: address, 'certificate-authority': file('cluster.crt', authority.cert) },
      },
    ],
  };
  const args = [
    'serve',
    `--kubeconfig=${file('kubeconfig', JSON.stringify(kubeconfig))}`,
    `--tls-cert-file=${file('tls.crt', pair.cert)}`,
    `--tls-key-file=${file('tls.key', pair.key)}`,
  ];

  async function start(more = [], options = undefined) {
    const replica = await Replica.start([...args, ...more], options);
    t.teardown(() => replica.stop());
    return replica;
  }
  return { folder, file, args, authority, pair, issue, cluster, start };
}
