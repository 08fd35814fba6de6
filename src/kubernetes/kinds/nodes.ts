import type { V1Taint, V1Toleration } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

/** Karpenter (from 1.0, and before it) and the cluster autoscaler set these in place of a cordon. */
const DRAIN_TAINTS = ['karpenter.sh/disrupted', 'karpenter.sh/disruption', 'ToBeDeletedByClusterAutoscaler'];

type Taint = Pick<V1Taint, 'key' | 'value' | 'effect'>;

/** The scheduler treats a cordon as this taint, even before the node has it. */
const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export const isDrainTaint = ({ key }: Taint): boolean => key === CORDON.key || DRAIN_TAINTS.includes(key);

export interface Node extends ObjectInfo {
  ready: boolean;
  /** It is cordoned, or an autoscaler is about to remove it. */
  beingDrained: boolean;
  /** The taints that keep new pods off the node, including a cordon. */
  taints: Taint[];
}

interface RawNode extends RawObject {
  spec?: { unschedulable?: boolean; taints?: Taint[] | null } | null;
  status?: { conditions?: { type: string; status: string }[] | null } | null;
}

export const parseNode = ({ metadata, spec, status }: RawNode): Node =>
  Object.assign(infoOf(metadata), {
    ready: status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') ?? false,
    beingDrained:
      spec?.unschedulable === true || (spec?.taints?.some(({ key }) => DRAIN_TAINTS.includes(key)) ?? false),
    taints: [...(spec?.unschedulable ? [CORDON] : []), ...(spec?.taints ?? [])].filter(
      ({ effect }) => effect !== 'PreferNoSchedule',
    ),
  });

export const nodes: Kind<Node> = { resource: RESOURCES.nodes, parse: parseNode };

export const tolerates = (tolerations: V1Toleration[], taint: Taint): boolean =>
  tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
