// How someone who wants a certain count gets it, and gives the Fleet back to its autoscaler afterwards.
import { autoscalers, pausedName, type Autoscaler } from '../../agones/autoscalers.js';
import { fleets, type Fleet } from '../../agones/fleets.js';
import { policiesIn, type BufferPolicy } from '../../agones/policies.js';
import { CHANGED_BOUNDS } from '../../names.js';
import { clip, counted, listed } from '../../output/text.js';
import { named, one, say, type Action, type Step } from '../../plan/action.js';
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

const patch = (all: Autoscaler[], namespace: string, body: object): Action => ({
  type: 'patch',
  target: named(autoscalers.resource, all, namespace),
  patch: body,
});

function changeBounds({ autoscaler, to }: CountChange, buffer: BufferPolicy): Step[] {
  const bounds = boundsFor(to, buffer, autoscaler);
  const setting = (values: object, record: string): Action =>
    patch([autoscaler], autoscaler.namespace, {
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
    actions: [setting(bounds.patch, bounds.record)],
  };
  if (!bounds.record) return [hold];
  return [
    hold,
    { text: ['Later, restore the bounds that it had first:'], actions: [setting(bounds.restore, '')] },
  ];
}

function deployedBy({ owner, release, fromManifest }: Autoscaler, advice: (who: string) => string): string[] {
  const who = owner
    ? `${owner.kind} ${clip(owner.name, 127)}`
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
        ...pause(change).slice(0, 2),
      ]
    : [];

function pause({ fleet, autoscaler, others, from, to }: CountChange): Step[] {
  const all = [autoscaler, ...others];
  const point = (fleetName: string): Action => patch(all, fleet.namespace, { spec: { fleetName } });
  const target = one(fleets, fleet);
  const scale = (replicas: number): Action => ({ type: 'scale', target, replicas });
  const keepsStatus = mayHoldStill(all);
  const grow = (replicas: number): Action[] =>
    keepsStatus ? [scale(replicas), { type: 'wait', target, until: { replicas } }] : [scale(replicas)];
  const refill = keepsStatus && to === 0;
  return [
    {
      text: [
        ...deployedBy(
          autoscaler,
          (who) => `so hold back ${who} meanwhile, or change spec.fleetName there too.`,
        ),
        'Pause the autoscaler, and scale. No match ends, but the Fleet no longer grows with demand:',
      ],
      actions: [point(pausedName(fleet.name)), ...(to > from ? grow(to) : [scale(to)])],
    },
    {
      text: [
        refill
          ? 'Later, resume it. Its policy may never scale up from 0, so do that first:'
          : 'Later, resume it:',
      ],
      actions: [...(refill ? grow(from) : []), point(fleet.name)],
    },
    ...(to > 0 ? [changePolicy(autoscaler, 'For a lasting change, on')] : []),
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
