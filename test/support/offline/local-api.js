// Servers on loopback for the tests of the client: an API server that records, and proxies in front of it.
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect, createServer } from 'node:net';
import path from 'node:path';
import { once } from 'node:events';
import { ApiClient } from '../../../dist/kubernetes/client/client.js';
import { findCluster } from '../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { issueAuthority, issueLeaf } from '../../../dist/webhook/tls/issue.js';
import { listenOnLoopback } from '../../sandbox/ports.js';
import { scratchFolder } from '../../sandbox/processes.js';

/** A name that only the proxies here can reach. */
export const HIDDEN_HOST = 'cluster.test';
export const READ = { verb: 'get', resource: { group: '', version: 'v1', plural: 'namespaces' }, name: 'a' };

export async function localApi(t) {
  const folder = scratchFolder();
  const file = (name, text, mode) => {
    writeFileSync(path.join(folder, name), text, { mode });
    return path.join(folder, name);
  };
  const listen = (server) => listenOnLoopback(server.on('connection', (socket) => socket.unref()).unref());
  const authority = await issueAuthority(new Date(), 1);
  const pair = await issueLeaf(authority, ['127.0.0.1', HIDDEN_HOST], new Date(), 1);
  const serve = (handler) =>
    listen(
      https.createServer(
        { ...pair, ca: authority.cert, requestCert: true, rejectUnauthorized: false },
        handler,
      ),
    );

  /** `answers` are `[status, headers]`, given in turn before 200. */
  const seen = { requests: [], answers: [], tunnels: [] };
  t.beforeEach(() => Object.values(seen).forEach((list) => list.splice(0)));
  const port = await serve((request, response) => {
    const certified = request.socket.authorized;
    seen.requests.push({ headers: request.headersDistinct, certified });
    response.writeHead(...(seen.answers.shift() ?? [200])).end('{"metadata":{}}');
  });

  function tunnel(socket, target, record) {
    seen.tunnels.push({ target, ...record });
    const upstream = connect(Number(target.split(':')[1]), '127.0.0.1').unref();
    upstream.on('error', () => socket.destroy());
    socket.on('error', () => upstream.destroy());
    socket.pipe(upstream).pipe(socket);
  }
  const httpProxy = http.createServer().on('connect', ({ url, headers }, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket, url, { login: headers['proxy-authorization'] });
  });
  const socksProxy = createServer(async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.of(5, 0));
    const [request] = await once(socket, 'data');
    socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    tunnel(socket, `${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`);
  });
  const proxies = {
    http: `127.0.0.1:${await listen(httpProxy)}`,
    socks: `127.0.0.1:${await listen(socksProxy)}`,
  };

  const caFile = file('ca.crt', authority.cert);
  const kubeconfig = (user, cluster = {}) =>
    file(
      'kubeconfig',
      JSON.stringify({
        'current-context': 'x',
        contexts: [{ name: 'x', context: { cluster: 'x', user: 'x' } }],
        users: [{ name: 'x', user }],
        clusters: [
          {
            name: 'x',
            cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': caFile, ...cluster },
          },
        ],
      }),
      0o600,
    );
  const client = (user, cluster, env = {}) =>
    new ApiClient(findCluster({ kubeconfig: kubeconfig(user, cluster) }, env));
  const tokens = () => seen.requests.map(({ headers }) => headers.authorization?.[0].replace('Bearer ', ''));
  return { ...seen, port, proxies, authority, caFile, file, serve, kubeconfig, client, tokens };
}
