import type { Resource } from '../../kubernetes/client/call.js';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { stringAt, type Metadata } from '../../kubernetes/client/metadata.js';
import { infoOf, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { writableMounts, type Mount, type PodVolumes } from '../../kubernetes/kinds/claims.js';
import { hasPlayers, type PlayerReports } from './players.js';

export const agonesResource = (plural: string): Resource => ({ group: 'agones.dev', version: 'v1', plural });

/** `agones.dev` is the name in old releases. */
export const AGONES_FINALIZERS = ['agones.dev/controller', 'agones.dev'];

/** Agones puts these labels on GameServers and GameServerSets. An orphaned object keeps them. */
export const FLEET_LABEL = 'agones.dev/fleet';
export const SET_LABEL = 'agones.dev/gameserverset';

export const MATCH_STATES = ['Allocated', 'Reserved'];

export interface GameServer extends ObjectInfo {
  state: string;
  /** In milliseconds. */
  createdAt: number;
  /** It is Allocated or Reserved. Even while it is being deleted, its pod runs until the finalizer goes. */
  inUse: boolean;
  /** The GameServerSet that owns it. Without one, no scaling removes it. */
  set?: string;
  /** It is being deleted, or is about to be. */
  leaving: boolean;
  /** The ServiceAccount that it names in place of the SDK's. */
  podAccount?: string;
  /** The `nodeName` in its template, which bypasses the scheduler. */
  pinnedTo?: string;
  /** The claims that its template writes to. Empty if it was read without its spec. */
  mounts: Mount[];
  /** It is Ready, and reports that people are on it. False if it was read without its spec. */
  isBusy: boolean;
  hasFinalizer: boolean;
  isDev: boolean;
  /** The Fleet in its label. Anyone can change that, so `set` is the proof of ownership. */
  fleet?: string;
}

export interface RawServerSpec extends PlayerReports {
  template?: { spec?: PodVolumes & { serviceAccountName?: string; nodeName?: string } };
}

interface RawServer extends RawObject {
  spec?: RawServerSpec | null;
  status?: (PlayerReports & { state?: string }) | null;
}

/** It runs on a developer's machine, and has no pod. */
export const isDev = (metadata?: Pick<Metadata, 'annotations'>): boolean =>
  stringAt(metadata?.annotations, 'agones.dev/dev-address') !== undefined;

export const parseGameServer = ({ metadata, spec, status }: RawServer): GameServer =>
  Object.assign(infoOf(metadata), {
    state: status?.state ?? '',
    createdAt: Date.parse(metadata.creationTimestamp ?? ''),
    inUse: MATCH_STATES.includes(status?.state ?? ''),
    set: metadata.ownerReferences?.find(({ kind }) => kind === 'GameServerSet')?.name,
    leaving: Boolean(metadata.deletionTimestamp) || status?.state === 'Shutdown',
    podAccount: spec?.template?.spec?.serviceAccountName || undefined,
    pinnedTo: spec?.template?.spec?.nodeName || undefined,
    mounts: writableMounts(spec?.template?.spec),
    isBusy: status?.state === 'Ready' && hasPlayers(spec, status),
    hasFinalizer: metadata.finalizers?.some((name) => AGONES_FINALIZERS.includes(name)) ?? false,
    isDev: isDev(metadata),
    fleet: stringAt(metadata.labels, FLEET_LABEL) || undefined,
  });

export const gameServers: Kind<GameServer> = {
  resource: agonesResource('gameservers'),
  parse: parseGameServer,
};

export const isMatch = ({ inUse, deleting }: GameServer): boolean => inUse && !deleting;
