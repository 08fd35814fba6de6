import { isUnread } from '../kubernetes/client/unread.js';
import type { Report } from './rendering/findings.js';
import { allocatorDown } from './findings/install/allocator-down.js';
import { apiServiceUnavailable } from './findings/install/apiservice-unavailable.js';
import { autoscalerFailing } from './findings/autoscaling/autoscaler-failing.js';
import { autoscalersOverlap } from './findings/autoscaling/autoscalers-overlap.js';
import { controllerDown } from './findings/install/controller-down.js';
import { controllerRbacMissing } from './findings/install/controller-rbac-missing.js';
import { flatEach, type DoctorRun } from './run.js';
import { drainBlocked } from './findings/servers/drain-blocked.js';
import { finalizersOrphaned } from './findings/install/finalizers-orphaned.js';
import { fleetFull } from './findings/autoscaling/fleet-full.js';
import { guardInactive } from './findings/guard/guard-inactive.js';
import { guardMisconfigured } from './findings/guard/guard-misconfigured.js';
import { installIncomplete } from './findings/install/install-incomplete.js';
import { namespaceStuck } from './findings/install/namespace-stuck.js';
import { gameExited } from './findings/servers/game-exited.js';
import { noteDraining } from './notes/draining.js';
import { noteLostServers } from './notes/lost-servers.js';
import { noteAutoscalers, noteFleets, noteNamespaces, noteUnguardedInstalls } from './notes/overrides.js';
import { releaseStuck } from './findings/install/release-stuck.js';
import { replicasContested } from './findings/autoscaling/replicas-contested.js';
import { rolloutStalled } from './findings/servers/rollout-stalled.js';
import { sdkAccountMissing } from './findings/servers/sdk-account-missing.js';
import { sdkTokenStale } from './findings/servers/sdk-token-stale.js';
import { serversNotReady } from './findings/servers/servers-not-ready.js';
import { webhookUnreachable } from './findings/install/webhook-unreachable.js';

/** Root causes stand before their symptoms. */
export const DIAGNOSES = [
  installIncomplete,
  controllerRbacMissing,
  controllerDown,
  webhookUnreachable,
  apiServiceUnavailable,
  allocatorDown,
  releaseStuck,
  sdkAccountMissing,
  sdkTokenStale,
  serversNotReady,
  gameExited,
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

/** What gives only notes, under the question that it answers. */
const NOTES = {
  'which namespaces have an override': noteNamespaces,
  'which Fleets have an override': noteFleets,
  'which autoscalers have changed bounds': noteAutoscalers,
  "whether the guard covers Agones's namespace": noteUnguardedInstalls,
  'which deleted Fleets still have matches': noteDraining,
  'which servers were lost recently': noteLostServers,
};

/** Runs every check. A read that fails skips the checks that need it, and is never thrown. */
export async function diagnose(run: DoctorRun, onProgress?: (pending: string[]) => void): Promise<Report> {
  const pending = new Set(DIAGNOSES.map(({ id }) => id));
  onProgress?.([...pending]);
  const checks = flatEach(DIAGNOSES, async (diagnosis) => {
    const found = await run.partOf(diagnosis, run.findings(diagnosis));
    pending.delete(diagnosis.id);
    onProgress?.([...pending]);
    return isUnread(found) ? [] : found;
  });
  const noted = Object.entries(NOTES).map(([question, note]) => run.detail(question, note(run)));
  const [findings] = await Promise.all([checks, ...noted]);
  const skipped = DIAGNOSES.flatMap(({ id }) => run.skipped.get(id) ?? []);
  const notes = [...run.notes.values()].sort((a, b) => a.text.localeCompare(b.text));
  return { findings, skipped, notes };
}
