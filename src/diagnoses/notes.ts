// Gaps that may be deliberate, and so are no findings. But one that is forgotten protects nothing.
import { guardConfigurations } from '../cluster/guard-configuration.js';
import { namespaces, PERMANENT_NAMESPACES } from '../cluster/kinds.js';
import { overrideIn } from '../cluster/metadata.js';
import { messageOf } from '../errors.js';
import { ALLOW_DELETION, ALLOW_REPLICA_WRITES, GUARD, NAMESPACE_WEBHOOK } from '../names.js';
import { coveredBy } from './coverage.js';
import type { DoctorRun } from './diagnosis.js';
import { fleetHistories } from './writers.js';

export async function notesOn(run: DoctorRun): Promise<string[]> {
  const unlisted = (error: unknown): string[] => [
    `Overrides may be missing from this list: ${messageOf(error)}`,
  ];
  const notes = await Promise.all([
    overriddenNamespaces(run).catch(unlisted),
    overriddenFleets(run).catch(unlisted),
    // The diagnoses make the same reads, and are listed as skipped if those fail.
    unguardedInstalls(run).catch(() => []),
  ]);
  return notes.flat();
}

async function overriddenNamespaces(run: DoctorRun): Promise<string[]> {
  return (await run.all(namespaces))
    .filter((namespace) => overrideIn(namespace, ALLOW_DELETION).set)
    .map(({ name }) => `Namespace ${name} has the override ${ALLOW_DELETION}.`);
}

async function overriddenFleets(run: DoctorRun): Promise<string[]> {
  return (await run.all(fleetHistories))
    .filter(({ override }) => override.set)
    .map(({ name, namespace }) => `Fleet ${namespace}/${name} has the override ${ALLOW_REPLICA_WRITES}.`);
}

async function unguardedInstalls(run: DoctorRun): Promise<string[]> {
  const configuration = await run.get(guardConfigurations, GUARD);
  const webhook = configuration?.webhooks.find(({ name }) => name === NAMESPACE_WEBHOOK);
  if (!webhook) return [];
  const safe = [...PERMANENT_NAMESPACES, ...(await coveredBy(run, webhook)).map(({ name }) => name)];
  return (await run.controllers())
    .filter(({ namespace }) => !safe.includes(namespace))
    .map(
      ({ namespace }) =>
        `Namespace ${namespace} hosts Agones, but the guard's namespaceSelector leaves it out.`,
    );
}
