// What a rule is. Its mode flag, metric labels, Event reasons, caches and permissions all follow from this.
import type { Deadline } from '../deadline.js';
import type { Resource, Verb } from '../kubernetes/client/call.js';
import type { Kind } from '../kubernetes/client/kind.js';
import type { Cluster } from '../kubernetes/client/reader.js';
import type { ObjectWriter } from '../kubernetes/client/writer.js';
import type { Target } from '../plan/kubectl/target.js';
import type { AdmissionRequest } from './request.js';
import type { ObjectRef, Verdict } from './verdict.js';

export interface Rule {
  /** One lower-case word. In logs and metrics, and in `--<name>-mode`. */
  name: string;
  /** What it judges, for --help. */
  covers: string;
  /** The names of its webhooks in the chart, without those that exist only in `enforce`. */
  webhooks: string[];
  /** By list and watch, by list, and by name. The chart's permissions are written from these. */
  reads: Record<'cached' | 'listed' | 'fetched', Kind<unknown>[]>;
  /** The chart grants these only while the rule enforces. */
  writes?: Right[];
  /** The start of its Events' reasons, as in `DeletionDenied` and `DeletionWouldBeDenied`. */
  event: string;
  /** A function, since handlers keep state between requests, and each running guard needs its own. */
  handlers(): Handler[];
}

export interface Right {
  verb: Verb;
  kind: Kind<unknown>;
}

/** The flags that a rule may look at, as commander names them. */
export interface RuleSettings {
  exemptUser?: string[];
  keepReplicas?: boolean;
  strict?: boolean;
  ownNamespace: string;
  agonesNamespace: string;
}

export interface Context {
  cluster: Cluster;
  deadline: Deadline;
  settings: RuleSettings;
  enforces: boolean;
  /** Only in `enforce`, and never for a dry run. */
  writer?: ObjectWriter;
}

export const ROUTES = ['validate', 'mutate'] as const;
export type Route = (typeof ROUTES)[number];

/** Judges one sort of request. */
export interface Handler {
  /** `validate` if absent. */
  route?: Route;
  operations: { operation: 'CREATE' | 'UPDATE' | 'DELETE'; resource: Resource; subResource?: string }[];
  /** Undefined lets the request pass. */
  parse(request: AdmissionRequest, settings: RuleSettings): PendingRequest | undefined;
}

/** The little that is kept of a request, so that the rest can be freed before any read is waited for. */
export interface PendingRequest {
  object: ObjectRef;
  /** For a request that can ask for a dry run in its object. */
  dryRun?: boolean;
  /** Set for a deletion that could end a match. A "try again" answer offers the override on this object. */
  overrideTarget?: Target;
  /**
   * A denial must rest on live reads. A read that fails may throw. Undefined lets the request pass, with no
   * log line.
   */
  judge: (context: Context) => Promise<Verdict | undefined>;
}

/** `earlyVerdict` is set where the request alone allows it, so that nothing needs to be read. */
export type Parsed<Subject> = Omit<PendingRequest, 'judge'> & { subject: Subject; earlyVerdict?: Verdict };

export function handler<Subject>(
  operations: Handler['operations'],
  parse: (request: AdmissionRequest, settings: RuleSettings) => Parsed<Subject> | undefined,
  judge: (subject: Subject, context: Context) => Promise<Verdict | undefined>,
): Handler {
  const pendingOf = ({
    object,
    dryRun,
    overrideTarget,
    subject,
    earlyVerdict,
  }: Parsed<Subject>): PendingRequest => ({
    object,
    dryRun,
    overrideTarget: earlyVerdict ? undefined : overrideTarget,
    judge: async (context) => earlyVerdict ?? judge(subject, context),
  });
  return {
    operations,
    parse(request, settings) {
      const parsed = parse(request, settings);
      return parsed && pendingOf(parsed);
    },
  };
}

export const deletionsOf = (...resources: Resource[]): Handler['operations'] =>
  resources.map((resource) => ({ operation: 'DELETE', resource }));

/** The read permissions that the rule needs. */
export const readsOf = ({ reads }: Rule): Right[] => [
  ...reads.fetched.map((kind) => ({ kind, verb: 'get' as const })),
  ...[...reads.listed, ...reads.cached].map((kind) => ({ kind, verb: 'list' as const })),
  ...reads.cached.map((kind) => ({ kind, verb: 'watch' as const })),
];
