// Finds the cluster as kubectl does. client-node's own loader differs: it refuses a name that two files
// share or a file that is missing, lets the last current-context win, and drops `tokenFile`.
import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import path from 'node:path';
import { unique } from '../../collections.js';
import type { ClusterChoice } from '../../output/command.js';
import { entryIn, readKubeconfig, type Cluster, type KubeconfigFile, type User } from './kubeconfig-file.js';
import type { OidcUser } from './oidc.js';
import { proxyFor } from './proxy.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** One cluster and one user, as kubeconfig entries whose paths are absolute. */
export interface ClusterConfig {
  /** Absent inside a pod. */
  context?: string;
  namespace: string;
  cluster: Cluster & { server: string };
  user: User;
  oidc?: OidcUser;
}

export function findCluster(choice: ClusterChoice, env: NodeJS.ProcessEnv = process.env): ClusterConfig {
  const candidates = env.KUBECONFIG
    ? env.KUBECONFIG.split(path.delimiter)
    : [path.join(homedir(), '.kube', 'config')];
  const paths = choice.kubeconfig ? [choice.kubeconfig] : candidates.filter((file) => existsSync(file));
  const files = paths.map((file) => readKubeconfig(file));
  const context = choice.context || files.map((file) => file['current-context']).find(Boolean);

  if (context) return resolveContext(files, context, choice, env);
  if (!choice.kubeconfig && env.KUBERNETES_SERVICE_HOST) {
    return inCluster(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? '443');
  }
  throw new Error(
    paths.length > 0
      ? `kubeconfig ${paths.join(', ')} has no current-context; pass --context`
      : `no cluster: found no kubeconfig at ${candidates.join(', ')}; pass --kubeconfig or set KUBECONFIG`,
  );
}

function resolveContext(
  files: KubeconfigFile[],
  name: string,
  { kubeconfig }: ClusterChoice,
  env: NodeJS.ProcessEnv,
): ClusterConfig {
  const context = entryIn(files, 'context', name)?.entry;
  if (!context) {
    const known = unique(files.flatMap((file) => file.contexts ?? []).flatMap((each) => each?.name ?? []));
    throw new Error(`the kubeconfig has no context "${name}" (it has: ${known.join(', ') || 'none'})`);
  }
  const cluster = entryIn(files, 'cluster', context.cluster)?.entry;
  const [, scheme, address] = /^(?:(\w+):\/\/)?(.+)/.exec(cluster?.server ?? '') ?? [];
  const server = `${scheme?.toLowerCase() ?? 'http'}://${address ?? ''}`;
  if (!/^https?:/.test(server) || !URL.canParse(server))
    throw new Error(`the kubeconfig gives context "${name}" no cluster with an http(s) server address`);

  const { file, entry = {} } = entryIn(files, 'user', context.user) ?? {};
  if (context.user && !file && server.startsWith('https:'))
    throw new Error(`the kubeconfig has no user "${context.user}" for context "${name}"`);
  // To an address with no scheme, kubectl uses plain HTTP and sends only the impersonation fields (`as`, `as-*`).
  const user: User = Object.fromEntries(Object.entries(entry).filter(([key]) => scheme ?? /^as\b/.test(key)));
  const provider = user['auth-provider']?.name;
  if (provider && provider !== 'oidc')
    throw new Error(
      `user "${context.user}" has the auth-provider ${provider}; only oidc works, so use an exec plugin`,
    );
  const proxy = cluster?.['proxy-url'] ?? proxyFor(server, env);
  const flags = [`--context=${name}`, ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [])];
  return {
    context: name,
    namespace: context.namespace ?? 'default',
    cluster: { ...cluster, server, ...(proxy && { 'proxy-url': proxy }) },
    user,
    ...(file && provider && { oidc: { file, name: context.user, flags } }),
  };
}

/** Uses the pod's ServiceAccount, and no proxy: a proxy that is set in every pod cannot reach a Service's address. */
function inCluster(host: string, port: string): ClusterConfig {
  return {
    namespace: 'default',
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt`,
    },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
  };
}
