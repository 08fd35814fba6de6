// The token of a kubeconfig's `oidc` auth-provider. client-node's refresh throws before it asks the issuer.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../errors.js';
import { entryIn, readKubeconfig } from './kubeconfig-file.js';
import { rewrite, withTokens, type Settings } from './kubeconfig-write.js';
import { proxyFor } from './proxy.js';
import { transportTo } from './transport.js';

/** A token must outlast the minute for which its session is kept. */
const MARGIN_MS = 70_000;
const REFRESH_LIMIT_MS = 20_000;

interface Answer {
  status?: number;
  error?: string;
  token_endpoint?: string;
  token_endpoint_auth_methods_supported?: string[];
  id_token?: string;
  refresh_token?: string;
}

/** An issuer may accept a refresh token only once, so the file that kubectl shares is read and written. */
export async function oidcToken({ file, name }: { file: string; name: string }): Promise<string | undefined> {
  const saved = (source?: string): Settings =>
    (entryIn([readKubeconfig(file, source)], 'user', name)?.entry['auth-provider']?.config ?? {}) as Settings;
  if (isFresh(saved())) return saved()['id-token'];
  if (!saved()['refresh-token'])
    throw new Error('its OIDC id-token has expired, and it has no refresh-token; log in again');

  let answer: Answer | undefined;
  await rewrite(file, async (read) => {
    const settings = saved();
    // Another run may have refreshed it while this one waited for its turn.
    if (isFresh(settings)) return read();
    const trial = saved(withTokens(read(), settings, { 'id-token': 'a', 'refresh-token': 'b' }));
    if (trial['id-token'] !== 'a' || trial['refresh-token'] !== 'b')
      throw new Error(
        `cannot save a new OIDC token in ${file} as it is laid out; run kubectl once to refresh it`,
      );

    answer = await refresh(settings, path.dirname(file)).catch((error: unknown) => {
      throw new Error(`cannot refresh its OIDC token: ${messageOf(error)}`, { cause: error });
    });
    return withTokens(read(), settings, {
      'id-token': answer.id_token,
      'refresh-token': answer.refresh_token,
    });
  });
  // Only now, since the old refresh token is spent even so.
  if (answer && !answer.id_token)
    throw new Error('cannot refresh its OIDC token: the issuer sent no id_token');
  return answer?.id_token ?? saved()['id-token'];
}

function isFresh({ 'id-token': token, 'refresh-token': refreshToken }: Settings): boolean {
  try {
    const claims = Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString();
    return (JSON.parse(claims) as { exp: number }).exp * 1000 - Date.now() > (refreshToken ? MARGIN_MS : 0);
  } catch {
    return false;
  }
}

async function refresh(settings: Settings, folder: string): Promise<Answer> {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret } = settings;
  if (!issuer || !id) throw new Error('idp-issuer-url and client-id must be set');
  const { 'idp-certificate-authority': file, 'idp-certificate-authority-data': data } = settings;
  const caFile = file && !data ? path.resolve(folder, file) : undefined;
  const trust = { 'certificate-authority': caFile, 'certificate-authority-data': data };
  const signal = AbortSignal.timeout(REFRESH_LIMIT_MS);

  async function ask(server: string, form?: Record<string, string>, auth?: string): Promise<Answer> {
    const { agent } = await transportTo({ ...trust, server, 'proxy-url': proxyFor(server) }, {});
    const headers = { Accept: 'application/json', 'Content-Type': 'application/x-www-form-urlencoded' };
    const options = { agent, auth, headers, signal, method: form ? 'POST' : 'GET' };
    const request = (server.startsWith('http:') ? http : https).request(server, options);
    request.on('error', () => undefined).end(new URLSearchParams(form).toString());
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    // A parser's message would quote the answer, which may hold a token.
    return { ...((await json(response).catch(() => ({}))) as Answer), status: response.statusCode };
  }

  const provider = await ask(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const { token_endpoint: endpoint, token_endpoint_auth_methods_supported: methods } = provider;
  if (!endpoint) throw new Error(`${issuer} names no token_endpoint (HTTP ${String(provider.status)})`);
  if (issuer.startsWith('https:') && !endpoint.startsWith('https:'))
    throw new Error(`${issuer} has a token_endpoint without TLS`);

  // Basic first, as in kubectl. The token is sent again only if it was the client that was turned away.
  const grant = { grant_type: 'refresh_token', refresh_token: settings['refresh-token'] ?? '' };
  let answer: Answer | undefined;
  if (secret && methods?.includes('client_secret_basic') !== false)
    answer = await ask(endpoint, grant, `${encodeURIComponent(id)}:${encodeURIComponent(secret)}`);
  if (!answer || ([400, 401, 403].includes(answer.status ?? 0) && answer.error !== 'invalid_grant'))
    answer = await ask(endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
  if (answer.status !== 200 || answer.error) throw new Error(answer.error ?? `HTTP ${String(answer.status)}`);
  return answer;
}
