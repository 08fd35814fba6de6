import type { Autoscaler } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import type { Writer } from '../../agones/replica-writers.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { ALLOW_REPLICA_WRITES } from '../../names.js';
import { fits, RETRY, say, type Message, type Step } from '../../output/message.js';
import { clip, fitted } from '../../output/text.js';
import {
  changeCount,
  changePolicy,
  mayAnswerNoChange,
  type CountChange,
} from '../../plan/autoscalers/change-count.js';
import { keepStep, writerFix } from '../../plan/autoscalers/writer-fixes.js';
import { one } from '../../plan/kubectl/target.js';
import { overrideMistake, overrideStep } from '../override.js';

/** Shown for every write by Helm 3, since a rollback's request looks just like an upgrade's. */
const AFTER_ROLLBACK =
  'Helm 3 records a denied rollback as a new revision. First roll back to the one before that.';

const NOTHING_CHANGED = 'Nothing was changed in this Fleet. If this was a slip, there is nothing to do.';
const HALF_DEPLOYED = 'This Fleet was not changed. The other objects of the same deploy may have been.';

export function denialMessage(change: CountChange, writer: Writer, viaScale: boolean): Message {
  const { fleet, autoscaler, others, from, to } = change;
  const refused = `FleetAutoscaler ${autoscaler.name} owns the replicas of Fleet ${fleet.namespace}/${fleet.name}, and would undo this change from ${from} to ${to}.`;
  const detail =
    others.length > 0
      ? `The Fleet is also named by ${fitted(namesOf(others), 60)}. Keep only one autoscaler.`
      : `It syncs every ${autoscaler.syncSeconds}s, and its policy is ${describePolicy(autoscaler)}.`;
  const override: Step = {
    ...overrideStep(
      'write it',
      "which lasts only until the autoscaler's next sync",
      one(fleets, fleet),
      ALLOW_REPLICA_WRITES,
    ),
    after: [[RETRY, ...overrideMistake(ALLOW_REPLICA_WRITES, fleet.replicaOverride)].join(' ')],
  };
  const { lead, steps, further = [] } = stepsFor(change, writer, viaScale);
  const outcome = writer.kind === 'by-hand' ? NOTHING_CHANGED : HALF_DEPLOYED;
  const least: Message = { problem: [refused], outcome: say(outcome), lead, steps };
  const full = { ...least, problem: [refused, detail], override };
  // Where the message is too long, drop the further steps first, then the detail, then the override.
  return [{ ...full, steps: [...steps, ...further] }, full, { ...least, override }].find(fits) ?? least;
}

function stepsFor(
  change: CountChange,
  writer: Writer,
  viaScale: boolean,
): { lead?: string; steps: Step[]; further?: Step[] } {
  const { fleet, autoscaler, others, from, to } = change;
  if (writer.kind === 'by-hand') {
    const lasting = changePolicy(autoscaler, 'For a lasting change, on');
    return {
      steps: changeCount(change),
      further: to > 0 && autoscaler.policy.type !== 'Buffer' ? [lasting] : [],
    };
  }
  // Keeping the count would leave the Fleet at 0 if its policy answers "no change".
  if (from === 0 && mayAnswerNoChange([autoscaler, ...others]))
    return {
      lead: 'Its policy may never scale up from 0, so do that by hand once, and then deploy again.',
      steps: changeCount(change),
    };

  const fix = writerFix(writer, fleet, autoscaler);
  if (viaScale) return { steps: [fix] };
  const keep = keepStep(fleet, writer.kind);
  if (writer.kind === 'helm-3') keep.after?.push(AFTER_ROLLBACK);
  if (fleet.keepsCount === false)
    keep.after?.push('If its manifest sets that annotation to "false", change it there.');
  return { lead: 'Step 1 unblocks you. Step 2 is optional, and removes the cause.', steps: [keep, fix] };
}

function describePolicy({ policy, chainEntry }: Autoscaler): string {
  const { type = 'unknown', buffer, counter, list } = policy;
  if (type === 'Chain' && chainEntry) return `Chain, whose entry "${clip(chainEntry, 40)}" is in force`;
  if (type === 'Buffer' && buffer) {
    const size = clip(String(buffer.bufferSize), 20);
    return `Buffer (bufferSize ${size}, minReplicas ${buffer.minReplicas ?? 0}, maxReplicas ${buffer.maxReplicas ?? 0})`;
  }
  const capacity = type === 'Counter' ? counter : type === 'List' ? list : undefined;
  if (!capacity) return clip(type, 40);
  return `${type} (minCapacity ${capacity.minCapacity ?? 0}, maxCapacity ${capacity.maxCapacity ?? 0})`;
}
