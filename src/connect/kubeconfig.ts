// Finds the cluster as kubectl does. client-node's own loader differs: it refuses a name that two files
// share or a file that is missing, lets the last current-context win, and drops `tokenFile`.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import path from 'node:path';
import { loadAll, YAMLException } from 'js-yaml';
import { z } from 'zod';
import { messageOf } from '../errors.js';
import type { ClusterChoice } from '../output/command.js';
import { proxyFor } from './proxy.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const text = z.string().nullish();
// YAML reads a name such as 2024 as a number.
const entryName = z.union([z.string(), z.number().transform(String)]);
const clusterSchema = z.looseObject({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'proxy-url': text,
  extensions: z.array(z.object({ name: text, extension: z.unknown() })).nullish(),
});
const execSchema = z.object({
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  apiVersion: text,
  installHint: text,
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});
const userSchema = z.looseObject({
  'client-certificate': text,
  'client-key': text,
  token: text,
  tokenFile: text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  'auth-provider': z.looseObject({ name: text }).nullish(),
  exec: execSchema.nullish(),
});
const contextSchema = z.object({ cluster: entryName.nullish(), user: entryName.nullish(), namespace: text });
const fileSchema = z.object({
  'current-context': entryName.nullish(),
  contexts: z.array(z.object({ name: entryName, context: contextSchema.nullish() })).nullish(),
  clusters: z.array(z.object({ name: entryName, cluster: clusterSchema.nullish() })).nullish(),
  users: z.array(z.object({ name: entryName, user: userSchema.nullish() })).nullish(),
});
type KubeconfigFile = z.infer<typeof fileSchema> & { file: string };

export type ExecPlugin = z.infer<typeof execSchema>;

export interface UserSource {
  file: string;
  name: string;
}

/** One cluster and one user, as kubeconfig entries whose paths are absolute. */
export interface ClusterConfig {
  /** Absent inside a pod. */
  context?: string;
  namespace: string;
  cluster: z.infer<typeof clusterSchema> & { server: string };
  user: z.infer<typeof userSchema>;
  /** Where an OIDC user's tokens are kept. */
  oidc?: UserSource;
}

export function findCluster(choice: ClusterChoice, env: NodeJS.ProcessEnv = process.env): ClusterConfig {
  const candidates = env.KUBECONFIG
    ? env.KUBECONFIG.split(path.delimiter)
    : [path.join(homedir(), '.kube', 'config')];
  const paths = choice.kubeconfig ? [choice.kubeconfig] : candidates.filter((file) => existsSync(file));
  const files = paths.map(readKubeconfig);
  const context = choice.context ?? files.map((file) => file['current-context']).find(Boolean);

  if (context) return resolveContext(files, context, env);
  if (!choice.kubeconfig && env.KUBERNETES_SERVICE_HOST) {
    return inCluster(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? '443');
  }
  throw new Error(
    paths.length > 0
      ? `kubeconfig ${paths.join(', ')} has no current-context; pass --context`
      : `no cluster: found no kubeconfig at ${candidates.join(', ')}; pass --kubeconfig or set KUBECONFIG`,
  );
}

function readKubeconfig(file: string): KubeconfigFile {
  try {
    const config = { ...fileSchema.parse(loadAll(readFileSync(file, 'utf8')).find(Boolean) ?? {}), file };
    anchorPaths(config, path.dirname(file));
    return config;
  } catch (error) {
    throw new Error(`cannot use kubeconfig ${file}: ${faultIn(error)}`, { cause: error });
  }
}

function faultIn(error: unknown): string {
  // The YAML message itself quotes the file, which holds credentials.
  if (error instanceof YAMLException) return `${error.reason} on line ${error.mark.line + 1}`;
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  return issue ? `${issue.path.join('.') || 'top level'}: ${issue.message}` : messageOf(error);
}

/** A relative path counts from the file that holds it. */
function anchorPaths(config: KubeconfigFile, folder: string): void {
  for (const { cluster } of config.clusters ?? []) {
    if (cluster) cluster['certificate-authority'] &&= path.resolve(folder, cluster['certificate-authority']);
  }
  for (const { user } of config.users ?? []) {
    if (!user) continue;
    for (const key of ['client-certificate', 'client-key', 'tokenFile'] as const) {
      user[key] &&= path.resolve(folder, user[key]);
    }
    if (user.exec && path.basename(user.exec.command) !== user.exec.command) {
      user.exec.command = path.resolve(folder, user.exec.command);
    }
  }
}

/** The first file to define a name wins. */
function resolveContext(files: KubeconfigFile[], name: string, env: NodeJS.ProcessEnv): ClusterConfig {
  const contexts = files.flatMap((file) => file.contexts ?? []);
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!context) {
    const known = [...new Set(contexts.map((entry) => entry.name))].join(', ') || 'none';
    throw new Error(`the kubeconfig has no context "${name}" (it has: ${known})`);
  }
  const cluster = files
    .flatMap((file) => file.clusters ?? [])
    .find((entry) => entry.name === context.cluster)?.cluster;
  if (!cluster?.server || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Error(`the kubeconfig gives context "${name}" no cluster with an http(s) server address`);
  }
  const user = files
    .flatMap(({ file, users }) => (users ?? []).map((entry) => ({ ...entry, file })))
    .find((entry) => entry.name === context.user);
  if (context.user && !user)
    throw new Error(`the kubeconfig has no user "${context.user}" for context "${name}"`);
  const proxy = cluster['proxy-url'] || proxyFor(cluster.server, env);
  return {
    context: name,
    namespace: context.namespace || 'default',
    cluster: { ...cluster, server: cluster.server, ...(proxy && { 'proxy-url': proxy }) },
    user: user?.user ?? {},
    ...(user?.user?.['auth-provider']?.name === 'oidc' && { oidc: { file: user.file, name: user.name } }),
  };
}

/** Never through a proxy: one that is injected into every pod cannot reach a Service's address. */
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
