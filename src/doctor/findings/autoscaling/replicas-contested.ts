// An autoscaled Fleet whose `replicas` another writer keeps setting. A one-off create or scale leaves a field
// manager too, but is no conflict. Nor is a writer that repeats the live count.
import { groupBy } from '../../../collections.js';
import { activeFirst, type Autoscaler } from '../../../agones/autoscalers.js';
import { fleetKey, type Fleet } from '../../../agones/fleets.js';
import { isScheduled, windowsOf } from '../../../agones/policies.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { attempt, ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { ignoredCounts } from '../../../kubernetes/deploy-tools/argo-cd.js';
import { readOwner } from '../../../kubernetes/deploy-tools/gitops.js';
import { describeOwner } from '../../../kubernetes/deploy-tools/ownership.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { KEEP_REPLICAS } from '../../../names.js';
import { say, type Step } from '../../../output/message.js';
import { clip, counted, listed } from '../../../output/text.js';
import {
  isHelm,
  isPodAutoscaler,
  renamedClientSideApplier,
  replicaOwners,
  WRITER_KINDS,
  type Writer,
} from '../../../agones/replica-writers.js';
import { forgetLastApplied, keepStep, writerFix } from '../../../plan/autoscalers/writer-fixes.js';
import { writeEvents, type WriteEvent } from '../../../kubernetes/guard/write-events.js';
import { flatEach, prefaced, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { recordOf } from '../../evidence/releases.js';
import type { FleetDetail } from '../../evidence/fleets.js';
import { countKeepingOf, type CountKeeping } from '../../serving/kept-counts.js';

interface Clue extends Writer {
  evidence: string;
  events?: WriteEvent[];
}

export const replicasContested: Diagnosis = {
  id: 'replicas-contested',
  async find(run) {
    // An autoscaler that is outside its Schedule counts too, since the same deploy is denied once the Schedule opens.
    const inForce = (await run.autoscalers()).filter(
      ({ active, policy }) =>
        active || windowsOf(policy).some(({ end }) => isScheduled(policy) && end > Date.now()),
    );
    if (inForce.length === 0) return [];
    const [all, events] = await Promise.all([run.fleets(), run.inScope(writeEvents)]);
    const owners = groupBy(inForce.sort(activeFirst), ({ namespace, fleet }) => fleetKey(namespace, fleet));
    const byFleet = groupBy(events, ({ fleetUid = '' }) => fleetUid);

    return flatEach(all, async (fleet) => {
      const [autoscaler] = owners.get(fleetKey(fleet.namespace, fleet.name)) ?? [];
      if (!autoscaler || fleet.deleting) return [];
      const denied = eventClues(byFleet.get(fleet.uid ?? '') ?? []);
      return check(run, fleet, autoscaler, denied);
    });
  },
};

async function check(
  run: DoctorRun,
  fleet: FleetDetail,
  autoscaler: Autoscaler,
  denied: Clue[],
): Promise<Found[]> {
  const clues = fleet.keepsCount ? denied : await allClues(run, fleet, autoscaler, denied);
  if (clues.length === 0 && !fleet.keepsCount) return [];
  const keeping = await run.orNote(
    "whether the guard keeps the Fleets' counts",
    attempt(countKeepingOf(run)),
  );
  const known = isUnread(keeping) ? undefined : keeping;
  const label = `Fleet ${fleet.namespace}/${fleet.name}`;
  const report = (some: Clue[]): Found[] =>
    [...groupBy(some, ({ name }) => name).values()].map((same) => describe(fleet, autoscaler, same, known));

  if (fleet.keepsCount && known?.whyNot) {
    const found = report(await allClues(run, fleet, autoscaler, denied));
    if (found.length === 0)
      run.note(`${label} has ${KEEP_REPLICAS}, but ${known.whyNot}, so nothing keeps its count.`, 'not-kept');
    return found;
  }
  // A HorizontalPodAutoscaler writes through `scale`, where the count is never kept.
  const neverKept = clues.filter(({ name }) => isPodAutoscaler(name));
  if (!known && fleet.keepsCount === undefined && clues.length > neverKept.length)
    run.note(
      `"${clip(clues[0]?.name ?? '', 128)}" sets the replicas of autoscaled ${label}. That is harmless if the guard keeps every count, which could not be read.`,
      'may-be-kept',
    );
  const mayBeKept = fleet.keepsCount ?? (!known || (known.byDefault && !known.whyNot));
  return report(mayBeKept ? neverKept : clues);
}

async function allClues(
  run: DoctorRun,
  fleet: FleetDetail,
  autoscaler: Autoscaler,
  denied: Clue[],
): Promise<Clue[]> {
  const stored = [...storedClues(fleet), ...(await helmClues(run, fleet, autoscaler))];
  if (stored.some(({ kind }) => kind === 'argo-cd') && (await argoMayIgnoreCount(run, fleet)))
    return [...stored.filter(({ kind }) => kind !== 'argo-cd'), ...denied];
  noteUnknownAppliers(run, fleet, [...stored, ...denied]);
  return [...stored, ...denied];
}

function storedClues({ managedFields, lastApplied, replicas, owner }: FleetDetail): Clue[] {
  const owners = replicaOwners(managedFields);
  // An applier that shares the field sent the count that was already there, so only a sole owner has changed it.
  const [only] = owners.length === 1 ? owners : [];
  const { manager = '', operation } = only ?? {};
  const kind = manager.startsWith('argocd') ? 'argo-cd' : 'server-side-apply';
  const appliers: Clue[] = operation === 'Apply' ? [{ kind, name: manager, evidence: 'managedFields' }] : [];
  const byKubectl = renamedClientSideApplier(managedFields) ?? 'kubectl-client-side-apply';
  const writer: Writer =
    owner?.kind === 'Argo CD Application'
      ? { kind: 'argo-cd', name: 'argocd-controller' }
      : { kind: 'client-side-apply', name: byKubectl };
  const repeats =
    lastApplied === replicas && owners.length > 0 && !owners.some((each) => each.manager === writer.name);
  // kubectl's server-side apply keeps the annotation up to date too, so it is then the same writer.
  if (lastApplied === undefined || repeats || manager === 'kubectl') return appliers;
  return [...appliers, { ...writer, evidence: 'the last-applied annotation' }];
}

/** Once the autoscaler has changed the count, only the release's manifest still shows that Helm sets it. */
async function helmClues(run: DoctorRun, fleet: FleetDetail, { active }: Autoscaler): Promise<Clue[]> {
  const { release, managedFields } = fleet;
  if (!release) return [];
  const question = "whether a Helm chart sets an autoscaled Fleet's replicas";
  const record = await run.orNote(question, ifPermitted(recordOf(run, release)));
  if (!record || isUnread(record)) return [];
  const count = record.object('Fleet', fleet)?.replicas;
  if (count === undefined || (active && count === fleet.replicas)) return [];
  const { manager = 'helm', operation } = managedFields.find((entry) => isHelm(entry.manager ?? '')) ?? {};
  const kind = operation === 'Apply' ? 'server-side-apply' : 'helm-3';
  return [{ kind, name: manager, evidence: `the manifest of Helm release ${release.name}` }];
}

async function argoMayIgnoreCount(run: DoctorRun, { owner, name }: Fleet): Promise<boolean> {
  if (owner?.kind !== 'Argo CD Application') return false;
  const read = run.once(argoMayIgnoreCount, owner.name, () =>
    readOwner(owner, run.live, run.deadline, ignoredCounts),
  );
  const found = await run.orNote(`whether ${describeOwner(owner)} ignores replicas`, attempt(read));
  return isUnread(found) || found.some((names) => names.includes(name) || names.includes('*'));
}

function noteUnknownAppliers(
  run: DoctorRun,
  { managedFields, name, namespace, hasLastApplied }: FleetDetail,
  clues: Clue[],
): void {
  const seen = (manager: string): boolean =>
    isHelm(manager) ||
    (manager === 'kubectl' && hasLastApplied) ||
    clues.some((clue) => clue.name === manager);
  for (const { manager = '', operation, fieldsV1 } of managedFields) {
    if (operation !== 'Apply' || !fieldsV1?.['f:spec'] || seen(manager)) continue;
    run.note(
      `"${clip(manager, 128)}" applies Fleet ${namespace}/${name}. Whether it sets replicas cannot be seen here; \`agones-guard report\` shows it.`,
      'unseen-applier',
    );
  }
}

/** Writers that the guard has denied more than once. A person who repeats a kubectl command does not count. */
function eventClues(all: WriteEvent[]): Clue[] {
  return [...groupBy(all, ({ writerName }) => writerName)].flatMap(([name, events]) => {
    const count = events.reduce((sum, event) => sum + event.count, 0);
    const kind = WRITER_KINDS.find((known) => known === events[0].writerKind) ?? 'operator';
    const isPerson = kind === 'by-hand' && !events.some(({ user = name }) => user.startsWith('system:'));
    return count > 1 && !isPerson
      ? [{ kind, name, events, evidence: `the guard's Events (${counted(count, 'write')})` }]
      : [];
  });
}

function describe(
  fleet: FleetDetail,
  autoscaler: Autoscaler,
  clues: [Clue, ...Clue[]],
  keeping?: CountKeeping,
): Found {
  const [writer] = clues;
  const events = clues.flatMap((clue) => clue.events ?? []);
  const clear: Step = {
    text: ['Once it has stopped, clear the Events, which otherwise last an hour:'],
    commands: remove(named(RESOURCES.events, events, fleet.namespace)),
  };
  const ignored = fleet.keepsCount
    ? `The Fleet has ${KEEP_REPLICAS}, but ${keeping?.whyNot}, so nothing keeps its count. `
    : '';
  const effect = keeping?.whyNot
    ? `${ignored}Each such write resets the count until the autoscaler's next sync.`
    : 'The guard denies that writer whenever the counts differ.';
  return {
    severity: 'warning',
    alike: `${writer.kind} ${writer.name}`,
    object: `Fleet/${fleet.namespace}/${fleet.name}`,
    cause:
      `FleetAutoscaler ${autoscaler.name} owns replicas, but "${writer.name}" sets it too, as seen in ` +
      `${listed(clues.map(({ evidence }) => evidence))}. ${effect}`,
    steps: [...repair(fleet, autoscaler, writer, keeping), ...(events.length > 0 ? [clear] : [])],
  };
}

function repair(fleet: FleetDetail, autoscaler: Autoscaler, writer: Writer, keeping?: CountKeeping): Step[] {
  const fix = writerFix(writer, fleet, autoscaler);
  if (writer.kind === 'by-hand' || isPodAutoscaler(writer.name)) return [fix];
  const keep = [
    ...(keeping?.whyNot ? [say('Install the guard, or set its chart value fleetMode to enforce.')] : []),
    ...(fleet.keepsCount ? [] : [keepStep(fleet, writer.kind)]),
  ];
  if (writer.kind === 'server-side-apply') {
    const order =
      'Then, if you like, remove the cause. Do that only while the count is kept, or it may write 0.';
    return [...keep, ...prefaced(order, [fix])];
  }
  const hasAppliedCount = writer.kind === 'client-side-apply' && fleet.lastApplied !== undefined;
  const own = hasAppliedCount ? [forgetLastApplied(fleet), fix] : [fix];
  return [...keep, ...prefaced('Or, instead of the above, stop the writer from setting the count.', own)];
}
