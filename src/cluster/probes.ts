// Questions that only the API server can answer. None of them stores anything.
import { after } from '../deadline.js';
import { PROBE } from '../names.js';
import { ApiError, type Call } from './call.js';
import type { Api } from './client.js';
import { gameServers } from './game-kinds.js';
import { namespaces } from './install-kinds.js';

/** Just over a webhook's default timeout of 10 s, so that the API server gets to name the one that hangs. */
const TIMEOUT_SECONDS = 11;

export interface WebhookFailure {
  /** Undefined if the whole request timed out. */
  webhook?: string;
  detail: string;
}

export interface GuardAnswer {
  answered: boolean;
  /** Why the guard cannot read the cluster, in its own words. */
  failedRead?: string;
  /** Why the API server cannot call it. Only strict mode shows that. */
  failure?: WebhookFailure;
}

export interface Permission {
  verb: string;
  group: string;
  resource: string;
}

export class Probes {
  constructor(private readonly api: Api) {}

  /** Creates a GameServer as a dry run. A refusal by a webhook, or by a schema, is no failure. */
  async admitGameServer(namespace: string): Promise<WebhookFailure | undefined> {
    const container = { name: 'probe', image: 'probe' };
    const body = {
      apiVersion: 'agones.dev/v1',
      kind: 'GameServer',
      metadata: { generateName: 'agones-guard-probe-' },
      spec: {
        ports: [{ name: 'default', containerPort: 7654 }],
        template: { spec: { containers: [container] } },
      },
    };
    try {
      await this.dryRun({ verb: 'create', resource: gameServers.resource, namespace, body });
      return undefined;
    } catch (error) {
      const failure = webhookFailureIn(error);
      const answered = error instanceof ApiError && error.problem === 'error' && (error.status ?? 500) < 500;
      if (failure ?? answered) return failure;
      throw error;
    }
  }

  /** Deletes a namespace as a dry run, marked so that the guard says that it is there, in any mode. */
  async reachGuard(namespace: string): Promise<GuardAnswer> {
    const body = { dryRun: ['All'], gracePeriodSeconds: PROBE.gracePeriodSeconds };
    try {
      const warnings = await this.dryRun({
        verb: 'delete',
        resource: namespaces.resource,
        name: namespace,
        body,
      });
      // Each warning is a quoted string.
      const failedRead = new RegExp(`"${PROBE.failedRead}((?:[^"\\\\]|\\\\.)*)"`).exec(warnings)?.[1];
      return { answered: warnings.includes(PROBE.answer), failedRead };
    } catch (error) {
      const failure = webhookFailureIn(error);
      if (!failure) throw error;
      return { answered: false, failure };
    }
  }

  async mayAccount(user: string, permission: Permission): Promise<boolean> {
    const groups = [
      'system:authenticated',
      'system:serviceaccounts',
      `system:serviceaccounts:${user.split(':')[2] ?? ''}`,
    ];
    const call: Call = {
      verb: 'create',
      resource: { group: 'authorization.k8s.io', version: 'v1', plural: 'subjectaccessreviews' },
      body: { spec: { user, groups, resourceAttributes: permission } },
    };
    const { body } = await this.api.send(call, after(TIMEOUT_SECONDS * 1000));
    return (body as { status: { allowed: boolean } }).status.allowed;
  }

  private async dryRun(call: Call): Promise<string> {
    const query = { dryRun: 'All', timeout: `${TIMEOUT_SECONDS}s` };
    return (await this.api.send({ ...call, query }, after(TIMEOUT_SECONDS * 1000 + 500))).warnings;
  }
}

function webhookFailureIn(error: unknown): WebhookFailure | undefined {
  if (!(error instanceof ApiError)) return undefined;
  const [, webhook, detail] =
    /failed calling webhook "([^"]+)": (?:failed to call webhook: )?(.*?)(?: \(HTTP \d+\))?$/s.exec(
      error.detail,
    ) ?? [];
  if (webhook && detail) return { webhook, detail };
  return error.problem === 'timeout' ? { detail: `timeout: no answer in ${TIMEOUT_SECONDS}s` } : undefined;
}
