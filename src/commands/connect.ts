// The user's own connection to the cluster, for the commands that a person or a pipeline runs.
import { ApiError, hasStatus } from '../kubernetes/client/call.js';
import { ApiClient } from '../kubernetes/client/client.js';
import { isHeard } from '../kubernetes/kubeconfig/exec-plugin.js';
import { findCluster } from '../kubernetes/kubeconfig/kubeconfig.js';
import { after } from '../deadline.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import type { ClusterChoice } from '../output/command.js';
import { printable } from '../output/text.js';

export interface ReportSettings extends ClusterChoice {
  output: 'text' | 'json';
}

export interface Connection {
  api: ApiClient;
  /** The context's namespace. */
  namespace: string;
  /** The kubeconfig and context that every printed command names. */
  target: ClusterChoice;
}

const FIRST_ANSWER_MS = 8000;

export async function connect(settings: ClusterChoice & { namespace?: string }): Promise<Connection> {
  const { kubeconfig, context } = settings;
  const config = findCluster({ kubeconfig, context });
  const api = new ApiClient(config);
  // No deadline yet: an exec plugin may be waiting for the user to log in.
  const { exec } = config.user;
  const hint = setTimeout(() => {
    if (exec && !isHeard(exec))
      console.error(`Waiting for ${printable(exec.command)}. If it needs a login, run this in a terminal.`);
  }, 5000);
  await api.credentials.session().finally(() => clearTimeout(hint));
  try {
    const name = settings.namespace ?? config.namespace;
    await api.send({ verb: 'get', resource: namespaces.resource, name }, after(FIRST_ANSWER_MS));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A missing permission or namespace still shows that the cluster is there. A 404 from some other web server does not.
    const isAbsent = hasStatus(error, 404) && error.detail.startsWith('namespaces "');
    if (error.problem !== 'forbidden' && !isAbsent) {
      const route = config.cluster['proxy-url'] ? ' through its proxy' : '';
      throw new Error(`cannot use the cluster at ${config.cluster.server}${route}: ${error.detail}`, {
        cause: error,
      });
    }
  }
  return { api, namespace: config.namespace, target: { kubeconfig, context: config.context } };
}
