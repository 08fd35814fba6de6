import { attempt, isUnread } from '../kubernetes/client/unread.js';
import type { Report } from './rendering/findings.js';
import { allocatorDown } from './findings/install/allocator-down.js';
import { apiServiceUnavailable } from './findings/install/apiservice-unavailable.js';
import { autoscalerFailing } from './findings/autoscaling/autoscaler-failing.js';
import { autoscalersOverlap } from './findings/autoscaling/autoscalers-overlap.js';
import { bufferUnusable } from './findings/autoscaling/buffer-unusable.js';
import { controllerDown } from './findings/install/controller-down.js';
import { controllerRbacMissing } from './findings/install/controller-rbac-missing.js';
import { flatEach, type DoctorRun } from './run.js';
import { drainBlocked } from './findings/servers/drain-blocked.js';
import { finalizersOrphaned } from './findings/install/finalizers-orphaned.js';
import { fleetFull } from './findings/autoscaling/fleet-full.js';
import { fleetMissing } from './findings/install/fleet-missing.js';
import { fleetNotServing } from './findings/servers/fleet-not-serving.js';
import { guardInactive } from './findings/guard/guard-inactive.js';
import { guardMisconfigured } from './findings/guard/guard-misconfigured.js';
import { installIncomplete } from './findings/install/install-incomplete.js';
import { namespaceStuck } from './findings/install/namespace-stuck.js';
import { gameExited } from './findings/servers/game-exited.js';
import { noteDraining } from './notes/draining.js';
import { noteAvailability } from './notes/availability.js';
import { noteRefusedSyncs } from './notes/refused-syncs.js';
import { noteOldMatches } from './notes/old-matches.js';
import { noteUnappliedImages } from './notes/unapplied-images.js';
import { objectOf } from './evidence/fleet-servers.js';
import { fleetStates } from './serving/fleet-states.js';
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
  fleetMissing,
  sdkAccountMissing,
  sdkTokenStale,
  serversNotReady,
  gameExited,
  fleetFull,
  bufferUnusable,
  rolloutStalled,
  drainBlocked,
  finalizersOrphaned,
  namespaceStuck,
  guardInactive,
  guardMisconfigured,
  autoscalerFailing,
  autoscalersOverlap,
  replicasContested,
  fleetNotServing,
];

/** Checks that give notes and never findings. The key completes the sentence "Could not tell ..." if a read fails. */
const NOTES = {
  'which namespaces have an override': noteNamespaces,
  'which Fleets have an override': noteFleets,
  'which autoscalers have changed bounds': noteAutoscalers,
  "whether the guard covers Agones's namespace": noteUnguardedInstalls,
  'which deleted Fleets still have matches': noteDraining,
  'which servers were lost recently': noteLostServers,
  'whether the guard has refused a sync of Argo CD': noteRefusedSyncs,
  'which matches are very old': noteOldMatches,
  'whether each lone GameServer runs the image that it names': noteUnappliedImages,
};

/** Runs every check. A read that fails skips the checks that need it, and is never thrown. */
export async function diagnose(run: DoctorRun, onProgress?: (pending: string[]) => void): Promise<Report> {
  const pending = new Set(DIAGNOSES.map(({ id }) => id));
  onProgress?.([...pending]);
  const checks = flatEach(DIAGNOSES, async (diagnosis) => {
    const found = await run.orSkip(diagnosis, run.findings(diagnosis));
    pending.delete(diagnosis.id);
    onProgress?.([...pending]);
    return isUnread(found) ? [] : found;
  });
  const noted = Object.entries(NOTES).map(([question, note]) => run.orNote(question, attempt(note(run))));
  const [findings] = await Promise.all([checks, ...noted]);
  // If this fails, `fleet-not-serving` is listed as skipped.
  const read = await attempt(fleetStates(run));
  const states = isUnread(read) ? undefined : read;
  for (const each of states ?? []) noteAvailability(run, each);
  const fleets = states?.map(({ fleet, availability: { state } }) => ({
    object: objectOf('Fleet', fleet),
    state,
  }));
  const skipped = DIAGNOSES.flatMap(({ id }) => run.skipped.get(id) ?? []);
  const notes = [...run.notes.values()].sort((a, b) => a.text.localeCompare(b.text));
  return { findings, skipped, notes, fleets };
}
