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
  /** Those that the chart has in every mode. */
  webhooks: string[];
  /** By list and watch, by list, and by name. The chart's permissions are written from these. */
  reads: Record<'cached' | 'listed' | 'fetched', Kind<unknown>[]>;
  /** The chart grants these only while the rule enforces. */
  writes?: Right[];
  /** Its Events' reasons are this and `Denied`, or `WouldBeDenied`. */
  event: string;
  /** Called once for each server, so that what they remember between requests is that server's. */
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
  takes: { operation: 'CREATE' | 'UPDATE' | 'DELETE'; resource: Resource; subResource?: string }[];
  /** Undefined lets the request pass. */
  open(request: AdmissionRequest, settings: RuleSettings): Case | undefined;
}

/** The little that is kept of a request, so that the rest can be freed before any read is waited for. */
export interface Case {
  object: ObjectRef;
  /** For a request that can ask for a dry run in its object. */
  dryRun?: boolean;
  /** Set for a deletion that could end a match. If it is put off, the message says to override this object. */
  overrideOn?: Target;
  /** A cache may allow, and a denial rests on live reads. A read that fails may throw. Undefined is not logged. */
  judge: (context: Context) => Promise<Verdict | undefined>;
}

/** `passes` is the verdict where the request alone shows it. */
export type Parsed<Subject> = Omit<Case, 'judge'> & { subject: Subject; passes?: Verdict };

export function handler<Subject>(
  takes: Handler['takes'],
  parse: (request: AdmissionRequest, settings: RuleSettings) => Parsed<Subject> | undefined,
  judge: (subject: Subject, context: Context) => Promise<Verdict | undefined>,
): Handler {
  const caseOf = ({ object, dryRun, overrideOn, subject, passes }: Parsed<Subject>): Case => ({
    object,
    dryRun,
    overrideOn: passes ? undefined : overrideOn,
    judge: async (context) => passes ?? judge(subject, context),
  });
  return {
    takes,
    open(request, settings) {
      const parsed = parse(request, settings);
      return parsed && caseOf(parsed);
    },
  };
}

export const deletionsOf = (...resources: Resource[]): Handler['takes'] =>
  resources.map((resource) => ({ operation: 'DELETE', resource }));

/** Every read that it needs the right to. */
export const readsOf = ({ reads }: Rule): Right[] => [
  ...reads.fetched.map((kind) => ({ kind, verb: 'get' as const })),
  ...[...reads.listed, ...reads.cached].map((kind) => ({ kind, verb: 'list' as const })),
  ...reads.cached.map((kind) => ({ kind, verb: 'watch' as const })),
];
