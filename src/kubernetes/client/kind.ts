import type { V1NamespaceCondition } from '@kubernetes/client-node';
import type { Resource } from './call.js';
import type { Metadata } from './metadata.js';

export interface RawObject {
  metadata: Metadata;
}

/** A kind of object, and the few facts that are kept of each. */
export interface Kind<T> {
  resource: Resource;
  metadataOnly?: boolean;
  /** `fieldSelector` or `labelSelector`, for lists and watches. */
  selectors?: Record<string, string>;
  /** Undefined for an object of no interest. */
  parse(raw: RawObject): T | undefined;
  /** What a cache indexes by. */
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

/** Leaves out the spec and the status, so whatever is parsed from those is empty. */
export const metadataOf = <T>(kind: Kind<T>): Kind<T> => ({ ...kind, metadataOnly: true });
