// Decides on a write to a Fleet's `replicas`. The first case that applies decides.
import { isUnread } from '../../kubernetes/client/unread.js';
import { ALLOW_REPLICA_WRITES, EVENT_WRITER_KIND, EVENT_WRITER_NAME } from '../../names.js';
import { clip } from '../../output/text.js';
import { BY_CONTROLLER } from '../live-exemptions.js';
import { allow, overridden, unchecked, type Verdict } from '../verdict.js';
import type { FleetFacts } from './facts.js';
import { denialMessage } from './message.js';
import type { ReplicaWrite } from './write.js';

export function check(write: ReplicaWrite, facts: FleetFacts): Verdict {
  const verdict = decide(write, facts);
  if (verdict.warnings.length > 0) verdict.fields = { writer: write.writer.kind };
  return verdict;
}

function decide({ from, to, writer, viaScale }: ReplicaWrite, facts: FleetFacts): Verdict {
  const { fleet, autoscalers, byController, noController, unread } = facts;
  if (from === to) return allow('count-unchanged', 'the count is unchanged');
  if (fleet.deleting) return allow('being-deleted', 'the Fleet is being deleted');
  // The autoscaler writes the Fleet before its own status, so its write is known by its user, and not by the count.
  if (byController) return BY_CONTROLLER;

  if (isUnread(autoscalers)) return unchecked('the write', autoscalers);
  const [autoscaler, ...others] = autoscalers;
  if (!autoscaler) return allow('no-autoscaler', 'no FleetAutoscaler names the Fleet');
  const { name, syncSeconds } = autoscaler;
  const short = `FleetAutoscaler ${clip(name, 40)}`;
  if (!autoscaler.active)
    return allow(
      'autoscaler-inactive',
      `FleetAutoscaler ${name} is not able to scale`,
      `${short} is not scaling now, but may take over and undo this count`,
    );
  if (autoscalers.some(({ active, desired }) => active && desired === to))
    return allow('desired-count', 'the new count is the one that the autoscaler wants');
  // `ableToScale` stays true after the controller has stopped.
  if (noController) {
    return allow(
      'no-controller',
      `no Agones controller is available to run FleetAutoscaler ${name}`,
      `no Agones controller is available; once it is, ${short} undoes this`,
    );
  }
  if (fleet.replicaOverride.set) {
    return overridden(
      'override',
      `the Fleet has the override ${ALLOW_REPLICA_WRITES}`,
      `allowed by the override, but ${short} will undo it within ${syncSeconds}s`,
    );
  }
  // The other reads could only have allowed the write, so their failure matters only now.
  if (unread) return unchecked('the write', unread);

  const who = clip(writer.name, 128);
  return {
    decision: 'deny',
    code: 'autoscaler-owns-count',
    reason: `FleetAutoscaler ${name} owns replicas, which "${who}" would change from ${from} to ${to}`,
    warnings: [
      'agones-guard would deny this write in enforce mode',
      `${short} owns replicas, and will undo this within ${syncSeconds}s`,
    ],
    denial: denialMessage({ fleet, autoscaler, others, from, to }, writer, viaScale),
    event: {
      advice:
        writer.kind === 'by-hand'
          ? 'Change the autoscaler instead.'
          : 'To see how to fix this writer, run: agones-guard doctor',
      annotations: { [EVENT_WRITER_KIND]: writer.kind, [EVENT_WRITER_NAME]: who },
    },
  };
}
