// Agones's objects that call a Service, which may lie in another namespace.
import type { Kind, RawObject } from '../kubernetes/client/kind.js';
import type { ServiceRef } from '../kubernetes/kinds/services.js';
import type { ScalingPolicy } from './policies.js';

export interface Caller {
  name: string;
  namespace: string;
  calls: ServiceRef[];
}

/** The Service in a URL or a host:port, if that is one of the cluster's own names for it. */
function serviceAt(address: string): ServiceRef[] {
  const [, name, namespace] =
    /^(?:\w+:\/\/)?([a-z0-9-]+)\.([a-z0-9-]+)(?:\.svc(?:\.[a-z0-9.-]*)?)?(?:[:/?]|$)/.exec(address) ?? [];
  return name && namespace ? [{ name, namespace }] : [];
}

export function servicesCalledBy({ webhook, wasm }: ScalingPolicy): ServiceRef[] {
  const { url, service } = webhook ?? wasm?.from?.url ?? {};
  if (url) return serviceAt(url);
  return service?.name && service.namespace ? [{ name: service.name, namespace: service.namespace }] : [];
}

export const allocationPolicies: Kind<Caller> = {
  resource: { group: 'multicluster.agones.dev', version: 'v1', plural: 'gameserverallocationpolicies' },
  parse: ({
    metadata,
    spec,
  }: RawObject & { spec?: { connectionInfo?: { allocationEndpoints?: string[] } } }) => ({
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    calls: spec?.connectionInfo?.allocationEndpoints?.flatMap(serviceAt) ?? [],
  }),
};
