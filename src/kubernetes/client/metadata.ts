// What labels, annotations and managedFields say of an object.
import type { V1ManagedFieldsEntry, V1OwnerReference } from '@kubernetes/client-node';

export interface ManagedFields extends Pick<V1ManagedFieldsEntry, 'manager' | 'operation'> {
  fieldsV1?: { 'f:metadata'?: { 'f:annotations'?: StringMap }; 'f:spec'?: { 'f:replicas'?: unknown } };
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Labels or annotations. There can be very many, so a value's type is checked only when `stringAt` reads it. */
export type StringMap = Record<string, unknown>;

export function stringAt(map: StringMap | null | undefined, key: string): string | undefined {
  const value = map?.[key];
  return typeof value === 'string' ? value : undefined;
}

/** Not client-node's V1ObjectMeta, whose times are Dates. These objects come straight from JSON. */
export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string | null;
  labels?: StringMap | null;
  annotations?: StringMap | null;
  finalizers?: string[] | null;
  ownerReferences?: Pick<V1OwnerReference, 'kind' | 'name' | 'uid' | 'controller'>[] | null;
  managedFields?: ManagedFields[] | null;
}

export interface Override {
  set: boolean;
  /** Set if someone tried to set the override, but used a label, or a value other than "true". */
  mistake?: { label: true } | { value: string };
}

/** One shared value saves memory, since nearly every cached object has no override. */
const NOT_SET: Override = { set: false };

export function overrideIn(
  { annotations, labels }: Pick<Metadata, 'annotations' | 'labels'>,
  key: string,
): Override {
  const value = stringAt(annotations, key);
  if (value?.trim().toLowerCase() === 'true') return { set: true };
  if (value !== undefined) return { set: false, mistake: { value } };
  return stringAt(labels, key) === undefined ? NOT_SET : { set: false, mistake: { label: true } };
}

export const namesOf = (objects: { name: string }[]): string[] => objects.map(({ name }) => name).sort();

export const accountName = (namespace: string, account: string): string =>
  `system:serviceaccount:${namespace}:${account}`;
