// The token of a kubeconfig's `oidc` auth-provider. client-node's refresh throws before it asks the issuer.
import { access, constants, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { CORE_SCHEMA, dump, loadAll } from 'js-yaml';
import { customFetch, discovery, refreshTokenGrant, type CustomFetch } from 'openid-client';
import { Agent, fetch, ProxyAgent } from 'undici';
import { messageOf } from '../errors.js';
import type { UserSource } from './kubeconfig.js';
import { proxyFor } from './proxy.js';

/** A token must outlast the minute for which its session is kept. */
const MARGIN_MS = 70_000;

type Settings = Record<string, string | undefined>;
interface Kubeconfig {
  users?: { name: unknown; user?: { 'auth-provider'?: { config?: Settings } } }[];
}

/** An issuer may accept a refresh token only once, so the file that kubectl shares is read and written. */
export async function oidcToken({ file, name }: UserSource): Promise<string> {
  const documents = loadAll(await readFile(file, 'utf8'), null, { schema: CORE_SCHEMA });
  const kubeconfig = documents.find(Boolean) as Kubeconfig;
  const user = kubeconfig.users?.find((entry) => String(entry.name) === name)?.user;
  const settings = user?.['auth-provider']?.config ?? {};
  const { 'id-token': token = '', 'refresh-token': refreshToken } = settings;
  if (millisecondsLeft(token) > (refreshToken ? MARGIN_MS : 0)) return token;
  if (!refreshToken)
    throw new Error('its OIDC id-token has expired, and it has no refresh-token; log in again');

  await access(file, constants.W_OK);
  const fresh = await refresh(settings, refreshToken, path.dirname(file)).catch((error: unknown) => {
    const { error: code, cause } = error as { error?: string; cause?: unknown };
    const reason = code ?? messageOf(cause instanceof Error ? cause : error);
    throw new Error(`cannot refresh its OIDC token: ${reason}`, { cause: error });
  });
  Object.assign(settings, fresh);
  await writeFile(file, dump(kubeconfig, { lineWidth: -1 }));
  return fresh['id-token'];
}

function millisecondsLeft(token: string): number {
  try {
    const claims = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()) as {
      exp: number;
    };
    return claims.exp * 1000 - Date.now();
  } catch {
    return 0;
  }
}

async function refresh(
  settings: Settings,
  refreshToken: string,
  folder: string,
): Promise<Record<'id-token' | 'refresh-token', string>> {
  const { 'idp-issuer-url': issuer, 'client-id': client, 'client-secret': secret } = settings;
  if (!issuer || !client) throw new Error('idp-issuer-url and client-id must be set');
  const { 'idp-certificate-authority': file, 'idp-certificate-authority-data': data } = settings;
  const ca = data ? atob(data) : file ? await readFile(path.resolve(folder, file)) : undefined;
  const send: CustomFetch = async (url, options) => {
    const uri = proxyFor(url);
    const dispatcher = uri ? new ProxyAgent({ uri, requestTls: { ca } }) : new Agent({ connect: { ca } });
    const reply = await fetch(url, { ...options, dispatcher });
    return new Response(await reply.text(), { status: reply.status, headers: [...reply.headers] });
  };
  const provider = await discovery(new URL(issuer), client, secret || undefined, undefined, {
    [customFetch]: send,
  });
  const tokens = await refreshTokenGrant(provider, refreshToken);
  if (!tokens.id_token) throw new Error('the issuer sent no id_token');
  return { 'id-token': tokens.id_token, 'refresh-token': tokens.refresh_token ?? refreshToken };
}
