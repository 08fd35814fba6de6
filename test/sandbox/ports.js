// Ports on loopback.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export async function listenOnLoopback(server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** Below the ephemeral range, so that no outgoing connection takes one. */
const RANGE = { first: 12_000, last: 31_999 };

/**
 * A TCP port for a server that starts later, restarts, or is meant to be absent. Until this process ends, it
 * holds the UDP port of the same number, which keeps every other sandbox on the machine off it.
 */
export async function reservePort({ first, last } = RANGE) {
  for (let port = first; port <= last; port++) {
    const claim = createSocket('udp4').unref();
    const probe = createServer();
    try {
      await once(claim.bind(port, '127.0.0.1'), 'listening');
      await listenOnLoopback(probe, port);
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      claim.close();
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
  throw new Error(`no port from ${first} to ${last} is free`);
}
