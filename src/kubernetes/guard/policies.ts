// The guard's admission policies, which the API server applies by itself, also while the guard is down.
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

export const admissionPolicies: Kind<ObjectInfo> = {
  resource: RESOURCES.policies,
  metadataOnly: true,
  parse: ({ metadata }) => infoOf(metadata),
};

export interface PolicyBinding extends ObjectInfo {
  namespaceSelector?: V1LabelSelector;
}

/** A policy does nothing without its binding, which has the same name. */
export const policyBindings: Kind<PolicyBinding> = {
  resource: RESOURCES.policyBindings,
  parse: ({
    metadata,
    spec,
  }: RawObject & { spec?: { matchResources?: { namespaceSelector?: V1LabelSelector } } }) => ({
    ...infoOf(metadata),
    namespaceSelector: spec?.matchResources?.namespaceSelector,
  }),
};
