// The guard's admission policies, which the API server applies by itself, also while the guard is down.
import { GUARD, MATCH_POLICY } from '../../names.js';
import type { Kind } from '../client/kind.js';
import { stringAt } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

/** The names that the chart gives its policies and its webhook configurations. */
export const GUARD_OBJECTS = [GUARD, MATCH_POLICY];

export const admissionPolicies: Kind<ObjectInfo> = {
  resource: RESOURCES.policies,
  metadataOnly: true,
  parse({ metadata }) {
    const isLabelled = stringAt(metadata.labels, 'app.kubernetes.io/name') === GUARD;
    return isLabelled || GUARD_OBJECTS.includes(metadata.name) ? infoOf(metadata) : undefined;
  },
};

/** A policy does nothing without its binding, which has the same name. */
export const policyBindings: Kind<ObjectInfo> = { ...admissionPolicies, resource: RESOURCES.policyBindings };
