// Lets a write land with `replicas` put back to the stored count. That holds whenever an autoscaler names the
// Fleet, even one that is failing or paused: an outage or a drain is when a deploy's count does most harm.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { KEEP_REPLICAS } from '../../names.js';
import { clip } from '../../output/text.js';
import { one, type Step } from '../../plan/action.js';
import { allow, type Mutation } from '../rule.js';
import { keptFor } from './facts.js';
import type { ReplicaWrite } from './write.js';
import type { Writer } from './writer.js';

export const keepCount: Mutation<ReplicaWrite, Autoscaler | undefined> = {
  webhook: 'keep.agones-guard.internal',
  flag: {
    name: 'keep-replicas',
    setting: 'keepReplicas',
    help: "keep the autoscaler's count on every Fleet that has not opted out",
  },
  // Through `scale`, the writer wants nothing but the count.
  applies: ({ viaScale, drains, has, fleet, keep }, flagged) =>
    !viaScale && !drains && has.spec && !fleet.override.set && (keep.written ?? keep.stored ?? flagged),
  gather: keptFor,
  check(write, autoscaler) {
    if (!autoscaler) return allow('there is no count to keep');
    const { from, to, writer } = write;
    return {
      decision: 'kept',
      reason: `the count stays ${from} for FleetAutoscaler ${autoscaler.name}, although "${clip(writer.name, 128)}" wrote ${to}`,
      warnings: [`agones-guard kept replicas at ${from}, not ${to}, for FleetAutoscaler ${autoscaler.name}`],
      patch: [{ op: 'add', path: '/spec/replicas', value: from }, ...keepAnnotation(write)],
      fields: { writer: writer.kind },
    };
  },
};

const APPLIERS: Writer['kind'][] = ['client-side-apply', 'server-side-apply', 'argo-cd'];

/** A writer that replaces the whole Fleet drops the annotation unawares, and would be denied the next time. */
function keepAnnotation({ keep, has, writer }: ReplicaWrite): object[] {
  if (!keep.stored || keep.written !== undefined || APPLIERS.includes(writer.kind)) return [];
  return has.annotations
    ? [{ op: 'add', path: `/metadata/annotations/${KEEP_REPLICAS.replace('/', '~1')}`, value: 'true' }]
    : [{ op: 'add', path: '/metadata/annotations', value: { [KEEP_REPLICAS]: 'true' } }];
}

export const keepStep = (fleet: { name: string; namespace: string }, cannotKeep = false): Step => ({
  text: [
    ...(cannotKeep
      ? ["First upgrade the guard's own chart or install.yaml, which adds its mutating webhook."]
      : []),
    "Have the guard keep the autoscaler's count, and deploy again as you are. The rest of the write then lands:",
  ],
  actions: [{ type: 'annotate', target: one(fleets, fleet), annotations: { [KEEP_REPLICAS]: 'true' } }],
});
