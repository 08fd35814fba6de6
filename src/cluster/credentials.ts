// Turns a kubeconfig entry into headers and a kept-alive agent, and keeps them fresh.
import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import { Agent as HttpsAgent, type RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node';
import { after, timeLeft, type Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import type { ClusterConfig } from './kubeconfig.js';

/** The bound on requests in flight, watches included. */
export const MAX_CONNECTIONS = 32;
/** As often as client-go rereads a token file. */
const REFRESH_MS = 60_000;

export interface Session {
  agent: Agent;
  headers: OutgoingHttpHeaders;
}

export class Credentials {
  private kubeConfig?: KubeConfig;
  private current?: { session: Promise<Session>; expires: Deadline };
  private pool?: { agent: Agent; certificates: string };

  constructor(private readonly config: ClusterConfig) {}

  /** Callers share one refresh, so that an exec plugin runs once. */
  session(): Promise<Session> {
    if (!this.current || timeLeft(this.current.expires) === 0) {
      const session = this.authenticate().catch((error: unknown) => {
        this.expire();
        const plugin = this.config.user.exec?.command;
        const source = plugin ? `the kubeconfig's exec plugin ${plugin}` : 'the kubeconfig';
        throw new Error(`cannot get credentials from ${source}: ${messageOf(error)}`, { cause: error });
      });
      this.current = { session, expires: after(REFRESH_MS) };
    }
    return this.current.session;
  }

  expire(): void {
    this.current = undefined;
  }

  private async authenticate(): Promise<Session> {
    const { tokenFile, 'as-groups': groups } = this.config.user;
    const options = (await tokenOptions(this.config)) ?? (await this.libraryOptions());

    const headers = (options.headers ?? {}) as OutgoingHttpHeaders;
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
    if (tokenFile) headers.Authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
    if (groups) headers['Impersonate-Group'] = groups;
    return { agent: this.agentFor(options), headers };
  }

  private async libraryOptions(): Promise<RequestOptions> {
    this.kubeConfig ??= await kubeConfigFor(this.config);
    const options: RequestOptions = {};
    await this.kubeConfig.applyToHTTPSOptions(options);
    return options;
  }

  /** client-node makes an agent, and so a connection, per request. Keep one until the certificates change. */
  private agentFor({ agent, ca, cert, key }: RequestOptions): Agent {
    const certificates = String([ca, cert]);
    if (this.pool?.certificates !== certificates) {
      createSecureContext({ ca, cert, key }); // Throws now, rather than in every request.
      this.pool = {
        certificates,
        agent: Object.assign(agent as Agent, { keepAlive: true, maxSockets: MAX_CONNECTIONS }),
      };
    }
    return this.pool.agent;
  }
}

const TOKEN_ONLY = ['server', 'certificate-authority', 'certificate-authority-data', 'token', 'tokenFile'];

/** A pod has just a token and a CA, and is spared the half second and 60 MB that loading client-node costs. */
async function tokenOptions({ cluster, user }: ClusterConfig): Promise<RequestOptions | undefined> {
  const entries = Object.entries({ ...cluster, ...user });
  if (
    cluster.server.startsWith('http:') ||
    entries.some(([key, value]) => value && !TOKEN_ONLY.includes(key))
  )
    return undefined;

  const { 'certificate-authority': file, 'certificate-authority-data': data } = cluster;
  const ca = file ? await readFile(file) : data ? Buffer.from(data, 'base64') : undefined;
  return {
    ca,
    agent: new HttpsAgent({ ca }),
    headers: user.token ? { Authorization: `Bearer ${user.token}` } : {},
  };
}

async function kubeConfigFor({ cluster, user }: ClusterConfig): Promise<KubeConfig> {
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  // client-node refuses plain HTTP, as to `kubectl proxy`, without this.
  const plain = cluster.server.startsWith('http:') && { 'insecure-skip-tls-verify': true };
  config.loadFromString(
    JSON.stringify({
      'current-context': 'chosen',
      contexts: [{ name: 'chosen', context: { cluster: 'chosen', user: 'chosen' } }],
      clusters: [{ name: 'chosen', cluster: { ...cluster, ...plain } }],
      users: [{ name: 'chosen', user: { ...user, exec: withExecInfo(user.exec) } }],
    }),
  );
  return config;
}

/** Plugins such as `aws eks get-token` learn from this variable which format to print. */
function withExecInfo(exec: ClusterConfig['user']['exec']): object | undefined {
  if (!exec) return undefined;
  const info = { kind: 'ExecCredential', apiVersion: exec.apiVersion, spec: { interactive: false } };
  return {
    ...exec,
    env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }],
  };
}
