// The disruption budget that keeps a node drain from evicting game pods. Agones's chart makes one for each namespace.
import type { V1PodDisruptionBudgetSpec } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';

export const BUDGET = 'agones-gameserver-safe-to-evict-false';
const LABEL = 'agones.dev/safe-to-evict';

/** For `kubectl create poddisruptionbudget`. */
export const BUDGET_FLAGS = [`--selector=${LABEL}=false`, '--max-unavailable=0%'];

/** Gives the namespace of each budget that selects game pods, whatever its name. */
export const gameBudgets: Kind<string> = {
  resource: RESOURCES.disruptionBudgets,
  parse: ({ metadata, spec }: RawObject & { spec?: V1PodDisruptionBudgetSpec }) =>
    spec?.selector?.matchLabels?.[LABEL] === 'false' ? metadata.namespace : undefined,
};
