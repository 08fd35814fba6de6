// Events of the type Warning.
import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';

export interface Warning {
  namespace: string;
  /** The name of what it is about. */
  object: string;
  reason: string;
  message: string;
  at: string;
}

export const warnings: Kind<Warning> = {
  resource: RESOURCES.events,
  selectors: { fieldSelector: 'type=Warning' },
  parse: ({
    metadata,
    involvedObject,
    reason = '',
    message = '',
    lastTimestamp,
  }: RawObject & {
    involvedObject?: { name?: string };
    reason?: string;
    message?: string;
    lastTimestamp?: string | null;
  }) => ({
    namespace: metadata.namespace ?? '',
    object: involvedObject?.name ?? '',
    reason,
    message,
    at: lastTimestamp ?? metadata.creationTimestamp ?? '',
  }),
};

export const latestFirst = (a: Warning, b: Warning): number => b.at.localeCompare(a.at);
