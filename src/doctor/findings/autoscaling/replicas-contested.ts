// An autoscaled Fleet whose `replicas` another writer keeps setting. A one-off create or scale leaves a field
// manager too, but is no conflict. Nor is a writer that repeats the live count.
import { activeFirst, type Autoscaler } from '../../../agones/autoscalers.js';
import { fleetKey, type Fleet } from '../../../agones/fleets.js';
import { isScheduled, windowsOf } from '../../../agones/policies.js';
import type { RawObject } from '../../../kubernetes/client/kind.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { isUnread, seenIn } from '../../../kubernetes/client/unread.js';
import { ignoredCounts } from '../../../kubernetes/deploy-tools/argo-cd.js';
import { readOwner } from '../../../kubernetes/deploy-tools/gitops.js';
import { describeOwner } from '../../../kubernetes/deploy-tools/ownership.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { HANDOVER_MANAGER } from '../../../names.js';
import { clip, counted, listed } from '../../../output/text.js';
import {
  isHelm,
  isOnlyOwner,
  isPodAutoscaler,
  renamedClientSideApplier,
  replicaOwners,
  WRITER_KINDS,
  type Writer,
} from '../../../agones/replica-writers.js';
import { keepStep, writerFix } from '../../../plan/autoscalers/writer-fixes.js';
import { writeEvents, type WriteEvent } from '../../../kubernetes/guard/write-events.js';
import { flatEach, groupBy, prefaced, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { recordOf } from '../../evidence/releases.js';
import type { FleetDetail } from '../../evidence/fleets.js';
import { settingsOf } from '../../evidence/guard.js';

interface Clue extends Pick<Writer, 'kind' | 'name'> {
  evidence: string;
  events?: WriteEvent[];
}

export const replicasContested: Diagnosis = {
  id: 'replicas-contested',
  async find(run) {
    // One that is outside its Schedule denies the same deploy once that opens.
    const inForce = (await run.autoscalers()).filter(
      ({ active, policy }) =>
        active || windowsOf(policy).some(({ end }) => isScheduled(policy) && end > Date.now()),
    );
    if (inForce.length === 0) return [];
    const [all, events, settings] = await Promise.all([
      run.fleets(),
      run.inScope(writeEvents),
      run.detail('whether the guard keeps every count', settingsOf(run)),
    ]);
    const keepsAll = !isUnread(settings) && settings?.['keep-replicas'] === 'true';
    const owners = groupBy(inForce.sort(activeFirst), ({ namespace, fleet }) => fleetKey(namespace, fleet));
    const byFleet = groupBy(events, ({ fleetUid = '' }) => fleetUid);

    return flatEach(all, async (fleet) => {
      const [autoscaler] = owners.get(fleetKey(fleet.namespace, fleet.name)) ?? [];
      if (!autoscaler || fleet.deleting) return [];
      const denied = eventClues(byFleet.get(fleet.uid ?? '') ?? []);
      // The count is never kept for a write through `scale`.
      if (fleet.keepsCount ?? keepsAll)
        return describe(
          fleet,
          autoscaler,
          denied.filter(({ name }) => isPodAutoscaler(name)),
        );
      const stored = [...storedClues(fleet), ...(await helmClues(run, fleet, autoscaler))];
      const ignored = stored.some(({ kind }) => kind === 'argo-cd') && (await argoIgnoresCount(run, fleet));
      const clues = [...stored.filter(({ kind }) => !ignored || kind !== 'argo-cd'), ...denied];
      if (!ignored) noteUnseen(run, fleet, clues);
      return [...groupBy(clues, ({ name }) => name).values()].flatMap((same) =>
        describe(fleet, autoscaler, same),
      );
    });
  },
};

function storedClues({ managedFields, lastApplied, replicas, owner }: FleetDetail): Clue[] {
  const owners = replicaOwners(managedFields).filter(({ manager }) => manager !== HANDOVER_MANAGER);
  // To share the field, an applier must have sent the count that was already there.
  const [only] = owners.length === 1 ? owners : [];
  const { manager = '', operation } = only ?? {};
  const appliers: Clue[] =
    operation === 'Apply'
      ? [
          {
            kind: manager.startsWith('argocd') ? 'argo-cd' : 'server-side-apply',
            name: manager,
            evidence: 'managedFields',
          },
        ]
      : [];
  const writer: Pick<Writer, 'kind' | 'name'> =
    owner?.kind === 'Argo CD Application'
      ? { kind: 'argo-cd', name: 'argocd-controller' }
      : {
          kind: 'client-side-apply',
          name: renamedClientSideApplier(managedFields) ?? 'kubectl-client-side-apply',
        };
  const repeats =
    lastApplied === replicas && owners.length > 0 && !owners.some((each) => each.manager === writer.name);
  // kubectl's server-side apply keeps the annotation up to date too, so it is then the same writer.
  if (lastApplied === undefined || repeats || manager === 'kubectl') return appliers;
  return [...appliers, { ...writer, evidence: 'the last-applied annotation' }];
}

/** Once the autoscaler has changed the count, only the release's manifest still shows that Helm sets it. */
async function helmClues(run: DoctorRun, fleet: FleetDetail, { active }: Autoscaler): Promise<Clue[]> {
  const { release, managedFields } = fleet;
  const record = release && (await run.partOf(replicasContested, recordOf(run, release)));
  if (!record || isUnread(record)) return [];
  const own: (RawObject & { spec?: { replicas?: unknown } }) | undefined = record.object('Fleet', fleet);
  const count = own?.spec?.replicas;
  if (typeof count !== 'number' || (active && count === fleet.replicas)) return [];
  const { manager = 'helm', operation } = managedFields.find((entry) => isHelm(entry.manager ?? '')) ?? {};
  return [
    {
      kind: operation === 'Apply' ? 'server-side-apply' : 'helm-3',
      name: manager,
      evidence: `the manifest of Helm release ${release.name}`,
    },
  ];
}

async function argoIgnoresCount(run: DoctorRun, { owner, name }: Fleet): Promise<boolean> {
  if (owner?.kind !== 'Argo CD Application') return false;
  const read = run.once(argoIgnoresCount, owner.name, () =>
    readOwner(owner, run.live, run.deadline, ignoredCounts),
  );
  const found = await run.detail(`whether ${describeOwner(owner)} ignores replicas`, read);
  return seenIn(found).some((names) => names.includes(name) || names.includes('*'));
}

function noteUnseen(
  run: DoctorRun,
  { managedFields, name, namespace, hasLastApplied }: FleetDetail,
  clues: Clue[],
): void {
  const seen = (manager: string): boolean =>
    manager === HANDOVER_MANAGER ||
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

/** A person who tries twice is no pipeline. */
function eventClues(all: WriteEvent[]): Clue[] {
  return [...groupBy(all, ({ writerName }) => writerName)].flatMap(([name, events]) => {
    const count = events.reduce((sum, event) => sum + event.count, 0);
    const kind = WRITER_KINDS.find((known) => known === events[0]?.writerKind) ?? 'operator';
    const isPerson = kind === 'by-hand' && !events.some(({ user = name }) => user.startsWith('system:'));
    return count > 1 && !isPerson
      ? [{ kind, name, events, evidence: `the guard's Events (${counted(count, 'write')})` }]
      : [];
  });
}

function describe(fleet: FleetDetail, autoscaler: Autoscaler, clues: Clue[]): Found[] {
  const [first] = clues;
  if (!first) return [];
  const writer = {
    kind: first.kind,
    name: first.name,
    onlyOwner: isOnlyOwner(first.name, fleet.managedFields),
  };
  const clear = remove(
    named(
      RESOURCES.events,
      clues.flatMap(({ events }) => events ?? []),
      fleet.namespace,
    ),
  );
  const fix = writerFix(writer, fleet, autoscaler);
  const canKeep = writer.kind !== 'by-hand' && !isPodAutoscaler(writer.name);
  return [
    {
      severity: 'warning',
      alike: `${writer.kind} ${writer.name}`,
      object: `Fleet/${fleet.namespace}/${fleet.name}`,
      cause:
        `FleetAutoscaler ${autoscaler.name} owns replicas, but "${writer.name}" sets it too, as seen in ` +
        `${listed(clues.map(({ evidence }) => evidence))}. In enforce mode, that writer is denied whenever the counts differ.`,
      steps: [
        ...(canKeep
          ? [keepStep(fleet, writer.kind), ...prefaced('Or fix the writer itself, from here on.', fix)]
          : fix),
        ...(clear.length > 0
          ? [
              {
                text: ['Once it has stopped, clear the Events, which otherwise last an hour:'],
                commands: clear,
              },
            ]
          : []),
      ],
    },
  ];
}
