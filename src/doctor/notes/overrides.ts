// Gaps that may be deliberate, and so are no findings. But one that is forgotten protects nothing.
import { namesOf, overrideIn } from '../../kubernetes/client/metadata.js';
import { seenIn } from '../../kubernetes/client/unread.js';
import { isWhenIdle, PERMANENT_NAMESPACES, WHEN_IDLE } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION, ALLOW_REPLICA_WRITES, DRAINED_FROM } from '../../names.js';
import type { Note } from '../rendering/findings.js';
import { clip } from '../../output/text.js';
import { replicaOwners } from '../../agones/replica-writers.js';
import type { DoctorRun } from '../run.js';
import type { FleetDetail } from '../evidence/fleets.js';
import { guardOf } from '../evidence/guard.js';

export async function notesOn(run: DoctorRun): Promise<Note[]> {
  const notes = await Promise.all([
    run.detail('which namespaces have an override', onNamespaces(run)),
    run.detail('which Fleets have an override', onFleets(run)),
    run.detail('which autoscalers have changed bounds', onAutoscalers(run)),
    run.detail("whether the guard covers Agones's namespace", unguardedInstalls(run)),
  ]);
  return notes.flatMap((read, index) => seenIn(read).map((text) => ({ text, alike: `standing-${index}` })));
}

async function onNamespaces(run: DoctorRun): Promise<string[]> {
  return (await run.namespaces()).flatMap((namespace) => {
    const note = `Namespace ${namespace.name} has the override ${ALLOW_DELETION}`;
    if (isWhenIdle(namespace)) return `${note}, as "${WHEN_IDLE}".`;
    return overrideIn(namespace, ALLOW_DELETION).set ? `${note}.` : [];
  });
}

async function onFleets(run: DoctorRun): Promise<string[]> {
  return (await run.fleets()).flatMap((fleet) =>
    [
      ...(fleet.replicaOverride.set ? [`has the override ${ALLOW_REPLICA_WRITES}`] : []),
      ...(fleet.mayBeDeleted ? [`has the override ${ALLOW_DELETION}`] : []),
      ...(isDrained(fleet)
        ? [`was scaled down from ${fleet.drainedFrom} by a teardown that has not finished`]
        : []),
    ].map((note) => `Fleet ${fleet.namespace}/${fleet.name} ${note}.`),
  );
}

/** The annotation outlives the drain. `teardown` writes it with the count, which a later writer takes over. */
function isDrained({ drainedFrom, replicas, managedFields }: FleetDetail): boolean {
  const writers = managedFields.filter(
    ({ fieldsV1 }) => fieldsV1?.['f:metadata']?.['f:annotations']?.[`f:${DRAINED_FROM}`],
  );
  return drainedFrom !== undefined && replicas === 0 && replicaOwners(writers).length === writers.length;
}

async function onAutoscalers(run: DoctorRun): Promise<string[]> {
  return (await run.autoscalers())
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
