// Flux and Argo CD put back what is removed, so they are stopped first.
import type { Games } from '../agones/games.js';
import type { GitOpsOwner, ObjectInfo } from '../deployers/ownership.js';
import { clip, fitted } from '../output/text.js';
import { say, type Step } from './action.js';

export type Owned = Pick<ObjectInfo, 'owner'>;

export const ownedGames = ({ fleets, autoscalers }: Games): Owned[] => [
  ...(fleets?.items ?? []),
  ...(autoscalers?.items ?? []),
];

export const describeOwner = ({ kind, name }: GitOpsOwner): string => `${kind} ${clip(name, 127)}`;

export function ownersOf(objects: Owned[]): GitOpsOwner[] {
  const found = new Map<string, GitOpsOwner>();
  for (const { owner } of objects) if (owner) found.set(describeOwner(owner), owner);
  return [...found.values()];
}

export function suspendSteps(owners: GitOpsOwner[], width: number): Step[] {
  if (owners.length === 0) return [];
  const effect = owners.length > 1 ? 'they put' : 'it puts';
  return [say(`Suspend ${fitted(owners.map(describeOwner), width)} first, or ${effect} everything back.`)];
}
