// Turns a kubeconfig entry into headers and a kept-alive agent, and keeps them fresh.
import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import { after, timeLeft, type Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import { certificatesOf } from './certificates.js';
import { runPlugin, type Login } from './exec-plugin.js';
import type { User } from './kubeconfig-file.js';
import type { ClusterConfig } from './kubeconfig.js';
import { oidcLogin } from './oidc.js';
import { agentTo } from './transport.js';

/** The bound on requests in flight, watches included. */
export const MAX_CONNECTIONS = 32;
/** As often as client-go rereads a token file. */
const REFRESH_MS = 60_000;
const OIDC_PAUSE_MS = 10_000;
/** As in kubectl, an exec plugin is not run if the user has one of these fields. */
const STATIC_CREDENTIALS = [
  'token',
  'tokenFile',
  'username',
  'client-certificate',
  'client-certificate-data',
];

export interface Session {
  agent: Agent;
  headers: OutgoingHttpHeaders;
}

export class Credentials {
  private current?: { session: Promise<Session>; expires: Deadline };
  private login?: Login;
  private pool?: { agent: Agent; identity: string };

  constructor(private readonly config: ClusterConfig) {}

  /** Callers share one refresh, however long a login takes, so that an exec plugin runs once. */
  session(): Promise<Session> {
    if (!this.current || timeLeft(this.current.expires) === 0) {
      const current = {
        expires: Infinity,
        session: this.authenticate().then(
          (session) => {
            const loginMs = (this.login?.expires ?? Infinity) - Date.now();
            current.expires = after(loginMs > 0 ? Math.min(loginMs, REFRESH_MS) : REFRESH_MS);
            return session;
          },
          (error: unknown) => {
            // An OIDC refresh token may work only once, so a call's retries must not send it again.
            current.expires = after(this.config.oidc ? OIDC_PAUSE_MS : 0);
            throw new Error(`cannot get credentials from the kubeconfig: ${messageOf(error)}`, {
              cause: error,
            });
          },
        ),
      };
      this.current = current;
    }
    return this.current.session;
  }

  /** Drops a session that got a 401. Many calls may report the same session, and only the first causes a login. */
  expire(refused: Promise<Session>): void {
    if (this.current?.session === refused) this.current = this.login = undefined;
  }

  private async authenticate(): Promise<Session> {
    const user = await this.loggedIn();
    const certificates = await certificatesOf(this.config.cluster, user);
    const identity = JSON.stringify(certificates);
    if (this.pool?.identity !== identity) {
      const agent = await agentTo(this.config.cluster, certificates);
      this.pool = { identity, agent: Object.assign(agent, { keepAlive: true, maxSockets: MAX_CONNECTIONS }) };
    }
    return { agent: this.pool.agent, headers: await headersOf(user) };
  }

  /** The kubeconfig's user, with the credentials from its exec plugin or OIDC provider filled in. */
  private async loggedIn(): Promise<User> {
    const { exec, ...user } = this.config.user;
    if (this.login && this.login.expires <= Date.now()) this.login = undefined;
    if (this.config.oidc) this.login ??= await oidcLogin(this.config.oidc);
    else if (exec && !STATIC_CREDENTIALS.some((key) => user[key]))
      this.login ??= await runPlugin(exec, this.config.cluster).catch((error: unknown) => {
        throw new Error(`exec plugin ${exec.command}: ${messageOf(error)}`, { cause: error });
      });
    return { ...user, ...this.login?.user };
  }
}

/** As in kubectl, the file comes first, and `token` stands in while it cannot be read. */
async function tokenOf({ token, tokenFile }: User): Promise<string | undefined> {
  try {
    return tokenFile ? (await readFile(tokenFile, 'utf8')).trim() : token;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

async function headersOf(user: User): Promise<OutgoingHttpHeaders> {
  const headers: OutgoingHttpHeaders = {};
  const [token, password] = [await tokenOf(user), Buffer.from([user.username, user.password].join(':'))];
  if (user.username) headers.Authorization = `Basic ${password.toString('base64')}`;
  if (token) headers.Authorization = `Bearer ${token}`;
  if (user.as) headers['Impersonate-User'] = user.as;
  if (user['as-uid']) headers['Impersonate-Uid'] = user['as-uid'];
  if (user['as-groups']) headers['Impersonate-Group'] = user['as-groups'];
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    const escaped = encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
    headers[`Impersonate-Extra-${escaped}`] = values ?? [];
  }
  return headers;
}
