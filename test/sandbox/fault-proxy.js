// Stands between the guard and the API server, and misbehaves on request.
import https from 'node:https';
import { pipeline } from 'node:stream';
import { listenOnLoopback } from './ports.js';

export class FaultProxy {
  /** 'hang', 'reset', an HTTP status, or undefined. It applies to the URLs that `pattern` matches. */
  fault;
  pattern = /./;
  /** While true, open watches stay open and deliver nothing. */
  muteWatches = false;
  /** Set it to an array to record `METHOD url`. */
  requests;
  /** Requests other than watches. */
  inFlight = 0;
  mostInFlight = 0;

  static async start(plane) {
    const proxy = new FaultProxy();
    proxy.upstream = plane.server;
    proxy.agent = new https.Agent({ ca: plane.authority.cert, keepAlive: true });
    proxy.server = https.createServer(
      { ...(await plane.issue(['127.0.0.1'])), keepAliveTimeout: 90_000 },
      (...exchange) => proxy.#handle(...exchange),
    );
    proxy.url = `https://127.0.0.1:${await listenOnLoopback(proxy.server)}`;
    return proxy;
  }

  inject(fault, pattern = /./) {
    Object.assign(this, { fault, pattern });
  }

  cutConnections() {
    this.server.closeAllConnections();
  }

  stop() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  #handle(request, response) {
    const { method, url, headers } = request;
    const isWatch = url.includes('watch=true');
    this.requests?.push(`${method} ${url}`);
    if (!isWatch) {
      this.mostInFlight = Math.max(this.mostInFlight, ++this.inFlight);
      response.once('close', () => this.inFlight--);
    }
    const fault = this.pattern.test(url) ? this.fault : undefined;
    if (fault === 'hang') return;
    if (fault === 'reset') return void request.socket.destroy();
    if (fault) return void response.writeHead(fault, { 'retry-after': '1' }).end('injected fault');

    const outgoing = https.request(
      this.upstream + url,
      { method, headers, agent: this.agent, servername: 'localhost' },
      (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on('data', (chunk) => (isWatch && this.muteWatches) || response.write(chunk));
        answer
          .on('end', () => (isWatch && this.muteWatches) || response.end())
          .on('error', () => response.destroy());
      },
    );
    outgoing.on('error', () => response.destroy());
    response.once('close', () => response.writableFinished || outgoing.destroy());
    pipeline(request, outgoing, () => {});
  }
}
