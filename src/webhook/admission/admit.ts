// Answers one AdmissionReview: asks its rule, applies the mode, reports the verdict, and builds the response.
import type { Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import { ApiError } from '../../kubernetes/client/call.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { Unread } from '../../kubernetes/client/unread.js';
import type { ObjectWriter } from '../../kubernetes/client/writer.js';
import { PROBE } from '../../names.js';
import { renderDenial } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { failsClosedWith } from '../../rules/fail-closed.js';
import type { Route, Rule, RuleSettings } from '../../rules/rule.js';
import { unchecked, type Verdict } from '../../rules/verdict.js';
import { applyMode, modeOf, type Mode, type Modes, type Outcome } from './modes.js';
import { failedRead } from './reads.js';
import { allowed, denied, type AdmissionResponse } from './response.js';
import { parseReview, type Review, type RuleHandler } from './review.js';
import { Backlog, cachesShowMatch, tryAgain, uncheckedMessage } from './try-again.js';

export type AdmissionSettings = Modes & RuleSettings;

/** Called with every verdict. `text` is the whole denial, even where the mode kept it from the client. */
export type Observer = (
  review: Review,
  verdict: Verdict,
  answer: { outcome: Outcome; mode: Mode; text?: string; milliseconds: number },
) => void;

export class Admission {
  private readonly backlog = new Backlog();
  private readonly handlers: RuleHandler[];
  private readonly failsClosed: ReturnType<typeof failsClosedWith>;

  constructor(
    private readonly rules: Rule[],
    private readonly cluster: Cluster,
    private readonly settings: AdmissionSettings,
    private readonly observe: Observer,
    private readonly writer: ObjectWriter,
  ) {
    this.handlers = rules.flatMap((rule) => rule.handlers().map((handler) => ({ ...handler, rule })));
    this.failsClosed = failsClosedWith(settings);
  }

  /** Separate from `admit`, so that a large body is freed before any read is waited for. */
  parse(body: unknown, route: Route = 'validate'): Review {
    return parseReview(body, route, this.handlers, this.settings, this.failsClosed);
  }

  /** `hasGivenUp` says whether the API server has stopped waiting for the answer. */
  async admit(review: Review, deadline: Deadline, hasGivenUp = () => false): Promise<AdmissionResponse> {
    const { uid, rule } = review;
    if (review.probe) return allowed(uid, await this.answerProbe(deadline));

    const start = performance.now();
    const mode = modeOf(rule, this.settings);
    const judged = await this.judge(review, mode === 'enforce', deadline);
    if (!judged) return allowed(uid, []);
    const wouldAct =
      mode === 'enforce' && (['deny', 'waiting', 'kept'].includes(judged.decision) || judged.denial);
    const verdict = wouldAct && hasGivenUp() ? tooLate(judged) : judged;
    const outcome = applyMode(verdict, mode);
    const text = outcome.denial && renderDenial(outcome.denial);

    this.observe(review, verdict, { outcome, mode, text, milliseconds: performance.now() - start });
    return outcome.allowed
      ? allowed(uid, outcome.warnings, verdict.patch)
      : denied(uid, text ?? verdict.reason, outcome.status, outcome.denial?.warnings);
  }

  private async judge(review: Review, enforces: boolean, deadline: Deadline): Promise<Verdict | undefined> {
    const { cluster, settings } = this;
    const { overrideTarget: target, user } = review;
    const tryAgainIfMatch = (cause: string, sawMatch = false): Verdict | undefined =>
      enforces && target && (sawMatch || cachesShowMatch(target, user, cluster))
        ? tryAgain(target, cause)
        : undefined;
    // An overloaded guard answers from its caches, since reads would only add to the load.
    const tooBusy = this.backlog.overloaded && tryAgainIfMatch('agones-guard is too busy to confirm that');
    if (tooBusy) return tooBusy;

    const writer = enforces && !review.dryRun ? this.writer : undefined;
    const context = { cluster, deadline, settings, enforces, writer };
    const verdict = await this.backlog.track(review.judge(context)).catch(failed);
    if (!verdict?.unread || verdict.denial) return verdict;
    const cause = `agones-guard could not confirm that (${clip(verdict.unread.message, 120)})`;
    const later = verdict.unread.transient && tryAgainIfMatch(cause, verdict.sawMatch);
    if (later) return later;
    return review.failsClosed ? { ...verdict, denial: uncheckedMessage(verdict.unread, target) } : verdict;
  }

  /** Tells `doctor` the guard's settings, in several warnings, since each is cut at 120 characters. */
  private async answerProbe(deadline: Deadline): Promise<string[]> {
    const failure = await failedRead(this.rules, this.cluster.live, deadline);
    return [
      PROBE.answer,
      PROBE.settings + this.rules.map((each) => `${each.name}=${modeOf(each, this.settings)}`).join(' '),
      `${PROBE.settings}keep-replicas=${this.settings.keepReplicas ?? false}`,
      ...(failure ? [PROBE.failedRead + failure] : []),
    ];
  }
}

/** A bug in the guard counts as a failed read, so it blocks only what a guard that is down would block. */
const failed = (error: unknown): Verdict =>
  error instanceof ApiError
    ? unchecked('the request', new Unread(error))
    : {
        ...unchecked('the request', new Unread(`internal error: ${messageOf(error)}`)),
        code: 'internal-error',
      };

const tooLate = ({ reason }: Verdict): Verdict => ({
  decision: 'unchecked',
  code: 'answer-too-late',
  reason: `the API server had stopped waiting, so this answer did not count: ${reason}`,
  warnings: [],
});
