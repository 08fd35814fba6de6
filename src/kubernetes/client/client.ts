// HTTP to the API server: every call has a deadline, and is retried within it where that is safe.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text as textOf } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Credentials, type Session } from '../kubeconfig/credentials.js';
import type { ClusterConfig } from '../kubeconfig/kubeconfig.js';
import { after, timeLeft, within, type Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import { GUARD } from '../../names.js';
import {
  ApiError,
  hasStatus,
  isExpected,
  isRead,
  isTransient,
  pathOf,
  pauseAfter,
  type Call,
  type Verb,
} from './call.js';

const METHODS: Record<Verb, string> = {
  get: 'GET',
  list: 'GET',
  watch: 'GET',
  create: 'POST',
  update: 'PUT',
  patch: 'PATCH',
  delete: 'DELETE',
};
/** The first retry is at once: the usual cause is a kept-alive connection that has just closed. */
const RETRY_DELAYS_MS = [0, 100, 400];
/** A cap on Retry-After, so that one very large value cannot stop a watch for good. */
const MAX_RETRY_AFTER_MS = 120_000;

/** A watch whose headers take longer than this has stalled, and its cache must stop counting as current. */
const WATCH_START_MS = 5000;

export interface Reply {
  body: unknown;
  /** The Warning headers, joined. */
  warnings: string;
}

export interface Api {
  send(call: Call, deadline: Deadline): Promise<Reply>;
  /** Resolves when the server ends the stream. */
  watch(
    call: Call,
    deadline: Deadline,
    signal: AbortSignal,
    onEvent: (event: unknown) => void,
  ): Promise<void>;
}

export class ApiClient implements Api {
  readonly credentials: Credentials;
  private readonly server: string;

  constructor(
    config: ClusterConfig,
    private readonly onFailure: (error: ApiError) => void = () => undefined,
  ) {
    this.credentials = new Credentials(config);
    this.server = config.cluster.server.replace(/\/$/, '');
  }

  async send(call: Call, deadline: Deadline): Promise<Reply> {
    for (let attempt = 0, loggedInAgain = false; ; attempt++) {
      try {
        return await this.exchange(call, deadline, async (response) => ({
          body: JSON.parse(await textOf(response)) as unknown,
          warnings: response.headers.warning ?? '',
        }));
      } catch (error) {
        const delay = pauseAfter(error, RETRY_DELAYS_MS[attempt] ?? Infinity);
        if (delay >= timeLeft(deadline) || !worthRetrying(error, loggedInAgain)) throw this.reported(error);
        loggedInAgain ||= hasStatus(error, 401);
        await sleep(delay);
      }
    }
  }

  async watch(
    call: Call,
    deadline: Deadline,
    signal: AbortSignal,
    onEvent: (event: unknown) => void,
  ): Promise<void> {
    try {
      await this.exchange(
        call,
        deadline,
        async (response) => {
          let partial = '';
          for await (const text of response.setEncoding('utf8') as AsyncIterable<string>) {
            const lines = (partial + text).split('\n');
            partial = lines.pop() ?? '';
            for (const line of lines) onEvent(JSON.parse(line));
          }
        },
        signal,
      );
    } catch (error) {
      throw signal.aborted ? error : this.reported(error);
    }
  }

  private reported(error: unknown): unknown {
    if (error instanceof ApiError && !isExpected(error)) this.onFailure(error);
    return error;
  }

  private async exchange<T>(
    call: Call,
    deadline: Deadline,
    read: (response: IncomingMessage) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const url = this.server + pathOf(call);
    let request: http.ClientRequest | undefined;
    const run = async (): Promise<T> => {
      const pending = this.credentials.session();
      const session = await pending;
      if (timeLeft(deadline) === 0) throw ApiError.late(call);
      const answer = new Promise<IncomingMessage>((resolve, reject) => {
        request = (url.startsWith('https:') ? https : http).request(
          url,
          { ...optionsFor(call, session), signal },
          resolve,
        );
        request.on('error', reject).end(call.body && JSON.stringify(call.body));
      });
      const response = await (call.verb === 'watch'
        ? within(after(WATCH_START_MS), answer, () => ApiError.late(call))
        : answer);
      const status = response.statusCode ?? 0;
      if (status === 401) this.credentials.expire(pending);
      if (status >= 300) throw await errorIn(response, call, status);
      return read(response);
    };
    try {
      return await within(deadline, run(), () => ApiError.late(call));
    } catch (error) {
      // Keep the connection only after an HTTP error, whose body has been read to its end.
      if (!(error instanceof ApiError && error.status) || call.verb === 'watch') request?.destroy();
      throw error instanceof ApiError ? error : new ApiError(call, 'unreachable', messageOf(error));
    }
  }
}

function optionsFor(call: Call, { agent, headers }: Session): http.RequestOptions {
  const metadata = call.verb === 'list' ? 'PartialObjectMetadataList' : 'PartialObjectMetadata';
  const form = call.asTable ? 'Table' : call.metadataOnly && metadata;
  return {
    agent,
    method: METHODS[call.verb],
    headers: {
      ...headers,
      'User-Agent': GUARD,
      Accept: form ? `application/json;as=${form};g=meta.k8s.io;v=v1` : 'application/json',
      ...(call.body && {
        'Content-Type': call.contentType ?? 'application/json',
        // Node sends no length of its own with a DELETE, and the server would then miss the body.
        'Content-Length': Buffer.byteLength(JSON.stringify(call.body)),
      }),
    },
  };
}

function worthRetrying(error: unknown, loggedInAgain: boolean): boolean {
  if (!(error instanceof ApiError)) return false;
  // Only once, since each login may prompt the user.
  if (error.problem === 'unauthorized') return !loggedInAgain;
  // The server has not acted on a call that it throttled, so even a write can be sent again.
  if (error.problem === 'throttled' && error.retryAfterMs !== undefined) return true;
  return isTransient(error) && isRead(error.call);
}

async function errorIn(response: IncomingMessage, call: Call, status: number): Promise<ApiError> {
  const refusal = ApiError.fromResponse(call, status, await errorMessageIn(response));
  // As in client-go, Retry-After counts only if it is a number of seconds, and a date is ignored.
  const seconds = response.headers['retry-after'] ?? '';
  if (/^\d+$/.test(seconds)) refusal.retryAfterMs = Math.min(Number(seconds) * 1000, MAX_RETRY_AFTER_MS);
  return refusal;
}

/** Most refusals are a Status object. An absent CRD, or a proxy, answers in plain text. */
async function errorMessageIn(response: IncomingMessage): Promise<string> {
  const text = await textOf(response);
  if (!response.headers['content-type']?.includes('json')) return text.trim().slice(0, 200);
  return (JSON.parse(text) as { message?: string }).message ?? 'no reason given';
}
