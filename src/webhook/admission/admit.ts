// One review's way through the guard: rule, mode, output, response.
import type { Cluster } from '../../kubernetes/client/reader.js';
import { Unread } from '../../kubernetes/client/unread.js';
import type { ObjectWriter } from '../../kubernetes/client/writer.js';
import type { Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import type { Target } from '../../plan/kubectl/target.js';
import { PROBE } from '../../names.js';
import { renderMessage } from '../../output/message.js';
import { allow, unchecked, type Rule, type RuleSettings, type Verdict } from '../../rules/rule.js';
import { applyMode, modeOf, type Mode, type Modes, type ON_ERROR } from './modes.js';
import { failedRead } from './reads.js';
import { allowed, denied, type AdmissionResponse } from './response.js';
import { parseReview, type Review } from './review.js';
import { Backlog, isSlow, tryAgain } from './try-again.js';

export type Policy = Modes &
  RuleSettings & {
    onError?: (typeof ON_ERROR)[number];
    keepReplicas?: boolean;
    ownNamespace: string;
  };

export const onErrorOf = ({ onError, allRules }: Policy): string => onError ?? (allRules ? 'retry' : 'allow');

export const ROUTES = ['validate', 'mutate'] as const;
export type Route = (typeof ROUTES)[number];

/** Hears of every verdict. `text` is the whole denial, even where the mode kept it from the client. */
export type Observer = (
  review: Review,
  verdict: Verdict,
  answer: { allowed: boolean; mode: Mode; text?: string; milliseconds: number },
) => void;

export class Admission {
  private readonly backlog = new Backlog();

  constructor(
    private readonly rules: Rule[],
    private readonly cluster: Cluster,
    private readonly policy: Policy,
    private readonly observe: Observer,
    private readonly writer: ObjectWriter,
  ) {}

  /** Apart from `admit`, so that a large body is freed before any read is waited for. */
  parse(body: unknown): Review {
    return parseReview(body, this.rules, this.policy);
  }

  /** `hasGivenUp` says whether the API server has stopped waiting for the answer. */
  async admit(
    review: Review,
    deadline: Deadline,
    route: Route = 'validate',
    hasGivenUp = () => false,
  ): Promise<AdmissionResponse> {
    const { uid, rule, subject } = review;
    if (review.probe) {
      const failure = await failedRead(this.rules, this.cluster.live, deadline);
      return allowed(uid, [
        PROBE.answer,
        // Apart, since a warning is cut at 120 characters.
        PROBE.settings + this.rules.map((each) => `${each.name}=${modeOf(each, this.policy)}`).join(' '),
        `${PROBE.settings}keep-replicas=${this.policy.keepReplicas ?? false}`,
        ...(failure ? [PROBE.failedRead + failure] : []),
      ]);
    }

    const start = performance.now();
    const { onError, ownNamespace } = this.policy;
    const mode = modeOf(rule, this.policy);
    const judged = await this.judge(review, route, mode, deadline).catch(internalError);
    // The write goes on to be validated, and is reported then.
    if (!judged) return allowed(uid, []);
    const failClosed = onError === 'deny' && rule?.mayFailClosed?.(subject, ownNamespace) === true;
    const wouldAct = mode === 'enforce' && ['deny', 'waiting', 'kept'].includes(judged.decision);
    const verdict = applyMode(
      wouldAct && hasGivenUp() ? tooLate(judged) : judged,
      rule,
      this.policy,
      failClosed,
    );
    const text = verdict.denial && renderMessage(verdict.denial);

    this.observe(review, verdict, {
      allowed: verdict.allowed,
      mode,
      text,
      milliseconds: performance.now() - start,
    });
    return verdict.allowed
      ? allowed(uid, verdict.warnings, verdict.patch)
      : denied(uid, text ?? verdict.reason, verdict.status);
  }

  private async judge(
    review: Review,
    route: Route,
    mode: Mode,
    deadline: Deadline,
  ): Promise<Verdict | undefined> {
    const { rule, subject } = review;
    const { cluster, policy } = this;
    const keep = async (): Promise<Verdict | undefined> =>
      rule?.keepCount?.(subject, policy.keepReplicas ?? false, cluster, deadline);
    if (route === 'mutate') return mode === 'enforce' ? keep() : undefined;
    if (!rule) return allow('no-rule', 'no rule covers this request');
    // Short of `enforce`, a write whose count would be kept must not read as one that would be denied.
    const kept = mode === 'enforce' ? undefined : await keep();
    if (kept) return kept.patch ? allow('would-keep', `in enforce mode, ${kept.reason}`) : kept;

    // `deny` is the stricter setting, so it takes nothing away from --all-rules.
    const retries =
      mode === 'enforce' && (onErrorOf(policy) === 'retry' || (policy.allRules && policy.onError === 'deny'));
    const putOff = (cause: string, seen?: Target): Verdict | undefined => {
      const target = retries && (seen ?? rule.atStake?.(subject, cluster.cached));
      return target ? tryAgain(review, target, cause) : undefined;
    };
    // With no reads, which would only add to the load.
    const shed = this.backlog.overloaded ? putOff('agones-guard is too busy to confirm that') : undefined;
    if (shed) return shed;

    const facts = await this.backlog.track(rule.gather(subject, cluster, deadline));
    const verdict = rule.check(subject, facts);
    if (isSlow(verdict))
      return putOff('agones-guard could not confirm that in time', verdict.atStake) ?? verdict;
    const acts = mode === 'enforce' && !review.dryRun;
    return acts && rule.carryOut ? rule.carryOut(verdict, facts, this.writer, deadline) : verdict;
  }
}

/** A bug in the guard counts as a failed read, so that it blocks no one by default. */
const internalError = (error: unknown): Verdict => ({
  ...unchecked('the request', new Unread(`internal error: ${messageOf(error)}`)),
  code: 'internal-error',
});

const tooLate = ({ reason }: Verdict): Verdict => ({
  decision: 'unchecked',
  code: 'answer-too-late',
  reason: `the API server had stopped waiting, so this answer did not count: ${reason}`,
  warnings: [],
});
