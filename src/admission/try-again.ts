// For `--on-error retry`: a slow cluster is no reason to let a match go.
import { setOverride } from '../kubectl/commands.js';
import type { Target } from '../kubectl/target.js';
import { ALLOW_DELETION } from '../names.js';
import { clip } from '../output/text.js';
import type { Verdict } from '../rules/rule.js';
import type { Review } from './review.js';

export const isSlow = ({ unread }: Verdict): boolean =>
  unread?.problem === 'timeout' || unread?.problem === 'throttled';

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
