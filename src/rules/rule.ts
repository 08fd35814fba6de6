// What a rule is. Its mode flag, metric labels, Event reasons, caches and permission check all follow from this.
import type { Resource } from '../kubernetes/client/call.js';
import type { Kind } from '../kubernetes/client/kind.js';
import type { CachedReader, Cluster } from '../kubernetes/client/reader.js';
import type { Unread } from '../kubernetes/client/unread.js';
import type { ObjectWriter } from '../kubernetes/client/writer.js';
import type { Deadline } from '../deadline.js';
import type { Target } from '../plan/kubectl/target.js';
import type { Message, Step } from '../output/message.js';
import type { AdmissionRequest } from './request.js';

export const DECISIONS = [
  'allow',
  'deny',
  'would-deny',
  'override',
  'unchecked',
  'kept',
  'waiting',
  'moved',
] as const;

/** The one result, from a rule's check to the response, the log and `plan`. */
export interface Verdict {
  /** A check never gives `would-deny`. Only a mode does. */
  decision: (typeof DECISIONS)[number];
  /** Which case it is, for programs. It never changes, while `reason` may be reworded. */
  code: string;
  /** One line. */
  reason: string;
  /** For the client, whenever the request goes through. One line each. */
  warnings: string[];
  /** What the client is told if the request is refused. */
  denial?: Message;
  /** Of the refusal. 403 unless it means "not yet: try again". */
  status?: 429;
  /** For `unchecked`, the read that failed. */
  unread?: Unread;
  /** For `unchecked`, where a read that did succeed showed a match: the object to put the override on. */
  atStake?: Target;
  /** A JSON patch, from a mutation. */
  patch?: object[];
  /** Further fields for the log line. */
  fields?: Record<string, string>;
  /** For the Event. The steps themselves go stale, and are too long for one. */
  event?: { advice: string; annotations?: Record<string, string> };
  /** For `moved`, the GameServer. */
  moved?: ObjectRef;
}

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

/** One writer's denials of one object, as the log has them. Its text is not to be trusted. */
export interface LoggedDenial {
  user: string;
  /** Absent unless its names are fit for a command. */
  object?: Pick<ObjectRef, 'kind' | 'name' | 'namespace'>;
  writer?: string;
}

/** The flags that a rule may look at, as commander names them. */
export interface RuleSettings {
  exemptUser?: string[];
}

export interface Parsed<Subject> {
  object: ObjectRef;
  subject: Subject;
  /** For a request that can ask for a dry run in its object. */
  dryRun?: boolean;
}

export interface Rule<Subject = unknown, Facts = unknown> {
  /** One lower-case word. In logs and metrics, and in `--<name>-mode`. */
  name: string;
  /** What it judges, for --help. */
  covers: string;
  /** Their names, in both of the guard's configurations. */
  webhooks: string[];
  /** It only warns until its own mode is set, so that an upgrade denies nothing new. */
  optIn?: boolean;
  takes: { operation: 'CREATE' | 'UPDATE' | 'DELETE'; resource: Resource; subResource?: string }[];
  reads: {
    /** By list and watch. */
    cached: Kind<unknown>[];
    listed: Kind<unknown>[];
    /** By name. */
    fetched: Kind<unknown>[];
  };
  /** What `carryOut` deletes. The chart grants that only while the rule enforces. */
  deletes?: Kind<unknown>[];
  /** Its Events' reasons are this and `Denied`, or `WouldBeDenied`. */
  event: string;
  /** Keeps the few facts that it needs of a request, so that the rest can be freed. Undefined lets it pass. */
  parse(request: AdmissionRequest, settings: RuleSettings): Parsed<Subject> | undefined;
  /** A cache may allow. Whatever a denial rests on is read live. */
  gather(subject: Subject, cluster: Cluster, deadline: Deadline): Promise<Facts>;
  /** Pure. */
  check(subject: Subject, facts: Facts): Verdict;
  /** Acts on the verdict, and gives the final one. Only in `enforce`, and never for a dry run. */
  carryOut?(verdict: Verdict, facts: Facts, writer: ObjectWriter, deadline: Deadline): Promise<Verdict>;
  /** For `report`: what makes these denials stop. */
  fix(denial: LoggedDenial): Step;
  /** Lets a write land with its count put back. Undefined where there is none to keep. */
  keepCount?(
    subject: Subject,
    byDefault: boolean,
    cluster: Cluster,
    deadline: Deadline,
  ): Promise<Verdict | undefined>;
  /**
   * For `--on-error retry`: the object to put the override on, if the request or a cache shows a match at stake.
   * It may be asked in place of `check`, so it gives none where the request alone shows that it passes.
   */
  atStake?(subject: Subject, cached: CachedReader): Target | undefined;
  /** Whether `--on-error deny` applies. Without this, an unchecked request always passes. */
  mayFailClosed?(subject: Subject, ownNamespace: string): boolean;
}

export const allow = (code: string, reason: string, ...warnings: string[]): Verdict => ({
  decision: 'allow',
  code,
  reason,
  warnings,
});

export const overridden = (code: string, reason: string, ...warnings: string[]): Verdict => ({
  decision: 'override',
  code,
  reason,
  warnings,
});

export const deniedDeletion = (code: string, reason: string, denial: Message, advice: string): Verdict => ({
  decision: 'deny',
  code,
  reason,
  warnings: ['agones-guard would deny this deletion in enforce mode', reason],
  denial,
  event: { advice },
});

export const unchecked = (what: string, unread: Unread, atStake?: Target): Verdict => ({
  decision: 'unchecked',
  code: `read-${unread.problem}`,
  reason: `${what} could not be checked: ${unread.message}`,
  warnings: [`agones-guard could not check this: ${unread.message}`],
  unread,
  atStake,
});
