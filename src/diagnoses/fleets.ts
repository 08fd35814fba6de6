// A Fleet as `doctor` reads it, and the Events that its writers leave.
import { fleets, keepChoiceIn, parseFleet, type Fleet } from '../agones/fleets.js';
import type { RawServerSpec } from '../agones/game-servers.js';
import type { Kind, RawObject } from '../cluster/kind.js';
import { LAST_APPLIED, overrideIn, stringAt, type ManagedFields } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import { ALLOW_DELETION, DRAINED_FROM, EVENT_WRITER_KIND, EVENT_WRITER_NAME, GUARD } from '../names.js';

export interface FleetHistory extends Fleet {
  uid?: string;
  managedFields: ManagedFields[];
  replicas: number;
  /** The count in its last-applied annotation. */
  lastApplied?: number;
  keepsCount?: boolean;
  mayBeDeleted: boolean;
  drainedFrom?: string;
  podAccount?: string;
}

export const fleetHistories: Kind<FleetHistory> = {
  resource: fleets.resource,
  parse(raw: RawObject & { spec?: { replicas?: number; template?: { spec?: RawServerSpec } } }) {
    const { metadata, spec } = raw;
    return {
      ...parseFleet(raw),
      uid: metadata.uid,
      managedFields: metadata.managedFields ?? [],
      replicas: spec?.replicas ?? 0,
      lastApplied: countIn(stringAt(metadata.annotations, LAST_APPLIED)),
      keepsCount: keepChoiceIn(metadata.annotations),
      mayBeDeleted: overrideIn(metadata, ALLOW_DELETION).set,
      drainedFrom: stringAt(metadata.annotations, DRAINED_FROM),
      podAccount: spec?.template?.spec?.template?.spec?.serviceAccountName || undefined,
    };
  },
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
