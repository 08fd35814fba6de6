// A Fleet with an active autoscaler, whose `replicas` another writer keeps setting. A one-off create or
// scale, or a Helm 3 value that never changes, leaves a field manager too, but is no conflict.
import { autoscalers, type Autoscaler } from '../agones/autoscalers.js';
import { fleetKey } from '../agones/fleets.js';
import { RESOURCES } from '../cluster/kinds.js';
import { HANDOVER_MANAGER } from '../names.js';
import { counted, listed } from '../output/text.js';
import { named, remove } from '../plan/action.js';
import { wayOut } from '../rules/fleet/ways-out.js';
import {
  isOnlyOwner,
  renamedClientSideApplier,
  replicaOwners,
  WRITER_KINDS,
  type Writer,
} from '../rules/fleet/writer.js';
import { groupBy, type Diagnosis, type Found } from './diagnosis.js';
import { fleetHistories, writeEvents, type FleetHistory, type WriteEvent } from './writers.js';

interface Clue extends Pick<Writer, 'kind' | 'name'> {
  evidence: string;
  events?: WriteEvent[];
}

export const replicasContested: Diagnosis = {
  id: 'replicas-contested',
  async find(run) {
    const active = (await run.all(autoscalers)).filter((autoscaler) => autoscaler.active);
    if (active.length === 0) return [];
    const [fleets, events] = await Promise.all([run.all(fleetHistories), run.all(writeEvents)]);
    const owners = new Map(
      active.map((autoscaler) => [fleetKey(autoscaler.namespace, autoscaler.fleet), autoscaler]),
    );

    return fleets.flatMap((fleet) => {
      const autoscaler = owners.get(fleetKey(fleet.namespace, fleet.name));
      if (!autoscaler || fleet.deleting) return [];
      const clues = [
        ...storedClues(fleet),
        ...eventClues(events.filter(({ fleetUid }) => fleetUid === fleet.uid)),
      ];
      return [...groupBy(clues, ({ name }) => name).values()].flatMap((same) =>
        describe(fleet, autoscaler, same),
      );
    });
  },
};

function storedClues({ managedFields, lastAppliedHasReplicas, owner }: FleetHistory): Clue[] {
  const appliers = replicaOwners(managedFields)
    .filter(({ operation, manager }) => operation === 'Apply' && manager !== HANDOVER_MANAGER)
    .map(({ manager = '' }): Clue => ({
      kind: manager.startsWith('argocd') ? 'argo-cd' : 'server-side-apply',
      name: manager,
      evidence: 'managedFields',
    }));
  // kubectl's server-side apply keeps the annotation up to date too, so it is then the same writer.
  if (!lastAppliedHasReplicas || appliers.some(({ name }) => name === 'kubectl')) return appliers;
  const writer: Pick<Writer, 'kind' | 'name'> =
    owner?.kind === 'Argo CD Application'
      ? { kind: 'argo-cd', name: 'argocd-controller' }
      : {
          kind: 'client-side-apply',
          name: renamedClientSideApplier(managedFields) ?? 'kubectl-client-side-apply',
        };
  return [...appliers, { ...writer, evidence: 'the last-applied annotation' }];
}

function eventClues(all: WriteEvent[]): Clue[] {
  return [...groupBy(all, ({ writerName }) => writerName)].flatMap(([name, events]) => {
    const count = events.reduce((sum, event) => sum + event.count, 0);
    const kind = WRITER_KINDS.find((known) => known === events[0]?.writerKind) ?? 'operator';
    return count > 1
      ? [{ kind, name, events, evidence: `the guard's Events (${counted(count, 'write')})` }]
      : [];
  });
}

function describe(fleet: FleetHistory, autoscaler: Autoscaler, clues: Clue[]): Found[] {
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
  return [
    {
      severity: 'warning',
      object: `Fleet/${fleet.namespace}/${fleet.name}`,
      cause:
        `FleetAutoscaler ${autoscaler.name} owns replicas, but "${writer.name}" sets it too, as seen in ` +
        `${listed(clues.map(({ evidence }) => evidence))}. In enforce mode, that writer is denied whenever the counts differ.`,
      steps: [
        ...wayOut(writer, fleet, autoscaler),
        ...(clear.length > 0
          ? [
              {
                text: ['Once it has stopped, clear the Events, which otherwise last an hour:'],
                actions: clear,
              },
            ]
          : []),
      ],
    },
  ];
}
