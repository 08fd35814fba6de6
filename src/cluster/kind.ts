import type { Resource } from './call.js';
import type { Metadata } from './metadata.js';

export interface RawObject {
  metadata: Metadata;
}

/** A kind of object, and the few facts that are kept of each. */
export interface Kind<T> {
  resource: Resource;
  metadataOnly?: boolean;
  /** An older chart does not grant it, so a missing permission is no fault. */
  optional?: boolean;
  /** `fieldSelector` or `labelSelector`, for lists and watches. */
  selectors?: Record<string, string>;
  /** Undefined for an object of no interest. */
  parse(raw: RawObject): T | undefined;
  /** What a mirror indexes by. */
  keyOf?(item: T): string;
}

export interface Page<T> {
  items: T[];
  /** At least this many exist. */
  total: number;
  complete: boolean;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}
