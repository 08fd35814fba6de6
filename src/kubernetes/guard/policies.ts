// The guard's admission policies, which the API server applies by itself, also while the guard is down.
import { GUARD, MATCH_POLICY } from '../../names.js';
import type { Kind } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

export const admissionPolicies: Kind<ObjectInfo> = {
  resource: RESOURCES.policies,
  metadataOnly: true,
  parse: ({ metadata }) => ([GUARD, MATCH_POLICY].includes(metadata.name) ? infoOf(metadata) : undefined),
};

/** A policy does nothing without its binding, which has the same name. */
export const policyBindings: Kind<ObjectInfo> = { ...admissionPolicies, resource: RESOURCES.policyBindings };
