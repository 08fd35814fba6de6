import type { Kind, RawObject } from '../cluster/kind.js';
import { LAST_APPLIED, overrideIn, stringAt, type Override, type StringMap } from '../cluster/metadata.js';
import { infoOf, type ObjectInfo } from '../deployers/ownership.js';
import { ALLOW_REPLICA_WRITES, KEEP_REPLICAS } from '../names.js';
import { agonesResource } from './game-servers.js';

export interface Fleet extends ObjectInfo {
  namespace: string;
  /** These two are from its status, which lags, and stays as it is while no controller runs. */
  servers: number;
  matches: number;
  override: Override;
  hasLastApplied: boolean;
}

export function parseFleet({
  metadata,
  status,
}: RawObject & {
  status?: { replicas?: number; allocatedReplicas?: number; reservedReplicas?: number };
}): Fleet {
  // Not a spread, which V8 makes slowly here, and then reads slowly in each of thousands of Fleets.
  return Object.assign(infoOf(metadata), {
    namespace: metadata.namespace ?? '',
    servers: status?.replicas ?? 0,
    matches: (status?.allocatedReplicas ?? 0) + (status?.reservedReplicas ?? 0),
    override: overrideIn(metadata, ALLOW_REPLICA_WRITES),
    hasLastApplied: stringAt(metadata.annotations, LAST_APPLIED) !== undefined,
  });
}

export const fleets: Kind<Fleet> = { resource: agonesResource('fleets'), parse: parseFleet };

export const fleetKey = (namespace: string, fleet: string): string => `${namespace}/${fleet}`;

/** Whether it has opted in to keeping the count, or out. */
export function keepChoiceIn(annotations?: StringMap | null): boolean | undefined {
  const value = stringAt(annotations, KEEP_REPLICAS)?.trim().toLowerCase();
  return value === 'true' || value === 'false' ? value === 'true' : undefined;
}
