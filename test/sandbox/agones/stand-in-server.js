// Part of the Agones stand-in: its webhooks and its aggregated API.
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { FINALIZER } from '../objects.js';
import { listenOnLoopback } from '../ports.js';

export class StandInServer {
  /** Set it to have the webhooks never answer, as behind a firewall. */
  hangs = false;
  /** Set it to have the webhooks fail with this text. */
  cannedError;
  #server;

  constructor(port, pair) {
    this.port = port;
    // Closing an idle connection would race with the API server's next call on it.
    this.#server = createServer(
      { ...pair, keepAliveTimeout: 0, headersTimeout: 0, requestTimeout: 0 },
      (request, response) => this.#answer(request, response).catch(() => response.destroy()),
    );
  }

  /** Listens while it has a `user` to run as. Says whether that changed anything. */
  async runAs(user) {
    const wanted = Boolean(user);
    if (wanted === this.#server.listening) return false;
    if (wanted) await listenOnLoopback(this.#server, this.port);
    else this.#server.close().closeAllConnections();
    return true;
  }

  serve(pair) {
    this.#server.setSecureContext(pair);
    this.#server.closeAllConnections();
  }

  async #answer(request, response) {
    const send = (body, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const [path] = request.url.split('?');
    if (path === '/apis/allocation.agones.dev/v1') {
      const resources = [
        {
          name: 'gameserverallocations',
          singularName: '',
          namespaced: true,
          kind: 'GameServerAllocation',
          verbs: ['create'],
        },
      ];
      return send({
        kind: 'APIResourceList',
        apiVersion: 'v1',
        groupVersion: 'allocation.agones.dev/v1',
        resources,
      });
    }
    if (request.method !== 'POST') return send({}, 404);
    const { apiVersion, kind, request: review } = await json(request);
    if (this.hangs) return undefined;
    if (this.cannedError)
      return response.writeHead(500, { 'content-type': 'text/plain' }).end(this.cannedError);
    const verdict = path === '/mutate' ? mutate(review.object) : validate(review.object);
    return send({ apiVersion, kind, response: { uid: review.uid, allowed: true, ...verdict } });
  }
}

function mutate({ kind, metadata }) {
  if (kind !== 'GameServer' || metadata.finalizers) return {};
  const patch = [{ op: 'add', path: '/metadata/finalizers', value: [FINALIZER] }];
  return { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') };
}

function validate({ spec }) {
  const message = spec?.policy && faultOf(spec.policy);
  return message ? { allowed: false, status: { code: 422, message } } : {};
}

/** Like Agones, it looks into a Chain's entries, but not into the policy of a Schedule. */
function faultOf({ type, buffer, schedule, chain }) {
  if (type === 'Chain') return chain.map(faultOf).find(Boolean);
  if (type === 'Schedule')
    return (
      Date.parse(schedule.between?.end) < Date.now() && 'the Agones stand-in refuses an end time in the past'
    );
  if (type !== 'Buffer') return undefined;
  const { minReplicas: min = 0, maxReplicas: max, bufferSize: size } = buffer;
  const fits = typeof size === 'number' ? size > 0 && max >= size && (min === 0 || min >= size) : min >= 1;
  return !(fits && min <= max) && 'the Agones stand-in refuses these bounds';
}
