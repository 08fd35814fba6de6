// Questions that only the API server can answer. None of them stores anything.
import type { V1ResourceAttributes } from '@kubernetes/client-node';
import { after } from '../../deadline.js';
import { PROBE } from '../../names.js';
import { ApiError, type Call } from './call.js';
import type { Api } from './client.js';

/** Just over a webhook's default timeout of 10 s, so that the API server gets to name the one that hangs. */
const TIMEOUT_SECONDS = 11;

export interface WebhookFailure {
  /** Undefined if the whole request timed out. */
  webhook?: string;
  detail: string;
}

export interface DryRun {
  warnings: string;
  /** Why the API server could not call a webhook. */
  failure?: WebhookFailure;
}

export type Permission = Required<Pick<V1ResourceAttributes, 'verb' | 'group' | 'resource'>> &
  Pick<V1ResourceAttributes, 'subresource' | 'namespace' | 'name'>;

export class Probes {
  constructor(private readonly api: Api) {}

  async dryRun(call: Call): Promise<DryRun> {
    const query = { dryRun: 'All', timeout: `${TIMEOUT_SECONDS}s` };
    try {
      const { warnings } = await this.api.send({ ...call, query }, after(TIMEOUT_SECONDS * 1000 + 500));
      return { warnings };
    } catch (error) {
      const failure = webhookFailureIn(error);
      if (!failure) throw error;
      return { warnings: '', failure };
    }
  }

  /** The guard knows this dry run by its grace period. It answers with its settings in any mode, and logs no denial. */
  dryRunDeletion(object: Pick<Call, 'resource' | 'name' | 'namespace'>): Promise<DryRun> {
    const body = { dryRun: ['All'], gracePeriodSeconds: PROBE.gracePeriodSeconds };
    return this.dryRun({ verb: 'delete', ...object, body });
  }

  /** Why an aggregated API does not answer, if it does not. */
  async discover(group: string, version: string): Promise<string | undefined> {
    try {
      await this.api.send(
        { verb: 'get', resource: { group, version, plural: '' } },
        after(TIMEOUT_SECONDS * 1000),
      );
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || error.problem === 'unreachable') throw error;
      return error.problem === 'timeout' || (error.status ?? 0) >= 500 ? error.detail : undefined;
    }
  }

  async mayI({ verb, resource, namespace, name }: Call): Promise<boolean> {
    const { group, plural, subresource } = resource;
    const resourceAttributes = { verb, group, resource: plural, subresource, namespace, name };
    return this.review('selfsubjectaccessreviews', { resourceAttributes });
  }

  async mayAccount(user: string, permission: Permission): Promise<boolean> {
    const groups = [
      'system:authenticated',
      'system:serviceaccounts',
      `system:serviceaccounts:${user.split(':')[2] ?? ''}`,
    ];
    const { namespace } = permission;
    // An admin of one namespace may ask about that one.
    return this.review(
      namespace ? 'localsubjectaccessreviews' : 'subjectaccessreviews',
      { user, groups, resourceAttributes: permission },
      namespace,
    );
  }

  private async review(plural: string, spec: object, namespace?: string): Promise<boolean> {
    const call: Call = {
      verb: 'create',
      resource: { group: 'authorization.k8s.io', version: 'v1', plural },
      namespace,
      body: { spec },
    };
    const { body } = await this.api.send(call, after(TIMEOUT_SECONDS * 1000));
    return (body as { status: { allowed: boolean } }).status.allowed;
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
