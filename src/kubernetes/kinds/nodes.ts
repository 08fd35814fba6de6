import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

/** Karpenter (from 1.0, and before it) and the cluster autoscaler set these in place of a cordon. */
const DRAIN_TAINTS = ['karpenter.sh/disrupted', 'karpenter.sh/disruption', 'ToBeDeletedByClusterAutoscaler'];

export interface Node extends ObjectInfo {
  ready: boolean;
  /** It is cordoned, or an autoscaler is about to remove it. */
  beingDrained: boolean;
}

interface RawNode extends RawObject {
  spec?: { unschedulable?: boolean; taints?: { key: string }[] | null } | null;
  status?: { conditions?: { type: string; status: string }[] | null } | null;
}

export const parseNode = ({ metadata, spec, status }: RawNode): Node =>
  Object.assign(infoOf(metadata), {
    ready: status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') ?? false,
    beingDrained:
      spec?.unschedulable === true || (spec?.taints?.some(({ key }) => DRAIN_TAINTS.includes(key)) ?? false),
  });

export const nodes: Kind<Node> = { resource: RESOURCES.nodes, parse: parseNode };
