// A Fleet as `doctor` reads it.
import { fleets, parseFleet, type Fleet } from '../agones/fleets.js';
import type { Kind } from '../cluster/kind.js';
import { LAST_APPLIED, stringAt, type ManagedFields } from '../cluster/metadata.js';

/** With what is too large for the guard to cache. */
export interface FleetDetail extends Fleet {
  managedFields: ManagedFields[];
  /** The count in its last-applied annotation. */
  lastApplied?: number;
}

export const fleetDetails: Kind<FleetDetail> = {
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
