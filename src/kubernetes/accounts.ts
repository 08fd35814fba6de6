import type { Kind } from '../cluster/kind.js';
import { RESOURCES } from '../cluster/resources.js';

export const serviceAccounts: Kind<true> = {
  resource: RESOURCES.serviceAccounts,
  metadataOnly: true,
  parse: () => true,
};
