// Starts and stops listening.
import type { AddressInfo, Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';
import { messageOf } from '../../errors.js';
import { LIMITS } from './limits.js';

type App = Pick<FastifyInstance, 'listen' | 'close'> & { server: Server };

export async function listen(app: App, host: string | undefined, port: number): Promise<number> {
  // With an empty host, Node picks every interface of whichever IP families exist.
  await app.listen({ host: host ?? '', port, backlog: LIMITS.connections }).catch((error: unknown) => {
    throw new Error(`cannot listen on port ${port}: ${messageOf(error)}`, { cause: error });
  });
  return (app.server.address() as AddressInfo).port;
}

/** Takes no more connections, and finishes what is in flight. */
export async function stopListening(app: App): Promise<void> {
  await Promise.race([app.close(), sleep(LIMITS.senderMs)]);
}
