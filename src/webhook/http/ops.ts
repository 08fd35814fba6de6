// The plain HTTP app, for the kubelet and Prometheus.
import { fastify, type FastifyInstance } from 'fastify';
import type { Registry } from 'prom-client';
import { LIMITS } from './limits.js';

/** `notReady` gives the reason, or undefined when the guard is ready. */
export function opsApp(registry: Registry, notReady: () => string | undefined): FastifyInstance {
  const app = fastify({
    http: { headersTimeout: LIMITS.senderMs, connectionsCheckingInterval: 1000 },
    requestTimeout: LIMITS.senderMs,
  });
  app.server.maxConnections = LIMITS.connections;
  // Neither probe asks the API server: restarting the guard would not fix it.
  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', (_request, reply) => {
    const reason = notReady();
    return reply.code(reason ? 503 : 200).send(`${reason ?? 'ok'}\n`);
  });
  app.get('/metrics', async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
  return app;
}
