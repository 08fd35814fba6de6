// Which namespaces the installed guard is asked about.
import { namespaces, type Namespace } from '../cluster/install-kinds.js';
import type { GuardWebhook, LabelSelector } from '../cluster/own-objects.js';
import type { Examination } from './examination.js';

export function coveredBy(exam: Examination, { namespaceSelector }: GuardWebhook): Promise<Namespace[]> {
  return exam.all({ ...namespaces, selectors: { labelSelector: selectorText(namespaceSelector) } });
}

function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const terms = matchExpressions.map(({ key, operator, values = [] }) => {
    const set = `(${values.join(',')})`;
    return { In: `${key} in ${set}`, NotIn: `${key} notin ${set}`, Exists: key, DoesNotExist: `!${key}` }[
      operator
    ];
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...terms].join(',');
}
