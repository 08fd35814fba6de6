// How someone who wants a certain count gets it, and gives the Fleet back to its autoscaler afterwards.
import { autoscalers, pausedName, type Autoscaler } from '../../agones/autoscalers.js';
import { fleets, type Fleet } from '../../agones/fleets.js';
import { hasEnded, policiesIn, type BufferPolicy } from '../../agones/policies.js';
import { describeOwner } from '../../kubernetes/deploy-tools/ownership.js';
import { patch, scale, waitUntil } from '../kubectl/commands.js';
import { dropEndedSteps, nextEndNotes } from '../kubectl/schedules.js';
import { named, one } from '../kubectl/target.js';
import { CHANGED_BOUNDS } from '../../names.js';
import type { Command } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import { clip, counted, listed } from '../../output/text.js';
import { boundsFor } from './bounds.js';

export interface CountChange {
  fleet: Fleet;
  autoscaler: Autoscaler;
  others: Autoscaler[];
  from: number;
  to: number;
}

export function changeCount(change: CountChange): Step[] {
  const { type, buffer } = change.autoscaler.policy;
  // No bounds give 0, and a second autoscaler would pay no heed to them.
  return type === 'Buffer' && buffer && change.to > 0 && change.others.length === 0
    ? changeBounds(change, buffer)
    : pause(change);
}

export function changeBounds({ autoscaler, to }: CountChange, buffer: BufferPolicy): Step[] {
  const bounds = boundsFor(to, buffer, autoscaler);
  const setting = (values: object, record: string): Command =>
    patch(one(autoscalers, autoscaler), {
      metadata: { annotations: { [CHANGED_BOUNDS]: record || null } },
      spec: { policy: { buffer: values } },
    });
  const fields = `${listed(Object.keys(bounds.patch))} in spec.policy.buffer`;
  const replicas = counted(to, 'replica');
  const { maxReplicas } = bounds.patch;
  const ceiling = maxReplicas
    ? `, and raise its ceiling from ${buffer.maxReplicas ?? 0} to ${maxReplicas}`
    : '';
  const hold: Step = {
    text: [
      ...deployedBy(autoscaler, (who) => `so change ${fields} in ${who} too.`),
      bounds.caps
        ? `Set the autoscaler's ceiling. This caps the Fleet at ${replicas}: allocations past that fail.`
        : `To keep at least ${replicas}, set the autoscaler's floor${ceiling}. The Fleet can still grow:`,
    ],
    commands: [setting(bounds.patch, bounds.record)],
  };
  if (!bounds.record) return [hold];
  return [
    hold,
    { text: ['Later, restore the bounds that it had first:'], commands: [setting(bounds.restore, '')] },
  ];
}

function deployedBy({ owner, release, fromManifest }: Autoscaler, advice: (who: string) => string): string[] {
  const who = owner
    ? describeOwner(owner)
    : release
      ? `Helm release ${release.name}`
      : fromManifest && 'its manifest';
  return who ? [`The autoscaler's next deploy undoes this patch, or conflicts with it,`, advice(who)] : [];
}

/** These policies may answer "no change", which holds the Fleet at what its status then says, even at 0. */
const mayHoldStill = (all: Autoscaler[]): boolean =>
  all.flatMap(({ policy }) => policiesIn(policy)).some(({ type }) => type === 'Webhook' || type === 'Wasm');

/** For a deploy tool, whose way out leaves the count alone, and so would leave such a Fleet at 0. */
export const wakeSteps = (change: CountChange): Step[] =>
  change.from === 0 && mayHoldStill([change.autoscaler, ...change.others])
    ? [
        say("The autoscaler's policy may never scale up from 0, so do that by hand, once."),
        ...pause(change, false),
      ]
    : [];

function pause({ fleet, autoscaler, others, from, to }: CountChange, offersLasting = true): Step[] {
  // One whose Schedules have all ended never scales again, and Agones refuses any change to it.
  const all = [autoscaler, ...others].filter(({ policy }) => !hasEnded(policy));
  const point = (fleetName: string): Command[] =>
    all.length > 0 ? [patch(named(autoscalers.resource, all, fleet.namespace), { spec: { fleetName } })] : [];
  const target = one(fleets, fleet);
  const keepsStatus = mayHoldStill(all);
  const grow = (replicas: number): Command[] => [
    scale(target, replicas),
    ...(keepsStatus ? [waitUntil(target, { replicas })] : []),
  ];
  const refill = keepsStatus && to === 0;
  return [
    ...all.flatMap(dropEndedSteps),
    {
      text: [
        ...deployedBy(
          autoscaler,
          (who) => `so hold back ${who} meanwhile, or change spec.fleetName there too.`,
        ),
        'Pause the autoscaler, and scale. No match ends, but the Fleet no longer grows with demand:',
      ],
      commands: [...point(pausedName(fleet.name)), ...(to > from ? grow(to) : [scale(target, to)])],
    },
    {
      text: [
        ...all.flatMap(nextEndNotes).slice(0, 1),
        refill
          ? 'Later, resume it. Its policy may never scale up from 0, so do that first:'
          : 'Later, resume it:',
      ],
      commands: [...(refill ? grow(from) : []), ...point(fleet.name)],
    },
    ...(to > 0 && offersLasting ? [changePolicy(autoscaler, 'For a lasting change, on')] : []),
  ];
}

const FIELDS_TO_CHANGE = new Map(
  Object.entries({
    Buffer: 'spec.policy.buffer (minReplicas, maxReplicas, bufferSize)',
    Counter: 'spec.policy.counter (minCapacity, maxCapacity, bufferSize)',
    List: 'spec.policy.list (minCapacity, maxCapacity, bufferSize)',
    Webhook: 'what the service in spec.policy.webhook answers',
    Wasm: 'the module or config in spec.policy.wasm',
    Schedule: 'spec.policy.schedule.policy',
    Chain: 'the entry of spec.policy.chain that is in force',
  }),
);

export function changePolicy({ name, policy, chainEntry }: Autoscaler, lead = 'On'): Step {
  const field = chainEntry
    ? `the entry "${clip(chainEntry, 40)}" of spec.policy.chain`
    : (FIELDS_TO_CHANGE.get(policy.type ?? '') ?? 'spec.policy');
  return say(`${lead} FleetAutoscaler ${name}, change ${field}.`);
}
