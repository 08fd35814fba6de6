// Rule 2's verdicts in words.
import { qualified } from '../cluster/call.js';
import { fleets, type Autoscaler } from '../cluster/game-kinds.js';
import { ALLOW_REPLICA_WRITES } from '../names.js';
import type { FleetDenial, FleetVerdict, ReplicaWrite } from '../rules/fleet-replicas.js';
import { names } from '../rules/namespace-deletion.js';
import { inNamespace, kubectl } from './command.js';
import { overrideMistake } from './override.js';
import { changeCount } from './autoscaler-steps.js';
import type { Explanation } from './render.js';
import type { Statement } from './statement.js';
import { clip, fitted } from './text.js';
import { afterRollback, wayOut } from './ways-out.js';

const REASONS = {
  unchanged: 'the count is unchanged',
  deleting: 'the Fleet is being deleted',
  'no-autoscaler': 'no FleetAutoscaler names the Fleet',
  controller: "the writer is Agones's controller",
  desired: 'the new count is the one that the autoscaler wants',
};

export function stateWrite(write: ReplicaWrite, verdict: FleetVerdict): Statement {
  const { outcome } = verdict;
  if (verdict.outcome === 'unchecked') {
    const reason = `the write could not be checked: ${verdict.failure}`;
    return { outcome, reason, warnings: [`agones-guard could not check this: ${verdict.failure}`] };
  }
  if (!('autoscaler' in verdict)) return { outcome, reason: REASONS[verdict.because], warnings: [] };

  const { name, syncSeconds } = verdict.autoscaler;
  const short = `FleetAutoscaler ${clip(name, 40)}`;
  switch (verdict.outcome) {
    case 'allow':
      if (verdict.because === 'no-controller') {
        return {
          outcome,
          reason: `no Agones controller is available to run FleetAutoscaler ${name}`,
          warnings: [`no Agones controller is available; once it is, ${short} undoes this`],
        };
      }
      return {
        outcome,
        reason: `FleetAutoscaler ${name} is not able to scale`,
        warnings: [`${short} is not scaling now, but may take over and undo this count`],
      };
    case 'override':
      return {
        outcome,
        reason: `the Fleet has the override ${ALLOW_REPLICA_WRITES}`,
        warnings: [`allowed by the override, but ${short} will undo it within ${syncSeconds}s`],
      };
    case 'deny':
      return {
        outcome,
        reason: `FleetAutoscaler ${name} owns replicas, which "${clip(write.writer.name, 128)}" would change from ${write.from} to ${write.to}`,
        warnings: [
          'agones-guard would deny this write in enforce mode',
          `${short} owns replicas, and will undo this within ${syncSeconds}s`,
        ],
        denial: explainDenial(write, verdict),
      };
  }
}

function explainDenial(
  { writer, from, to }: ReplicaWrite,
  { fleet, autoscaler, others }: FleetDenial,
): Explanation {
  const where = inNamespace(fleet.namespace);
  return {
    problem: [
      `FleetAutoscaler ${autoscaler.name} owns the replicas of Fleet ${fleet.namespace}/${fleet.name}.`,
      `This write changes them from ${from} to ${to}. The autoscaler syncs every ${autoscaler.syncSeconds}s, and would undo it.`,
      `Its policy is ${describePolicy(autoscaler)}.`,
      ...(others.length > 0
        ? [`The Fleet is also named by ${fitted(names(others), 60)}. Keep only one autoscaler.`]
        : []),
      ...overrideMistake(ALLOW_REPLICA_WRITES, fleet.override),
    ],
    lead: 'Do this instead.',
    steps:
      writer.kind === 'by-hand'
        ? changeCount({ fleet, autoscaler, others, from, to })
        : [...wayOut(writer, fleet, autoscaler), ...afterRollback(writer, to)],
    override: {
      text: [
        'To write it anyway, set the override and retry. The autoscaler still undoes the count,',
        'and the override stays until you remove it:',
      ],
      commands: [
        kubectl(
          'annotate',
          qualified(fleets.resource),
          fleet.name,
          ...where,
          `${ALLOW_REPLICA_WRITES}=true`,
          '--overwrite',
        ),
      ],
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
