// Which namespaces the installed guard is asked about.
import { namespaces, type Namespace } from '../cluster/install-kinds.js';
import { selects, type GuardWebhook } from '../cluster/own-objects.js';
import type { Examination } from './examination.js';

export async function coveredBy(
  exam: Examination,
  { namespaceSelector }: GuardWebhook,
): Promise<Namespace[]> {
  return (await exam.all(namespaces)).filter(({ labels }) => selects(namespaceSelector, labels));
}
