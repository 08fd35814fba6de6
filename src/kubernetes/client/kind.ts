import type { V1NamespaceCondition } from '@kubernetes/client-node';
import type { Resource } from './call.js';
import type { Metadata } from './metadata.js';

export interface RawObject {
  metadata: Metadata;
}

/** How to read one kind of object, and reduce each object to the few fields that are needed. */
export interface Kind<T> {
  resource: Resource;
  metadataOnly?: boolean;
  /** `fieldSelector` or `labelSelector`, for lists and watches. */
  selectors?: Record<string, string>;
  /** Returns undefined to leave the object out of lists and caches. */
  parse(raw: RawObject): T | undefined;
  /** The key under which `Cache.lookup` finds the item. */
  keyOf?(item: T): string;
}

export interface Page<T> {
  items: T[];
  /** At least this many exist. */
  total: number;
  complete: boolean;
}

export const wholePage = <T>(items: T[]): Page<T> => ({ items, total: items.length, complete: true });

export type Condition = Pick<V1NamespaceCondition, 'type' | 'status' | 'reason' | 'message'>;

export const labelled = <T>(kind: Kind<T>, labelSelector?: string): Kind<T> =>
  labelSelector ? { ...kind, selectors: { labelSelector } } : kind;

/** The same kind, read without spec and status. The fields that are parsed from them are empty. */
export const metadataOf = <T>(kind: Kind<T>): Kind<T> => ({ ...kind, metadataOnly: true });
