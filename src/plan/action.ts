// A plan is steps, and a step is what to tell the reader and the actions that carry it out.
import { fleets } from '../agones/fleets.js';
import { gameServers, gameServerSets } from '../agones/game-servers.js';
import type { Resource } from '../cluster/call.js';
import { namesOf } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import type { HelmRelease } from '../deployers/ownership.js';
import { namespaces } from '../kubernetes/namespaces.js';
import { pods } from '../kubernetes/pods.js';
import type { Command } from '../output/command.js';

/** Objects of one resource: those named, or else all that the selectors leave. */
export interface Target {
  resource: Resource;
  /** Undefined for every namespace. */
  namespace?: string;
  names?: string[];
  labelSelector?: string;
  fieldSelector?: string;
  /** About how many objects stand in the way, if that can be thousands. */
  count?: number;
}

export type Action =
  | { type: 'delete'; targets: Target[]; force?: boolean; dryRun?: boolean }
  /** Commands delete them. `teardown` pauses them, and deletes them once the drain is over. */
  | { type: 'stop-autoscalers'; target: Target }
  | { type: 'scale'; target: Target; replicas: number }
  | { type: 'patch'; target: Target; patch: object }
  | { type: 'annotate'; target: Target; annotations: Record<string, string | null> }
  | { type: 'wait'; target: Target; until: 'deleted' | 'available' | { replicas: number }; minutes?: number }
  | { type: 'shut-down-idle'; target: Target }
  | { type: 'remove-finalizers'; target: Target; onlyDeleting?: boolean }
  | { type: 'uninstall'; release: HelmRelease }
  /** `draft` marks a command that the reader must complete. */
  | { type: 'by-hand'; command: Command; draft?: boolean };

export interface Step {
  text: string[];
  actions: Action[];
  /** It takes a decision, or work elsewhere, so `teardown` does not go past it. */
  needsPerson?: boolean;
}

const HOLD_MATCHES = [
  ...[fleets, gameServerSets, gameServers, namespaces, pods].map(({ resource }) => resource),
  RESOURCES.crds,
];

/** Such an action must come after a drain, or in a step that says what it ends. */
export function canEndMatch(action: Action): boolean {
  if (action.type === 'delete')
    return !action.dryRun && action.targets.some(({ resource }) => HOLD_MATCHES.includes(resource));
  return action.type === 'remove-finalizers' || action.type === 'uninstall';
}

/** A step that only the reader can take. */
export const say = (...text: string[]): Step => ({ text, actions: [] });

export const byHand = (command: Command): Action => ({ type: 'by-hand', command });

export const named = (resource: Resource, objects: { name: string }[], namespace?: string): Target => ({
  resource,
  namespace,
  names: namesOf(objects),
});

export const one = (
  { resource }: { resource: Resource },
  object: { name: string; namespace?: string },
): Target => named(resource, [object], object.namespace);

/** No action if there is nothing to delete. */
export function remove(...targets: Target[]): Action[] {
  const some = targets.filter(({ names }) => names?.length !== 0);
  return some.length > 0 ? [{ type: 'delete', targets: some }] : [];
}

export const setOverride = (target: Target, key: string): Action => ({
  type: 'annotate',
  target,
  annotations: { [key]: 'true' },
});
