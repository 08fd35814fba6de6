// One review's way through the guard: rule, mode, output, response.
import type { Cluster } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { PROBE } from '../names.js';
import { renderMessage } from '../output/message.js';
import { printMessage } from '../plan/commands.js';
import { allow, couldNotCheck, type Rule, type Verdict } from '../rules/rule.js';
import { applyMode, modeOf, type Mode, type Modes } from './modes.js';
import { failedRead } from './reads.js';
import { allowed, denied, type AdmissionResponse } from './response.js';
import { parseReview, type Review } from './review.js';

export type Policy = Modes & { onError: 'allow' | 'deny'; ownNamespace: string };

export const ROUTES = ['validate', 'mutate'] as const;
export type Route = (typeof ROUTES)[number];

/** Hears of every verdict. `text` is the whole denial, even where the mode kept it from the client. */
export type Observer = (
  review: Review,
  verdict: Verdict,
  answer: { allowed: boolean; mode: Mode; text?: string; milliseconds: number },
) => void;

export class Admission {
  constructor(
    private readonly rules: Rule[],
    private readonly cluster: Cluster,
    private readonly policy: Policy,
    private readonly observe: Observer,
  ) {}

  /** Apart from `admit`, so that a large body is freed before any read is waited for. */
  parse(body: unknown): Review {
    return parseReview(body, this.rules);
  }

  async admit(review: Review, deadline: Deadline, route: Route = 'validate'): Promise<AdmissionResponse> {
    const { uid, rule, subject } = review;
    if (review.probe) {
      const failure = await failedRead(this.rules, this.cluster.live, deadline);
      return allowed(uid, [
        PROBE.answer,
        PROBE.settings + this.describeSettings(),
        ...(failure ? [PROBE.failedRead + failure] : []),
      ]);
    }

    const start = performance.now();
    const { onError, ownNamespace } = this.policy;
    const mode = modeOf(rule, this.policy);
    const mutation = this.mutationFor(review);
    if (route === 'mutate' && !(mutation && mode === 'enforce')) return allowed(uid, []);

    const judged =
      route === 'mutate'
        ? await this.judge(mutation, subject, deadline)
        : await this.validate(review, mode, deadline);
    // The write goes on to be validated, and is reported then.
    if (route === 'mutate' && !judged.patch) return allowed(uid, []);
    const failClosed = onError === 'deny' && rule?.mayFailClosed?.(subject, ownNamespace) === true;
    const verdict = applyMode(judged, rule, mode, failClosed);
    const text = verdict.denial && renderMessage(printMessage(verdict.denial));

    this.observe(review, verdict, {
      allowed: verdict.allowed,
      mode,
      text,
      milliseconds: performance.now() - start,
    });
    return verdict.allowed
      ? allowed(uid, verdict.warnings, verdict.patch)
      : denied(uid, text ?? verdict.reason);
  }

  private describeSettings(): string {
    const modes = this.rules.map((rule) => `${rule.name}=${modeOf(rule, this.policy)}`);
    const flags = this.rules.flatMap(({ mutation }) =>
      mutation ? `${mutation.flag.name}=${String(this.isFlagged(mutation))}` : [],
    );
    return [...modes, ...flags].join(' ');
  }

  private isFlagged({ flag }: NonNullable<Rule['mutation']>): boolean {
    const settings: Record<string, unknown> = this.policy;
    return settings[flag.setting] === 'true';
  }

  private mutationFor({ rule, subject }: Review): Rule['mutation'] {
    const mutation = rule?.mutation;
    return mutation?.applies(subject, this.isFlagged(mutation)) ? mutation : undefined;
  }

  /** Short of `enforce`, a write that the mutation would put right must not read as one that would be denied. */
  private async validate(review: Review, mode: Mode, deadline: Deadline): Promise<Verdict> {
    const mutation = mode === 'enforce' ? undefined : this.mutationFor(review);
    const mutated = mutation && (await this.judge(mutation, review.subject, deadline));
    return mutated?.patch
      ? allow(`in enforce mode, ${mutated.reason}`)
      : this.judge(review.rule, review.subject, deadline);
  }

  private async judge(
    rule: Pick<Rule, 'gather' | 'check'> | undefined,
    subject: unknown,
    deadline: Deadline,
  ): Promise<Verdict> {
    if (!rule) return allow('no rule covers this request');
    try {
      return rule.check(subject, await rule.gather(subject, this.cluster, deadline));
    } catch (error) {
      // A bug in the guard counts as a failed read, so that it blocks no one by default.
      const reason = couldNotCheck(`internal error: ${messageOf(error)}`);
      return { decision: 'unchecked', reason, warnings: [reason] };
    }
  }
}
