// The Events that the guard leaves when it denies a write to a Fleet, or would.
import type { Kind, RawObject } from '../client/kind.js';
import { stringAt } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';
import { EVENT_USER, EVENT_WRITER_KIND, EVENT_WRITER_NAME, GUARD } from '../../names.js';

export interface WriteEvent {
  name: string;
  fleetUid?: string;
  count: number;
  writerKind?: string;
  writerName: string;
  user?: string;
}

const OTHER_REASONS = ['DeletionDenied', 'DeletionWouldBeDenied', 'CreationDenied', 'CreationWouldBeDenied'];

export const writeEvents: Kind<WriteEvent> = {
  resource: RESOURCES.events,
  selectors: {
    fieldSelector: `source=${GUARD},involvedObject.kind=Fleet,${OTHER_REASONS.map((reason) => `reason!=${reason}`).join()}`,
  },
  parse: ({
    metadata,
    involvedObject,
    count = 1,
  }: RawObject & { involvedObject?: { uid?: string }; count?: number }) => ({
    name: metadata.name,
    fleetUid: involvedObject?.uid,
    count,
    writerKind: stringAt(metadata.annotations, EVENT_WRITER_KIND),
    writerName: stringAt(metadata.annotations, EVENT_WRITER_NAME) ?? '',
    user: stringAt(metadata.annotations, EVENT_USER),
  }),
};
