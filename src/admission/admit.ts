// One review's way through the guard: rule, words, mode, response.
import type { Cluster } from '../cluster/view.js';
import type { Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { stateWrite } from '../explain/fleet-statement.js';
import { stateDeletion } from '../explain/namespace-statement.js';
import { renderExplanation } from '../explain/render.js';
import type { Statement } from '../explain/statement.js';
import { PROBE } from '../names.js';
import { judgeWrite } from '../rules/fleet-facts.js';
import { judgeDeletion } from '../rules/namespace-facts.js';
import { readFailure } from '../rules/self-check.js';
import { applyMode, type Mode, type Ruling } from './modes.js';
import { allow, deny, type AdmissionResponse } from './response.js';
import type { Review, Subject } from './review.js';

export interface Policy {
  namespaceMode: Mode;
  fleetMode: Mode;
  onError: 'allow' | 'deny';
  ownNamespace: string;
}

/** Everything about one verdict, for the log, the metrics and the Events. */
export interface Outcome {
  review: Review;
  mode: Mode;
  statement: Statement;
  ruling: Ruling;
  /** The whole denial, even where the mode kept it from the client. */
  denial?: string;
  milliseconds: number;
}

export type Admit = (review: Review, deadline: Deadline) => Promise<AdmissionResponse>;

export function admitter(cluster: Cluster, policy: Policy, report: (outcome: Outcome) => void): Admit {
  return async (review, deadline) => {
    const { subject, uid } = review;
    if (subject.rule === 'none' && subject.probe) {
      const failure = await readFailure(cluster.live, deadline);
      return allow(uid, failure ? [PROBE.answer, PROBE.failedRead + failure] : [PROBE.answer]);
    }

    const start = performance.now();
    const statement = await judge(subject, cluster, deadline).catch(faulted);
    const mode = subject.rule === 'fleet' ? policy.fleetMode : policy.namespaceMode;
    // A broken guard must never stand in the way of its own removal.
    const denyUnchecked =
      policy.onError === 'deny' &&
      subject.rule === 'namespace' &&
      subject.namespace.name !== policy.ownNamespace;
    const ruling = applyMode(statement, mode, denyUnchecked);
    const explained = statement.outcome === 'deny' || !ruling.allowed ? statement.denial : undefined;
    const denial = explained && renderExplanation(explained);

    report({ review, mode, statement, ruling, denial, milliseconds: performance.now() - start });
    return ruling.allowed ? allow(uid, ruling.warnings) : deny(uid, denial ?? statement.reason);
  };
}

async function judge(subject: Subject, cluster: Cluster, deadline: Deadline): Promise<Statement> {
  switch (subject.rule) {
    case 'namespace':
      return stateDeletion(subject.namespace, await judgeDeletion(subject.namespace, cluster, deadline));
    case 'fleet':
      return stateWrite(subject.write, await judgeWrite(subject.write, cluster, deadline));
    case 'none':
      return { outcome: 'allow', reason: 'no rule covers this request', warnings: [] };
  }
}

/** A bug in the guard counts as a failed read, so that it blocks no one by default. */
function faulted(error: unknown): Statement {
  const reason = `agones-guard could not check this: internal error: ${messageOf(error)}`;
  return { outcome: 'unchecked', reason, warnings: [reason] };
}
