// The traces that a Fleet's writers leave.
import { fleets, parseFleet, type Fleet } from '../agones/fleets.js';
import type { Kind, RawObject } from '../cluster/kind.js';
import { RESOURCES } from '../cluster/kinds.js';
import { LAST_APPLIED, stringAt, type ManagedFields } from '../cluster/metadata.js';
import { EVENT_WRITER_KIND, EVENT_WRITER_NAME, GUARD } from '../names.js';

export interface FleetHistory extends Fleet {
  uid?: string;
  managedFields: ManagedFields[];
  lastAppliedHasReplicas: boolean;
}

export const fleetHistories: Kind<FleetHistory> = {
  resource: fleets.resource,
  metadataOnly: true,
  parse: ({ metadata }) => ({
    ...parseFleet({ metadata }),
    uid: metadata.uid,
    managedFields: metadata.managedFields ?? [],
    lastAppliedHasReplicas: setsReplicas(stringAt(metadata.annotations, LAST_APPLIED)),
  }),
};

function setsReplicas(manifest = '{}'): boolean {
  try {
    return typeof (JSON.parse(manifest) as { spec?: { replicas?: unknown } }).spec?.replicas === 'number';
  } catch {
    return false; // kubectl cannot apply over an annotation like that.
  }
}

export interface WriteEvent {
  name: string;
  fleetUid?: string;
  count: number;
  writerKind?: string;
  writerName: string;
}

export const writeEvents: Kind<WriteEvent> = {
  resource: RESOURCES.events,
  selectors: {
    fieldSelector: `source=${GUARD},involvedObject.kind=Fleet,reason!=DeletionDenied,reason!=DeletionWouldBeDenied`,
  },
  parse: ({
    metadata,
    involvedObject,
    count = 1,
  }: RawObject & { involvedObject?: { uid?: string }; count?: number }) => ({
    name: metadata.name,
    fleetUid: involvedObject?.uid,
    count,
    writerKind: stringAt(metadata.annotations, EVENT_WRITER_KIND),
    writerName: stringAt(metadata.annotations, EVENT_WRITER_NAME) ?? '',
  }),
};
