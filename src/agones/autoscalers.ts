import { createHash } from 'node:crypto';
import type { Kind, RawObject } from '../kubernetes/client/kind.js';
import { stringAt } from '../kubernetes/client/metadata.js';
import { infoOf, isApplied, operatorOf, type ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { CHANGED_BOUNDS, PAUSED_FOR } from '../names.js';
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

export interface Autoscaler extends ObjectInfo, Caller {
  fleet: string;
  /** While `teardown` has it paused, the Fleet that it scaled before. */
  pausedFor?: string;
  operator?: string;
  /** Its last sync succeeded, so it would undo a manual write, even while it is being deleted. */
  active: boolean;
  desired: number;
  policy: ScalingPolicy;
  syncSeconds: number;
  created: string;
  /** The id of the Chain's entry that is in force. */
  chainEntry?: string;
  fromManifest: boolean;
  /** The annotation in which a printed step records the bounds that it changed. Empty if there is none. */
  changedBounds: string;
}

function parseAutoscaler({ metadata, spec, status }: RawAutoscaler): Autoscaler {
  const [fleet, pausedFor] = [spec?.fleetName ?? '', stringAt(metadata.annotations, PAUSED_FOR)];
  return Object.assign(infoOf(metadata), {
    fleet,
    // Applying the manifest again restores `fleetName` but leaves the annotation, so the two must agree.
    pausedFor: pausedFor && fleet === pausedName(pausedFor) ? pausedFor : undefined,
    operator: operatorOf(metadata, 'Fleet'),
    calls: policiesIn(spec?.policy ?? {}).flatMap(servicesCalledBy),
    active: status?.ableToScale === true,
    desired: status?.desiredReplicas ?? 0,
    policy: spec?.policy ?? {},
    syncSeconds: spec?.sync?.fixedInterval?.seconds ?? 30, // Agones's default
    created: metadata.creationTimestamp ?? '',
    chainEntry: /^Chain:(.*):\w+$/s.exec(status?.lastAppliedPolicy ?? '')?.[1],
    fromManifest: isApplied(metadata),
    changedBounds: stringAt(metadata.annotations, CHANGED_BOUNDS) ?? '',
  });
}

export const autoscalers: Kind<Autoscaler> = {
  resource: { group: 'autoscaling.agones.dev', version: 'v1', plural: 'fleetautoscalers' },
  parse: parseAutoscaler,
  keyOf: ({ namespace, fleet }) => fleetKey(namespace, fleet),
};

/** Active ones first, and the oldest among them. */
export const activeFirst = (a: Autoscaler, b: Autoscaler): number =>
  Number(b.active) - Number(a.active) || a.created.localeCompare(b.created) || a.name.localeCompare(b.name);

/**
 * Setting `fleetName` to this name pauses an autoscaler. That field takes 63 characters, so a long name
 * ends in its hash.
 */
export function pausedName(fleet: string): string {
  if (fleet.length <= 56) return `${fleet}.paused`;
  return `${fleet.slice(0, 47)}-${createHash('sha256').update(fleet).digest('hex').slice(0, 8)}.paused`;
}

/** Whether the autoscaler is for that Fleet, even while it is paused. */
export const namesFleet = ({ fleet }: Autoscaler, name: string): boolean =>
  fleet === name || fleet === pausedName(name);

export const isPaused = (fleetName: string): boolean => fleetName.endsWith('.paused');
