import type { Kind, RawObject } from '../kubernetes/client/kind.js';
import {
  LAST_APPLIED,
  overrideIn,
  stringAt,
  type Metadata,
  type Override,
  type StringMap,
} from '../kubernetes/client/metadata.js';
import { SYNC_OPTIONS } from '../kubernetes/deploy-tools/argo-cd.js';
import { applicationOf, infoOf, operatorOf, type ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { writableMounts, type Mount } from '../kubernetes/kinds/claims.js';
import { ALLOW_DELETION, ALLOW_REPLICA_WRITES, DRAINED_FROM, DRAINING, KEEP_REPLICAS } from '../names.js';
import { agonesResource, type RawServerSpec } from './servers/game-servers.js';
import { reportsPlayers } from './servers/players.js';

interface RawScalable extends RawObject {
  spec?: {
    replicas?: number | null;
    template?: { metadata?: Pick<Metadata, 'annotations'>; spec?: RawServerSpec };
  } | null;
  status?: { replicas?: number; allocatedReplicas?: number; reservedReplicas?: number };
}

/** What a Fleet and a GameServerSet have in common. */
export interface Scalable extends ObjectInfo {
  replicas: number;
  /** `servers` and `matches` come from the status, which lags, and freezes while no controller runs. */
  servers: number;
  matches: number;
  /** The count from which `teardown` scaled it down. It remains if something else scales it up again. */
  drainedFrom?: number;
  /** The ServiceAccount that it names in place of the SDK's. */
  podAccount?: string;
  /** Its template has the override, so its matches end when it is deleted. */
  templateAllowsDeletion: boolean;
  /** The claims that its template writes to. */
  mounts: Mount[];
  /** Its template has a Counter, a List or player tracking, so a Ready server can report players. */
  reportsPlayers: boolean;
}

function parseScalable({ metadata, spec, status }: RawScalable): Scalable {
  const drainedFrom = stringAt(metadata.annotations, DRAINED_FROM) ?? '';
  // Object.assign, since V8 builds and reads spread objects more slowly, which shows with thousands of Fleets.
  return Object.assign(infoOf(metadata), {
    replicas: spec?.replicas ?? 0,
    servers: status?.replicas ?? 0,
    matches: (status?.allocatedReplicas ?? 0) + (status?.reservedReplicas ?? 0),
    drainedFrom: /^\d{1,9}$/.test(drainedFrom) ? Number(drainedFrom) : undefined,
    podAccount: spec?.template?.spec?.template?.spec?.serviceAccountName || undefined,
    templateAllowsDeletion: overrideIn(spec?.template?.metadata ?? {}, ALLOW_DELETION).set,
    mounts: writableMounts(spec?.template?.spec?.template?.spec),
    reportsPlayers: reportsPlayers(spec?.template?.spec),
  });
}

export const hasOneServer = ({ replicas, servers }: Scalable): boolean => replicas <= 1 && servers <= 1;

/** A world is a match on a game's only server, which saves to a claim that only one node can mount. */
export const mayHostWorld = (game: Scalable): boolean => game.mounts.length > 0 && hasOneServer(game);

export interface Fleet extends Scalable {
  operator?: string;
  /** The Argo CD Application in its tracking annotation or label. A Helm chart may have set that label too. */
  application?: string;
  replicaOverride: Override;
  hasLastApplied: boolean;
  /** The value of its keep-replicas annotation, if it has one. */
  keepsCount?: boolean;
  /** Its allow-deletion annotation is "false", so it may not be deleted at all. */
  locked: boolean;
}

export function parseFleet(raw: RawScalable): Fleet {
  const { metadata } = raw;
  return Object.assign(parseScalable(raw), {
    operator: operatorOf(metadata),
    application: applicationOf(metadata, true),
    replicaOverride: overrideIn(metadata, ALLOW_REPLICA_WRITES),
    hasLastApplied: stringAt(metadata.annotations, LAST_APPLIED) !== undefined,
    keepsCount: keepChoiceIn(metadata.annotations),
    locked: stringAt(metadata.annotations, ALLOW_DELETION)?.trim().toLowerCase() === 'false',
  });
}

export interface GameServerSet extends Scalable {
  /** The Fleet that owns it. */
  fleet?: string;
  owners: NonNullable<Metadata['ownerReferences']>;
  /** The guard has taken it from its deleted Fleet, so that its matches can finish. */
  released: boolean;
}

export const parseSet = (raw: RawScalable): GameServerSet =>
  Object.assign(parseScalable(raw), {
    fleet: raw.metadata.ownerReferences?.find(({ kind }) => kind === 'Fleet')?.name,
    owners: raw.metadata.ownerReferences ?? [],
    released: stringAt(raw.metadata.labels, DRAINING) === 'true' && !raw.metadata.ownerReferences?.length,
  });

export const gameServerSets: Kind<GameServerSet> = {
  resource: agonesResource('gameserversets'),
  parse: parseSet,
  keyOf: ({ namespace, fleet = '' }) => fleetKey(namespace, fleet),
};

/** The patch that takes a set from its deleted Fleet, so that Agones drains it. */
export const RELEASE = {
  metadata: {
    ownerReferences: null,
    labels: { [DRAINING]: 'true' },
    // Argo CD adopts an object that has its tracking label and no owner, and would then try to prune it.
    annotations: {
      [SYNC_OPTIONS]: 'Prune=false,Delete=false',
      'argocd.argoproj.io/compare-options': 'IgnoreExtraneous',
    },
  },
  spec: { replicas: 0 },
};

export const fleets: Kind<Fleet> = { resource: agonesResource('fleets'), parse: parseFleet };

export const fleetKey = (namespace: string, fleet: string): string => `${namespace}/${fleet}`;

export function keepChoiceIn(annotations?: StringMap | null): boolean | undefined {
  const value = stringAt(annotations, KEEP_REPLICAS)?.trim().toLowerCase();
  return value === 'true' || value === 'false' ? value === 'true' : undefined;
}
