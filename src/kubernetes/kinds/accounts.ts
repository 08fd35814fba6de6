import type { Kind } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';

export const serviceAccounts: Kind<{ created: string }> = {
  resource: RESOURCES.serviceAccounts,
  metadataOnly: true,
  parse: ({ metadata }) => ({ created: metadata.creationTimestamp ?? '' }),
};

/** Whether a ServiceAccount can have this name. A Fleet's template is not validated, and may hold any text. */
export const isAccountName = (name: string): boolean => /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name);
