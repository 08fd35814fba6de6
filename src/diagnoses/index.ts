import { seenIn } from '../cluster/unread.js';
import type { Report } from '../output/findings.js';
import { apiServiceUnavailable } from './apiservice-unavailable.js';
import { autoscalerFailing } from './autoscaler-failing.js';
import { autoscalersOverlap } from './autoscalers-overlap.js';
import { controllerDown } from './controller-down.js';
import { controllerRbacMissing } from './controller-rbac-missing.js';
import type { DoctorRun } from './diagnosis.js';
import { drainBlocked } from './drain-blocked.js';
import { finalizersOrphaned } from './finalizers-orphaned.js';
import { fleetFull } from './fleet-full.js';
import { guardInactive } from './guard-inactive.js';
import { guardMisconfigured } from './guard-misconfigured.js';
import { installIncomplete } from './install-incomplete.js';
import { namespaceStuck } from './namespace-stuck.js';
import { notesOn } from './notes.js';
import { overviewOf } from './overview.js';
import { releaseStuck } from './release-stuck.js';
import { replicasContested } from './replicas-contested.js';
import { rolloutStalled } from './rollout-stalled.js';
import { sdkAccountMissing } from './sdk-account-missing.js';
import { sdkTokenStale } from './sdk-token-stale.js';
import { serversNotReady } from './servers-not-ready.js';
import { webhookUnreachable } from './webhook-unreachable.js';

/** Root causes stand before their symptoms. */
export const DIAGNOSES = [
  installIncomplete,
  controllerRbacMissing,
  controllerDown,
  webhookUnreachable,
  apiServiceUnavailable,
  releaseStuck,
  sdkAccountMissing,
  sdkTokenStale,
  serversNotReady,
  fleetFull,
  rolloutStalled,
  drainBlocked,
  finalizersOrphaned,
  namespaceStuck,
  guardInactive,
  guardMisconfigured,
  autoscalerFailing,
  autoscalersOverlap,
  replicasContested,
];

export async function diagnose(run: DoctorRun, onProgress: (pending: string[]) => void): Promise<Report> {
  const pending = new Set(DIAGNOSES.map(({ id }) => id));
  onProgress([...pending]);
  const checks = DIAGNOSES.map(async (diagnosis) => {
    const findings = await run.partOf(diagnosis, run.findings(diagnosis));
    pending.delete(diagnosis.id);
    onProgress([...pending]);
    return seenIn(findings);
  });
  const [findings, notes] = await Promise.all([Promise.all(checks), notesOn(run)]);
  const overview = await overviewOf(run, findings.flat());
  const skipped = DIAGNOSES.flatMap(({ id }) => {
    const reason = run.skipped.get(id);
    return reason ? [{ id, reason }] : [];
  });
  const seen = [...run.notes.values()].sort((a, b) => a.text.localeCompare(b.text));
  return { overview, findings: findings.flat(), skipped, notes: [...notes, ...seen] };
}
