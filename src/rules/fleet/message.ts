import type { Autoscaler } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { setOverride } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { ALLOW_REPLICA_WRITES, KEEP_REPLICAS } from '../../names.js';
import { say, type Message, type Step } from '../../output/message.js';
import { clip, fitted } from '../../output/text.js';
import { overrideMistake } from '../override.js';
import { changeCount, wakeSteps, type CountChange } from '../../plan/autoscalers/change-count.js';
import { isPodAutoscaler, type Writer } from '../../agones/replica-writers.js';
import { afterRollback, keepStep, writerFix } from '../../plan/autoscalers/writer-fixes.js';
import type { LoggedDenial } from '../rule.js';

export function denialMessage(change: CountChange, writer: Writer, keep: Step[]): Message {
  const { fleet, autoscaler, others, from, to } = change;
  return {
    problem: [
      `FleetAutoscaler ${autoscaler.name} owns the replicas of Fleet ${fleet.namespace}/${fleet.name}.`,
      `This write changes them from ${from} to ${to}. The autoscaler syncs every ${autoscaler.syncSeconds}s, and would undo it.`,
      `Its policy is ${describePolicy(autoscaler)}.`,
      ...(others.length > 0
        ? [`The Fleet is also named by ${fitted(namesOf(others), 60)}. Keep only one autoscaler.`]
        : []),
      ...overrideMistake(ALLOW_REPLICA_WRITES, fleet.replicaOverride),
    ],
    lead:
      writer.kind === 'by-hand' || keep.length === 0
        ? 'Do this instead.'
        : 'Do this instead. Step 1 is enough; the rest fix the writer itself.',
    steps:
      writer.kind === 'by-hand'
        ? changeCount(change)
        : [
            ...keep,
            ...writerFix(writer, fleet, autoscaler),
            ...afterRollback(writer, to),
            ...wakeSteps(change),
          ],
    override: {
      text: [
        'To write it anyway, set the override and retry. The autoscaler still undoes the count,',
        'and the override stays until you remove it:',
      ],
      commands: [setOverride(one(fleets, fleet), ALLOW_REPLICA_WRITES)],
    },
  };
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

export function fix({ user, object, writer }: LoggedDenial): Step {
  if (writer === 'by-hand') return say('Change the autoscaler instead. The denial gives the commands.');
  if (isPodAutoscaler(user)) return say('Remove the HorizontalPodAutoscaler, or the FleetAutoscaler.');
  return object?.namespace
    ? keepStep(object, writer)
    : say(`Set the annotation ${KEEP_REPLICAS}=true on its Fleets.`);
}
