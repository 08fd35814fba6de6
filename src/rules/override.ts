import type { Override } from '../kubernetes/client/metadata.js';
import { setOverride } from '../plan/kubectl/commands.js';
import type { Target } from '../plan/kubectl/target.js';
import { ALLOW_DELETION } from '../names.js';
import type { Step } from '../output/message.js';
import { clip } from '../output/text.js';
import { overridden, type Verdict } from './verdict.js';

/** What is wrong with an override that someone has tried to set. */
export function overrideMistake(key: string, { mistake }: Override): string[] {
  if (!mistake) return [];
  return 'label' in mistake
    ? [`The override ${key} is set as a label. It counts only as an annotation.`]
    : [`The override ${key} is "${clip(mistake.value, 20)}". It counts only as "true".`];
}

export const deletionOverridden = (holder: string, effect: string): Verdict =>
  overridden(
    'override',
    `the ${holder} has the override ${ALLOW_DELETION}`,
    `agones-guard: allowed by the override ${ALLOW_DELETION}, which ${effect}`,
  );

/** The last paragraph of a denial: "To delete it anyway, which ends its match, set the override". */
export const overrideStep = (
  action: string,
  consequence: string,
  target: Target,
  key = ALLOW_DELETION,
): Step => ({
  text: [`To ${action} anyway, ${consequence}, set the override:`],
  commands: [setOverride(target, key)],
});
