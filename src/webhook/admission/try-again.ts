// For `--on-error retry`: a slow cluster is no reason to let a match go.
import { setOverride } from '../../plan/kubectl/commands.js';
import type { Target } from '../../plan/kubectl/target.js';
import { ALLOW_DELETION } from '../../names.js';
import { clip } from '../../output/text.js';
import type { Verdict } from '../../rules/rule.js';
import type { Review } from './review.js';

export const isSlow = ({ unread }: Verdict): boolean =>
  unread?.problem === 'timeout' || unread?.problem === 'throttled';

/** One slow review is no overload, so it takes this many. */
const CROWD = 8;
const LONG_WAIT_MS = 1000;

/** The reviews that are being judged, oldest first. */
export class Backlog {
  private readonly waiting = new Set<{ since: number }>();

  get overloaded(): boolean {
    const [oldest] = this.waiting;
    return (
      oldest !== undefined && this.waiting.size >= CROWD && performance.now() - oldest.since > LONG_WAIT_MS
    );
  }

  track<T>(work: Promise<T>): Promise<T> {
    const entry = { since: performance.now() };
    this.waiting.add(entry);
    return work.finally(() => this.waiting.delete(entry));
  }
}

export const tryAgain = ({ object }: Review, target: Target, cause: string): Verdict => ({
  decision: 'waiting',
  code: 'too-slow-to-check',
  status: 429,
  reason: `a match seems to be in progress, and ${cause}`,
  warnings: [],
  denial: {
    problem: [
      `Deleting ${object.kind} ${object.name} seems to end a match in progress, but ${clip(cause, 200)}.`,
    ],
    lead: 'Nothing was deleted. Try again in a moment.',
    steps: [],
    override: {
      text: ['To delete it anyway, which may end matches, set the override and retry:'],
      commands: [setOverride(target, ALLOW_DELETION)],
    },
  },
});
