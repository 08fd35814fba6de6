// The guard's own webhook configuration: whom the API server asks, and about which namespaces.
import type { V1LabelSelector, V1MatchCondition, V1ValidatingWebhook } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import { stringAt, type StringMap } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';
import type { ServiceRef } from '../kinds/services.js';
import { GUARD } from '../../names.js';

export interface GuardWebhook {
  name: string;
  caBundle: string;
  service?: ServiceRef;
  conditions: V1MatchCondition[];
  namespaceSelector?: V1LabelSelector;
}

export interface GuardConfiguration extends ObjectInfo {
  webhooks: GuardWebhook[];
}

export const isGuardWebhook = (name: string): boolean => name.endsWith(`.${GUARD}.internal`);

/** Finds the guard's configuration by its webhooks' names too, since a tool such as Kustomize may have renamed it. */
export const guardConfigurations: Kind<GuardConfiguration> = {
  resource: RESOURCES.validating,
  parse({ metadata, webhooks: all = [] }: RawObject & { webhooks?: V1ValidatingWebhook[] }) {
    if (metadata.name !== GUARD && !all.some(({ name }) => isGuardWebhook(name))) return undefined;
    const webhooks = all.map(({ name, clientConfig, namespaceSelector, matchConditions = [] }) => ({
      name,
      caBundle: Buffer.from(clientConfig.caBundle ?? '', 'base64').toString(),
      service: clientConfig.service,
      namespaceSelector,
      conditions: matchConditions,
    }));
    return { ...infoOf(metadata), webhooks };
  },
};

export const guardMutations: Kind<GuardConfiguration> = {
  ...guardConfigurations,
  resource: RESOURCES.mutating,
};

export function selects(selector: V1LabelSelector | undefined, labels: StringMap): boolean {
  const [matchLabels, matchExpressions] = [selector?.matchLabels ?? {}, selector?.matchExpressions ?? []];
  return (
    Object.entries(matchLabels).every(([key, value]) => stringAt(labels, key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = stringAt(labels, key);
      const [exists, listed] = [value !== undefined, values.some((each) => each === value)];
      return { In: listed, NotIn: !listed, Exists: exists, DoesNotExist: !exists }[operator];
    })
  );
}
