// Gaps that may be deliberate, and so are no findings. But one that is forgotten protects nothing.
import { autoscalers } from '../agones/autoscalers.js';
import { namesOf, overrideIn } from '../cluster/metadata.js';
import { messageOf } from '../errors.js';
import { PERMANENT_NAMESPACES } from '../kubernetes/namespaces.js';
import { ALLOW_DELETION, ALLOW_REPLICA_WRITES } from '../names.js';
import { clip, unique } from '../output/text.js';
import { isWhenIdle, WHEN_IDLE } from '../rules/namespace/when-idle.js';
import type { DoctorRun } from './diagnosis.js';
import { fleetHistories } from './fleets.js';
import { guardOf } from './guard.js';

export async function notesOn(run: DoctorRun): Promise<string[]> {
  const unlisted = (error: unknown): string[] => [
    `Overrides may be missing from this list: ${messageOf(error)}`,
  ];
  const notes = await Promise.all([
    onNamespaces(run).catch(unlisted),
    onFleets(run).catch(unlisted),
    // The diagnoses make the same reads, and are listed as skipped if those fail.
    onAutoscalers(run).catch(() => []),
    unguardedInstalls(run).catch(() => []),
  ]);
  return unique(notes.flat());
}

async function onNamespaces(run: DoctorRun): Promise<string[]> {
  return (await run.namespaces()).flatMap((namespace) => {
    const note = `Namespace ${namespace.name} has the override ${ALLOW_DELETION}`;
    if (isWhenIdle(namespace)) return `${note}, as "${WHEN_IDLE}".`;
    return overrideIn(namespace, ALLOW_DELETION).set ? `${note}.` : [];
  });
}

async function onFleets(run: DoctorRun): Promise<string[]> {
  return (await run.inScope(fleetHistories)).flatMap(
    ({ name, namespace, replicaOverride, mayBeDeleted, drainedFrom, replicas }) =>
      [
        ...(replicaOverride.set ? [`has the override ${ALLOW_REPLICA_WRITES}`] : []),
        ...(mayBeDeleted ? [`has the override ${ALLOW_DELETION}`] : []),
        ...(drainedFrom !== undefined && replicas === 0
          ? [`was scaled down from ${drainedFrom} by a teardown that has not finished`]
          : []),
      ].map((note) => `Fleet ${namespace}/${name} ${note}.`),
  );
}

async function onAutoscalers(run: DoctorRun): Promise<string[]> {
  return (await run.inScope(autoscalers))
    .filter(({ changedBounds }) => changedBounds)
    .map(
      ({ namespace, name, changedBounds }) =>
        `FleetAutoscaler ${namespace}/${name} still has bounds that were changed by hand (before:after): ${clip(changedBounds, 100)}.`,
    );
}

async function unguardedInstalls(run: DoctorRun): Promise<string[]> {
  const guard = await guardOf(run);
  if (!guard?.webhook) return [];
  const safe = [...PERMANENT_NAMESPACES, ...namesOf(guard.covered)];
  return (await run.controllers())
    .filter(({ namespace }) => !safe.includes(namespace))
    .map(
      ({ namespace }) =>
        `Namespace ${namespace} hosts Agones, but the guard's namespaceSelector leaves it out.`,
    );
}
