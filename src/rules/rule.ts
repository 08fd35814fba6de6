// What a rule is. Its mode flag, metric labels, Event reasons, caches and permission check all follow from this.
import type { Resource } from '../cluster/call.js';
import type { Kind } from '../cluster/kind.js';
import type { Cluster } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import type { Message } from '../output/message.js';
import type { Step } from '../plan/action.js';
import type { AdmissionRequest } from './request.js';

export const DECISIONS = ['allow', 'deny', 'would-deny', 'override', 'unchecked', 'kept'] as const;

/** The one result, from a rule's check to the response, the log and `plan`. */
export interface Verdict {
  /** A check never gives `would-deny`. Only a mode does. */
  decision: (typeof DECISIONS)[number];
  /** One line. */
  reason: string;
  /** For the client, whenever the request goes through. One line each. */
  warnings: string[];
  /** What the client is told if the request is refused. */
  denial?: Message<Step>;
  /** A JSON patch, from a mutation. */
  patch?: object[];
  /** Further fields for the log line. */
  fields?: Record<string, string>;
  /** For the Event. The steps themselves go stale, and are too long for one. */
  event?: { advice: string; annotations?: Record<string, string> };
}

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

/** Lets a write land with the part put right that its rule would deny. It acts only in `enforce`. */
export interface Mutation<Subject, Facts> extends Pick<Rule<Subject, Facts>, 'webhook' | 'gather'> {
  /** The flag that turns it on for every object. */
  flag: { name: string; setting: string; help: string };
  applies(subject: Subject, flagged: boolean): boolean;
  /** Pure. */
  check(subject: Subject, facts: Facts): Verdict;
}

export interface Rule<Subject = unknown, Facts = unknown> {
  /** One lower-case word. In logs and metrics, and in `--<name>-mode`. */
  name: string;
  /** What it judges, for --help. */
  covers: string;
  webhook: string;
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
  /** Its Events' reasons are this and `Denied`, or `WouldBeDenied`. */
  event: string;
  /** Keeps the few facts that it needs of a request, so that the rest can be freed. Undefined lets it pass. */
  parse(request: AdmissionRequest): { object: ObjectRef; subject: Subject } | undefined;
  /** A cache may allow. Whatever a denial rests on is read live. */
  gather(subject: Subject, cluster: Cluster, deadline: Deadline): Promise<Facts>;
  /** Pure. */
  check(subject: Subject, facts: Facts): Verdict;
  mutation?: Mutation<Subject, unknown>;
  /** Whether `--on-error deny` applies. Without this, an unchecked request always passes. */
  mayFailClosed?(subject: Subject, ownNamespace: string): boolean;
}

export const allow = (reason: string, ...warnings: string[]): Verdict => ({
  decision: 'allow',
  reason,
  warnings,
});

export const couldNotCheck = (failure: string): string => `agones-guard could not check this: ${failure}`;

export const unchecked = (what: string, failure = ''): Verdict => ({
  decision: 'unchecked',
  reason: `${what} could not be checked: ${failure}`,
  warnings: [couldNotCheck(failure)],
});

export const overridden = (reason: string, ...warnings: string[]): Verdict => ({
  decision: 'override',
  reason,
  warnings,
});
