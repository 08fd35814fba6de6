import type { Kind } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';

export const serviceAccounts: Kind<{ created: string }> = {
  resource: RESOURCES.serviceAccounts,
  metadataOnly: true,
  parse: ({ metadata }) => ({ created: metadata.creationTimestamp ?? '' }),
};

/** A template can name anything, but the API server gives an account no other name. */
export const isAccountName = (name: string): boolean => /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name);
