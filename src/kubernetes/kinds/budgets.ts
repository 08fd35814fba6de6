import type { V1LabelSelector, V1PodDisruptionBudgetSpec } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';

export interface Budget {
  name: string;
  namespace: string;
  selector: V1LabelSelector;
  minAvailable?: number | string;
  /** How many of its pods there should be, how many are healthy, and how many must stay so. */
  expected: number;
  healthy: number;
  needed: number;
  /** When it began to refuse evictions, in milliseconds. */
  since: number;
}

interface RawBudget extends RawObject {
  spec?: V1PodDisruptionBudgetSpec;
  status?: Record<'disruptionsAllowed' | 'expectedPods' | 'currentHealthy' | 'desiredHealthy', number> & {
    conditions?: { lastTransitionTime: string }[];
  };
}

/** The PodDisruptionBudgets that allow no eviction at present. */
export const exhaustedBudgets: Kind<Budget> = {
  resource: RESOURCES.disruptionBudgets,
  parse: ({ metadata: { name, namespace = '' }, spec, status }: RawBudget) =>
    spec?.selector && status?.disruptionsAllowed === 0 && status.expectedPods > 0
      ? {
          name,
          namespace,
          selector: spec.selector,
          minAvailable: spec.minAvailable,
          expected: status.expectedPods,
          healthy: status.currentHealthy,
          needed: status.desiredHealthy,
          since: Date.parse(status.conditions?.[0]?.lastTransitionTime ?? ''),
        }
      : undefined,
};
