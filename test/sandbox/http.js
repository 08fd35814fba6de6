// A small HTTP client for tests, kept apart from the product's so that neither hides the other's faults.
import http from 'node:http';
import https from 'node:https';
import { isDeepStrictEqual } from 'node:util';

/** Gives `{ status, headers, text, body }`, where `body` is the parsed JSON, if it is JSON. */
export function request(url, { body, ...options } = {}) {
  const payload = typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
  const headers = {
    ...(payload !== undefined && {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(payload),
    }),
    ...options.headers,
  };
  return new Promise((resolve, reject) => {
    const client = url.startsWith('https:') ? https : http;
    const outgoing = client.request(
      url,
      { method: payload === undefined ? 'GET' : 'POST', ...options, headers },
      (response) => {
        const chunks = [];
        response.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
        response.on('end', () => {
          const text = Buffer.concat(chunks).toString();
          const isJson = text && response.headers['content-type']?.includes('json');
          resolve({
            status: response.statusCode,
            headers: response.headers,
            text,
            body: isJson ? JSON.parse(text) : undefined,
          });
        });
      },
    );
    outgoing.on('error', reject).end(payload);
  });
}

const PLURALS = {
  Endpoints: 'endpoints',
  PriorityClass: 'priorityclasses',
  GameServerAllocationPolicy: 'gameserverallocationpolicies',
  ValidatingAdmissionPolicy: 'validatingadmissionpolicies',
};

export const pluralOf = (kind) => PLURALS[kind] ?? `${kind.toLowerCase()}s`;

export function collectionOf({ apiVersion, kind, metadata }) {
  const scope = metadata?.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${scope}/${pluralOf(kind)}`;
}

export const pathOf = (object) => `${collectionOf(object)}/${encodeURIComponent(object.metadata.name)}`;

/** Talks to an API server. `send` never throws on a status; the others do. */
export const apiClient = (server, ca, headers, maxSockets = Infinity) =>
  clientOver(new https.Agent({ ca, keepAlive: true, maxSockets }), server, headers);

/** The same, through `kubectl proxy` on a Unix socket. */
export const socketClient = (socketPath) => clientOver(new http.Agent({ socketPath }), 'http://localhost');

function clientOver(agent, server, headers) {
  let [writes, denials] = [0, 0];
  const send = async (
    method,
    path,
    body,
    type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
  ) => {
    const options = { method, agent, body, headers: { ...headers, 'content-type': type } };
    const response = await request(server + path, options);
    if (method !== 'GET' && response.status < 300) writes++;
    if (response.status === 403 && response.text.includes('agones-guard.internal')) denials++;
    return response;
  };
  const checked = async (sending, absent) => {
    const { status, body, text } = await sending;
    if (status === 404 && absent) return absent();
    if (status >= 300) throw Object.assign(new Error(body?.message ?? text), { status });
    return body;
  };
  return {
    send,
    get: (path) => checked(send('GET', path), () => undefined),
    // A resource that is not served has no items, and an empty list of metadata has null.
    list: async (path) => (await checked(send('GET', path), () => ({}))).items ?? [],
    create: (object) => checked(send('POST', collectionOf(object), object)),
    put: (path, object) => checked(send('PUT', path, object)),
    patch: (path, patch, type) => checked(send('PATCH', path, patch, type)),
    delete: (path) => checked(send('DELETE', path), () => undefined),
    writes: () => writes,
    denials: () => denials,
    close: () => agent.destroy(),
  };
}

/** Writes an object's status, unless it already says all that. */
export async function reportStatus(api, object, changes) {
  const status = { ...object.status, ...changes };
  if (!isDeepStrictEqual(status, object.status))
    await api.put(`${pathOf(object)}/status`, { ...object, status });
}
