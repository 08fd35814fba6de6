// Services, and the APIServices that they serve.
import type { V1APIServiceSpec, V1ServiceSpec } from '@kubernetes/client-node';
import type { Condition, Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

export interface ServiceRef {
  name: string;
  namespace: string;
}

export interface ApiService extends ObjectInfo {
  group: string;
  version: string;
  service: ServiceRef;
  /** Why it is unavailable, if it is. */
  outage?: Condition;
}

/** The aggregated APIServices. The others are served by the API server itself, and are always available. */
export const apiServices: Kind<ApiService> = {
  resource: RESOURCES.apiServices,
  parse: ({
    metadata,
    spec,
    status,
  }: RawObject & { spec?: V1APIServiceSpec; status?: { conditions?: Condition[] } }) =>
    spec?.service
      ? {
          ...infoOf(metadata),
          group: spec.group ?? '',
          version: spec.version ?? '',
          service: { name: spec.service.name ?? '', namespace: spec.service.namespace ?? '' },
          outage: status?.conditions?.find(({ type, status }) => type === 'Available' && status !== 'True'),
        }
      : undefined,
};

/** While any APIService is unavailable, no namespace can finish deleting. */
export const unavailable = (all: ApiService[]): ApiService[] =>
  all.filter((api) => api.outage && !api.deleting);

export const services: Kind<{ selector: Record<string, string> }> = {
  resource: RESOURCES.services,
  parse: ({ spec }: RawObject & { spec?: V1ServiceSpec }) => ({ selector: spec?.selector ?? {} }),
};
