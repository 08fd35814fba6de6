// One call to the API server, as data: its URL, and what it means when it fails.

export interface Resource {
  group: string;
  version: string;
  plural: string;
  /** Such as `status`. */
  subresource?: string;
  clusterWide?: boolean;
  /** The name that printed commands and messages use for the type, if that is not `plural`. */
  alias?: string;
  /** The guard works without the right to read it, so a refusal raises no alert. */
  isOptional?: boolean;
}

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';

export interface Call {
  verb: Verb;
  resource: Resource;
  namespace?: string;
  name?: string;
  query?: Record<string, string>;
  metadataOnly?: boolean;
  asTable?: boolean;
  body?: object;
  contentType?: string;
}

export const isRead = ({ verb }: Call): boolean => ['get', 'list', 'watch'].includes(verb);

/** The name that kubectl and RBAC errors use, such as `fleets.agones.dev`. */
export const qualified = ({ group, plural }: Resource): string => (group ? `${plural}.${group}` : plural);

export function pathOf(call: Call): string {
  const { group, version, plural, subresource } = call.resource;
  const segment = (name: string): string => {
    // Escaping is not enough: the API server routes on the decoded path.
    if (/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(name)) {
      throw new ApiError(call, 'error', `${JSON.stringify(name)} is not a Kubernetes name`);
    }
    return encodeURIComponent(name);
  };
  return [
    group ? `/apis/${group}/${version}` : `/api/${version}`,
    call.namespace === undefined ? '' : `/namespaces/${segment(call.namespace)}`,
    plural && `/${plural}`,
    call.name === undefined ? '' : `/${segment(call.name)}`,
    subresource ? `/${subresource}` : '',
    call.query ? `?${new URLSearchParams(call.query).toString()}` : '',
  ].join('');
}

/** Why a call failed. The values are few, so that a metric can use them as a label. */
export type Problem = 'forbidden' | 'unauthorized' | 'throttled' | 'timeout' | 'unreachable' | 'error';

export class ApiError extends Error {
  /** From the server's Retry-After. */
  retryAfterMs?: number;

  constructor(
    readonly call: Call,
    readonly problem: Problem,
    /** What the server, or the network, said. */
    readonly detail: string,
    readonly status?: number,
  ) {
    const action = `${call.verb} ${qualified(call.resource)}`;
    super(problem === 'forbidden' ? `missing permission to ${action}` : `cannot ${action}: ${detail}`);
  }

  static late(call: Call): ApiError {
    return new ApiError(call, 'timeout', 'the API server did not answer in time');
  }

  static fromResponse(call: Call, status: number, detail: string): ApiError {
    // RBAC and admission webhooks both refuse a write with 403. Only the wording tells them apart.
    if (status === 403 && (isRead(call) || / cannot \w+ resource /.test(detail)))
      return new ApiError(call, 'forbidden', detail, status);
    const problem = ({ 401: 'unauthorized', 429: 'throttled', 504: 'timeout' } as const)[status] ?? 'error';
    return new ApiError(call, problem, `${detail} (HTTP ${status})`, status);
  }
}

/** 404 (not found), 409 (conflict) and 410 (expired watch) are normal answers, and are not counted as failures. */
export const isExpected = (error: unknown): boolean =>
  error instanceof ApiError && [404, 409, 410].includes(error.status ?? 0);

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

/** The pause before a failed call is made again: the caller's own, or the server's if that is longer. */
export const pauseAfter = (error: unknown, ownMs: number): number =>
  Math.max(ownMs, (error instanceof ApiError && error.retryAfterMs) || 0);

/** Whether the same call may succeed if it is retried. */
export const isTransient = ({ problem, status = 0 }: ApiError): boolean =>
  problem === 'unreachable' || problem === 'throttled' || status >= 500;
