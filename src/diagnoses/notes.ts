// Gaps that may be deliberate, and so are no findings. But one that is forgotten protects nothing.
import { fleetHistories } from '../cluster/doctor-kinds.js';
import { namespaces } from '../cluster/install-kinds.js';
import { guardConfigurations } from '../cluster/own-objects.js';
import { messageOf } from '../errors.js';
import { ALLOW_DELETION, ALLOW_REPLICA_WRITES, GUARD, NAMESPACE_WEBHOOK } from '../names.js';
import { PERMANENT_NAMESPACES } from '../rules/namespace-deletion.js';
import { coveredBy } from './coverage.js';
import type { Examination } from './examination.js';

export async function notesOn(exam: Examination): Promise<string[]> {
  const unlisted = (error: unknown): string[] => [
    `Overrides may be missing from this list: ${messageOf(error)}`,
  ];
  const notes = await Promise.all([
    overriddenNamespaces(exam).catch(unlisted),
    overriddenFleets(exam).catch(unlisted),
    // The diagnoses make the same reads, and are listed as skipped if those fail.
    unguardedInstalls(exam).catch(() => []),
  ]);
  return notes.flat();
}

async function overriddenNamespaces(exam: Examination): Promise<string[]> {
  return (await exam.all(namespaces))
    .filter(({ override }) => override.set)
    .map(({ name }) => `Namespace ${name} has the override ${ALLOW_DELETION}.`);
}

async function overriddenFleets(exam: Examination): Promise<string[]> {
  return (await exam.all(fleetHistories))
    .filter(({ override }) => override.set)
    .map(({ name, namespace }) => `Fleet ${namespace}/${name} has the override ${ALLOW_REPLICA_WRITES}.`);
}

async function unguardedInstalls(exam: Examination): Promise<string[]> {
  const configuration = await exam.get(guardConfigurations, GUARD);
  const webhook = configuration?.webhooks.find(({ name }) => name === NAMESPACE_WEBHOOK);
  if (!webhook) return [];
  const safe = [...PERMANENT_NAMESPACES, ...(await coveredBy(exam, webhook)).map(({ name }) => name)];
  return (await exam.controllers())
    .filter(({ namespace }) => !safe.includes(namespace))
    .map(
      ({ namespace }) =>
        `Namespace ${namespace} hosts Agones, but the guard's namespaceSelector leaves it out.`,
    );
}
