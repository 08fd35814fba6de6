// Composes the HTTPS app. It does not listen.
import type { IncomingMessage } from 'node:http';
import type { Server } from 'node:https';
import { fastify, type FastifyInstance } from 'fastify';
import type { Admission } from '../admission/admit.js';
import type { Review } from '../admission/review.js';
import { after, type Deadline } from '../../deadline.js';
import { HttpError } from '../../errors.js';
import { ROUTES } from '../../rules/rule.js';
import { clip, printable } from '../../output/text.js';
import { BodyReader, parseJson } from './body.js';
import { LIMITS } from './limits.js';

export interface WebhookOptions {
  admission: Admission;
  /** Whether callers must show a certificate. Its CA is set with the server's own pair. */
  requireClientCertificate: boolean;
  isStopping: () => boolean;
  onRejection: (code: number | 'tls', cause: string) => void;
}

export function webhookApp({
  admission,
  requireClientCertificate,
  isStopping,
  onRejection,
}: WebhookOptions): FastifyInstance<Server> {
  const app = fastify({
    https: {
      requestCert: requireClientCertificate,
      rejectUnauthorized: requireClientCertificate,
      handshakeTimeout: LIMITS.senderMs,
      headersTimeout: LIMITS.senderMs,
      connectionsCheckingInterval: 1000,
    },
    requestTimeout: LIMITS.senderMs,
    keepAliveTimeout: LIMITS.keepAliveMs,
    return503OnClosing: false,
  });
  app.server.maxConnections = LIMITS.connections;
  app.server.on('drop', () => onRejection(503, `more than the limit of ${LIMITS.connections} connections`));

  app.server.on('tlsClientError', (error: NodeJS.ErrnoException) => {
    // A TCP health check just hangs up. Other errors matter, as when an API server does not trust the certificate.
    if (error.code !== 'ECONNRESET') onRejection('tls', error.code ?? error.message);
  });

  const bodies = new BodyReader();
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', async (request: { url: string }, payload: IncomingMessage) => {
    const body = await bodies.read(payload);
    return admission.parse(parseJson(body), request.url.startsWith('/mutate') ? 'mutate' : 'validate');
  });

  for (const route of ROUTES) {
    app.post<{ Body?: Review; Querystring: { timeout?: unknown } }>(`/${route}`, async (request, reply) => {
      if (!request.body)
        throw new HttpError(400, 'the body is empty; send an AdmissionReview as application/json');
      // An API server that gives up closes the connection.
      const hasGivenUp = (): boolean => !request.raw.socket.writable;
      const response = await admission.admit(request.body, deadlineFor(request.query.timeout), hasGivenUp);
      // Moves the API server's kept-alive connections to another replica.
      if (isStopping()) reply.header('connection', 'close');
      return response;
    });
  }

  app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) => {
    const status = error.statusCode ?? 500;
    const message =
      status === 415 ? 'the Content-Type must be application/json' : clip(printable(error.message), 300);
    onRejection(status, message);
    return reply.code(status).send({ message });
  });
  return app;
}

/**
 * The API server puts its timeout in the URL, rounded up to whole seconds, and its clock started before
 * the connection was made. So the reads get 70% of it.
 */
function deadlineFor(timeout: unknown): Deadline {
  const seconds = Number(/^([1-9]\d*)s$/.exec(String(timeout))?.[1] ?? 5);
  return after(Math.min(seconds, 30) * 700);
}
