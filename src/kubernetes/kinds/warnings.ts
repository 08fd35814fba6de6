// Events of the type Warning.
import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';

export interface Warning {
  namespace: string;
  /** The kind and the name of the object that the Event is about. */
  kind?: string;
  object: string;
  reason: string;
  message: string;
  at: string;
  /** How often it has happened. */
  count: number;
}

interface RawEvent extends RawObject, Partial<Pick<Warning, 'reason' | 'message' | 'count'>> {
  involvedObject?: { kind?: string; name?: string };
  lastTimestamp?: string | null;
}

export const warnings: Kind<Warning> = {
  resource: RESOURCES.events,
  selectors: { fieldSelector: 'type=Warning' },
  parse: ({ metadata, involvedObject, reason = '', message = '', count = 1, lastTimestamp }: RawEvent) => ({
    namespace: metadata.namespace ?? '',
    kind: involvedObject?.kind,
    object: involvedObject?.name ?? '',
    reason,
    message,
    count,
    at: lastTimestamp ?? metadata.creationTimestamp ?? '',
  }),
};

export const latestFirst = (a: Warning, b: Warning): number => b.at.localeCompare(a.at);
