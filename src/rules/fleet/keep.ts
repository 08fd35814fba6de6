// Lets a write land with `replicas` put back to the stored count. That holds whenever an autoscaler names the
// Fleet, even one that is failing or paused: an outage or a drain is when a deploy's count does most harm.
import { pausedName } from '../../agones/autoscalers.js';
import { isUnread } from '../../kubernetes/client/unread.js';
import { KEEP_REPLICAS } from '../../names.js';
import { clip } from '../../output/text.js';
import type { Context } from '../rule.js';
import { unchecked, type Verdict } from '../verdict.js';
import { readAutoscalers, factsIfAllowedByCache } from './facts.js';
import type { ReplicaWrite } from './write.js';
import type { Writer } from '../../agones/replica-writers.js';

export async function keepCount(
  write: ReplicaWrite,
  { cluster, deadline, settings }: Context,
): Promise<Verdict | undefined> {
  const { viaScale, isTeardown, has, fleet, keep, from, to, writer } = write;
  const names = [fleet.name, pausedName(fleet.name)];
  // Through `scale`, the writer wants nothing but the count.
  const applies =
    !viaScale &&
    !isTeardown &&
    has.spec &&
    !fleet.replicaOverride.set &&
    (keep.written ?? keep.stored ?? settings.keepReplicas);
  if (!applies || factsIfAllowedByCache(write, names, cluster)) return undefined;

  const { autoscalers, byController, unread } = await readAutoscalers(write, names, cluster, deadline);
  if (byController) return undefined;
  if (isUnread(autoscalers)) return unchecked('whether to keep the count', autoscalers);
  const [autoscaler] = autoscalers;
  if (!autoscaler) return undefined;
  if (unread) return unchecked('whether to keep the count', unread);
  return {
    decision: 'kept',
    code: 'count-kept',
    reason: `the count stays ${from} for FleetAutoscaler ${autoscaler.name}, although "${clip(writer.name, 128)}" wrote ${to}`,
    warnings: [`agones-guard kept replicas at ${from}, not ${to}, for FleetAutoscaler ${autoscaler.name}`],
    patch: [{ op: 'add', path: '/spec/replicas', value: from }, ...keepAnnotation(write)],
    fields: { writer: writer.kind },
  };
}

const APPLIERS: Writer['kind'][] = ['client-side-apply', 'server-side-apply', 'argo-cd'];

/** Puts keep-replicas back if a writer that replaces the whole Fleet dropped it. Its next write would be denied. */
function keepAnnotation({ keep, has, writer }: ReplicaWrite): object[] {
  if (!keep.stored || keep.written !== undefined || APPLIERS.includes(writer.kind)) return [];
  return has.annotations
    ? [{ op: 'add', path: `/metadata/annotations/${KEEP_REPLICAS.replace('/', '~1')}`, value: 'true' }]
    : [{ op: 'add', path: '/metadata/annotations', value: { [KEEP_REPLICAS]: 'true' } }];
}
