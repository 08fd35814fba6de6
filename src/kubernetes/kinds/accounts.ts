import type { Kind } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';

export const serviceAccounts: Kind<{ created: string }> = {
  resource: RESOURCES.serviceAccounts,
  metadataOnly: true,
  parse: ({ metadata }) => ({ created: metadata.creationTimestamp ?? '' }),
};
