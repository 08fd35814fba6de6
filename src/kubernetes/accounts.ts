import type { Kind } from '../cluster/kind.js';
import { RESOURCES } from '../cluster/resources.js';

export const serviceAccounts: Kind<{ created: string }> = {
  resource: RESOURCES.serviceAccounts,
  metadataOnly: true,
  parse: ({ metadata }) => ({ created: metadata.creationTimestamp ?? '' }),
};
