// What only `doctor` reads.
import { EVENT_WRITER_KIND, EVENT_WRITER_NAME, GUARD } from '../names.js';
import { EVENTS } from './events.js';
import { fleets, parseFleet, type Fleet } from './game-kinds.js';
import { deployments, type Deployment } from './install-kinds.js';
import type { Kind, RawObject } from './kind.js';
import { LAST_APPLIED, textIn, type ManagedFields } from './metadata.js';

export const services: Kind<{ selector: Record<string, string> }> = {
  resource: { group: '', version: 'v1', plural: 'services' },
  parse: ({ spec }: RawObject & { spec?: { selector?: Record<string, string> } }) => ({
    selector: spec?.selector ?? {},
  }),
};

export const guardDeployments: Kind<Deployment> = {
  ...deployments,
  selectors: { fieldSelector: `metadata.name=${GUARD}` },
};

export interface Pod {
  node?: string;
  finalizers: string[];
  /** The end of its grace period, once it is being deleted. */
  endsAt?: string;
}

export const pods: Kind<Pod> = {
  resource: { group: '', version: 'v1', plural: 'pods' },
  parse: ({ metadata, spec }: RawObject & { spec?: { nodeName?: string } }) => ({
    node: spec?.nodeName,
    finalizers: metadata.finalizers ?? [],
    endsAt: metadata.deletionTimestamp ?? undefined,
  }),
};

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
    lastAppliedHasReplicas: setsReplicas(textIn(metadata.annotations, LAST_APPLIED)),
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
  resource: EVENTS,
  selectors: { fieldSelector: `source=${GUARD},involvedObject.kind=Fleet` },
  parse: ({
    metadata,
    involvedObject,
    count = 1,
  }: RawObject & { involvedObject?: { uid?: string }; count?: number }) => ({
    name: metadata.name,
    fleetUid: involvedObject?.uid,
    count,
    writerKind: textIn(metadata.annotations, EVENT_WRITER_KIND),
    writerName: textIn(metadata.annotations, EVENT_WRITER_NAME) ?? '',
  }),
};
