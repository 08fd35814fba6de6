// Which namespaces the installed guard is asked about.
import { selects, type GuardWebhook } from '../cluster/guard-configuration.js';
import { namespaces, type Namespace } from '../cluster/kinds.js';
import type { DoctorRun } from './diagnosis.js';

export async function coveredBy(run: DoctorRun, { namespaceSelector }: GuardWebhook): Promise<Namespace[]> {
  return (await run.all(namespaces)).filter(({ labels }) => selects(namespaceSelector, labels));
}
