// The objects that a command, or a call to the API server, is about.
import type { Resource } from '../../kubernetes/client/call.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { someOf } from '../../output/text.js';

/** Objects of one resource: those in `names`, or else all that match the selectors. */
export interface Target {
  resource: Resource;
  /** Undefined for every namespace. */
  namespace?: string;
  names?: string[];
  labelSelector?: string;
  fieldSelector?: string;
  /** About how many objects there are, so that a command's timeout can allow for thousands. */
  count?: number;
}

export const named = (resource: Resource, objects: { name: string }[], namespace?: string): Target => ({
  resource,
  namespace,
  names: namesOf(objects),
});

export const one = (
  { resource }: { resource: Resource },
  object: { name: string; namespace?: string },
): Target => named(resource, [object], object.namespace || undefined);

/** A label selector that matches any of the values. */
export const oneOf = (label: string, values: string[]): string =>
  values.length > 1 ? `${label} in (${values.join()})` : `${label}=${values.join()}`;

export const isEmpty = ({ names }: Target): boolean => names?.length === 0;

export function describeTarget({ resource, namespace, names, labelSelector, fieldSelector }: Target): string {
  const selector = labelSelector ?? fieldSelector;
  const which = names ? ` ${someOf(names, 3)}` : selector ? ` with ${selector}` : '';
  return `${resource.plural}${which}${resource.clusterWide ? '' : ` in ${namespace ?? 'every namespace'}`}`;
}
