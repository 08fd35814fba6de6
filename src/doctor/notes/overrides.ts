// Overrides and other gaps in the protection. They may be deliberate, so they are notes and not findings.
import { replicaOwners } from '../../agones/replica-writers.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { isWhenIdle, PERMANENT_NAMESPACES, WHEN_IDLE } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION, ALLOW_REPLICA_WRITES, DRAINED_FROM } from '../../names.js';
import { clip } from '../../output/text.js';
import type { FleetDetail } from '../evidence/fleets.js';
import { guardOf } from '../evidence/guard.js';
import type { DoctorRun } from '../run.js';

export async function noteNamespaces(run: DoctorRun): Promise<void> {
  for (const namespace of await run.namespaces()) {
    const note = `Namespace ${namespace.name} has the override ${ALLOW_DELETION}`;
    if (isWhenIdle(namespace)) run.note(`${note}, as "${WHEN_IDLE}".`, 'namespace');
    if (namespace.override.set) run.note(`${note}.`, 'namespace');
  }
}

export async function noteFleets(run: DoctorRun): Promise<void> {
  for (const fleet of await run.fleets()) {
    const note = (text: string): void => run.note(`Fleet ${fleet.namespace}/${fleet.name} ${text}.`, 'fleet');
    if (fleet.replicaOverride.set) note(`has the override ${ALLOW_REPLICA_WRITES}`);
    if (fleet.templateAllowsDeletion) note(`has the override ${ALLOW_DELETION} in its template`);
    else if (fleet.override.set) note(`has the override ${ALLOW_DELETION}`);
    if (isDrained(fleet))
      note(`was scaled down from ${fleet.drainedFrom} by a teardown that has not finished`);
  }
}

/** The annotation stays after a drain is abandoned, so it counts only while its writer still owns `replicas`. */
function isDrained({ drainedFrom, replicas, managedFields }: FleetDetail): boolean {
  const writers = managedFields.filter(
    ({ fieldsV1 }) => fieldsV1?.['f:metadata']?.['f:annotations']?.[`f:${DRAINED_FROM}`],
  );
  return drainedFrom !== undefined && replicas === 0 && replicaOwners(writers).length === writers.length;
}

export async function noteAutoscalers(run: DoctorRun): Promise<void> {
  for (const { namespace, name, changedBounds } of await run.autoscalers())
    if (changedBounds)
      run.note(
        `FleetAutoscaler ${namespace}/${name} still has bounds that were changed by hand (before:after): ${clip(changedBounds, 100)}.`,
        'bounds',
      );
}

export async function noteUnguardedInstalls(run: DoctorRun): Promise<void> {
  const guard = await guardOf(run);
  if (!guard?.webhook) return;
  const safe = [...PERMANENT_NAMESPACES, ...namesOf(guard.covered)];
  for (const { namespace } of await run.controllers())
    if (!safe.includes(namespace))
      run.note(`Namespace ${namespace} hosts Agones, but the guard's namespaceSelector leaves it out.`);
}
