import { messageOf } from '../errors.js';
import type { Report } from '../output/findings.js';
import type { Step } from '../plan/action.js';
import { apiServiceUnavailable } from './apiservice-unavailable.js';
import { autoscalersOverlap } from './autoscalers-overlap.js';
import { controllerRbacMissing } from './controller-rbac-missing.js';
import type { DoctorRun } from './diagnosis.js';
import { finalizersOrphaned } from './finalizers-orphaned.js';
import { guardInactive } from './guard-inactive.js';
import { namespaceStuck } from './namespace-stuck.js';
import { notesOn } from './notes.js';
import { replicasContested } from './replicas-contested.js';
import { webhookUnreachable } from './webhook-unreachable.js';

/** Root causes stand before their symptoms. */
export const DIAGNOSES = [
  controllerRbacMissing,
  webhookUnreachable,
  apiServiceUnavailable,
  finalizersOrphaned,
  namespaceStuck,
  guardInactive,
  autoscalersOverlap,
  replicasContested,
];

export async function diagnose(
  run: DoctorRun,
  onProgress: (pending: string[]) => void,
): Promise<Report<Step>> {
  const pending = new Set(DIAGNOSES.map(({ id }) => id));
  onProgress([...pending]);
  const checks = DIAGNOSES.map(async (diagnosis) => {
    try {
      return { findings: await run.findings(diagnosis), skipped: [] };
    } catch (error) {
      return { findings: [], skipped: [{ id: diagnosis.id, reason: messageOf(error) }] };
    } finally {
      pending.delete(diagnosis.id);
      onProgress([...pending]);
    }
  });
  const [results, notes] = await Promise.all([Promise.all(checks), notesOn(run)]);
  return {
    findings: results.flatMap(({ findings }) => findings),
    skipped: results.flatMap(({ skipped }) => skipped),
    notes,
  };
}
