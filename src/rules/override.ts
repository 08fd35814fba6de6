import type { Override } from '../cluster/metadata.js';
import { clip } from '../output/text.js';

/** What is wrong with an override that someone has tried to set. */
export function overrideMistake(key: string, { mistake }: Override): string[] {
  if (!mistake) return [];
  return 'label' in mistake
    ? [`The override ${key} is set as a label. It counts only as an annotation.`]
    : [`The override ${key} is "${clip(mistake.value, 20)}". It counts only as "true".`];
}
