// A Fleet as `doctor` reads it, and the Events that its writers leave.
import { fleets, parseFleet, type Fleet } from '../agones/fleets.js';
import type { Kind, RawObject } from '../cluster/kind.js';
import { LAST_APPLIED, stringAt, type ManagedFields } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import { EVENT_WRITER_KIND, EVENT_WRITER_NAME, GUARD } from '../names.js';

export interface FleetHistory extends Fleet {
  managedFields: ManagedFields[];
  /** The count in its last-applied annotation. */
  lastApplied?: number;
}

export const fleetHistories: Kind<FleetHistory> = {
  resource: fleets.resource,
  parse: (raw) => ({
    ...parseFleet(raw),
    managedFields: raw.metadata.managedFields ?? [],
    lastApplied: countIn(stringAt(raw.metadata.annotations, LAST_APPLIED)),
  }),
};

function countIn(manifest = '{}'): number | undefined {
  try {
    return (JSON.parse(manifest) as { spec?: { replicas?: number | null } }).spec?.replicas ?? undefined;
  } catch {
    return undefined; // kubectl cannot apply over an annotation like that.
  }
}

export interface WriteEvent {
  name: string;
  fleetUid?: string;
  count: number;
  writerKind?: string;
  writerName: string;
  byAccount: boolean;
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
    message = '',
  }: RawObject & { involvedObject?: { uid?: string }; count?: number; message?: string }) => ({
    name: metadata.name,
    fleetUid: involvedObject?.uid,
    count,
    byAccount: /^(Denied|Would deny) system:/.test(message),
    writerKind: stringAt(metadata.annotations, EVENT_WRITER_KIND),
    writerName: stringAt(metadata.annotations, EVENT_WRITER_NAME) ?? '',
  }),
};
