import { createHash } from 'node:crypto';
import type { Kind, RawObject } from '../cluster/kind.js';
import { stringAt } from '../cluster/metadata.js';
import { infoOf, isApplied, type GitOpsOwner, type HelmRelease } from '../deployers/ownership.js';
import { CHANGED_BOUNDS } from '../names.js';
import { servicesCalledBy, type Caller } from './callers.js';
import { fleetKey } from './fleets.js';
import { policiesIn, type ScalingPolicy } from './policies.js';

interface RawAutoscaler extends RawObject {
  spec?: {
    fleetName?: string;
    policy?: ScalingPolicy;
    sync?: { fixedInterval?: { seconds?: number } | null };
  };
  status?: { ableToScale?: boolean; desiredReplicas?: number; lastAppliedPolicy?: string };
}

export interface AutoscalerRef extends Caller {
  fleet: string;
  release?: HelmRelease;
  owner?: GitOpsOwner;
}

export interface Autoscaler extends AutoscalerRef {
  /** It would undo a manual write. That holds even while it is being deleted. */
  active: boolean;
  desired: number;
  policy: ScalingPolicy;
  syncSeconds: number;
  created: string;
  /** The id of the Chain's entry that is in force. */
  chainEntry?: string;
  fromManifest: boolean;
  changedBounds: string;
}

function parseRef({ metadata, spec }: RawAutoscaler): AutoscalerRef {
  const { name, owner, release } = infoOf(metadata);
  const calls = policiesIn(spec?.policy ?? {}).flatMap(servicesCalledBy);
  return { name, owner, release, calls, namespace: metadata.namespace ?? '', fleet: spec?.fleetName ?? '' };
}

/** Enough to find a Fleet's autoscalers. What they are doing is always read live. */
export const autoscalerRefs: Kind<AutoscalerRef> = {
  resource: { group: 'autoscaling.agones.dev', version: 'v1', plural: 'fleetautoscalers' },
  parse: parseRef,
  keyOf: ({ namespace, fleet }) => fleetKey(namespace, fleet),
};

export const autoscalers: Kind<Autoscaler> = {
  resource: autoscalerRefs.resource,
  parse: (raw: RawAutoscaler) => ({
    ...parseRef(raw),
    active: raw.status?.ableToScale === true,
    desired: raw.status?.desiredReplicas ?? 0,
    policy: raw.spec?.policy ?? {},
    syncSeconds: raw.spec?.sync?.fixedInterval?.seconds ?? 30, // Agones's default
    created: raw.metadata.creationTimestamp ?? '',
    chainEntry: /^Chain:(.*):\w+$/s.exec(raw.status?.lastAppliedPolicy ?? '')?.[1],
    fromManifest: isApplied(raw.metadata),
    changedBounds: stringAt(raw.metadata.annotations, CHANGED_BOUNDS) ?? '',
  }),
};

/** Active ones first, and the oldest among them. */
export const activeFirst = (a: Autoscaler, b: Autoscaler): number =>
  Number(b.active) - Number(a.active) || a.created.localeCompare(b.created) || a.name.localeCompare(b.name);

/** Pointing `fleetName` here pauses an autoscaler. That field takes 63 characters, so a long name ends in its hash. */
export function pausedName(fleet: string): string {
  if (fleet.length <= 56) return `${fleet}.paused`;
  return `${fleet.slice(0, 47)}-${createHash('sha256').update(fleet).digest('hex').slice(0, 8)}.paused`;
}

/** Also while it is paused. */
export const namesFleet = ({ fleet }: Pick<AutoscalerRef, 'fleet'>, name: string): boolean =>
  fleet === name || fleet === pausedName(name);

export const isPaused = (fleetName: string): boolean => fleetName.endsWith('.paused');
