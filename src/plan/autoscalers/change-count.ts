// The steps that give an autoscaled Fleet a chosen count, and that hand it back to its autoscaler afterwards.
import { autoscalers, pausedName, type Autoscaler } from '../../agones/autoscalers.js';
import { fleets, type Fleet } from '../../agones/fleets.js';
import { hasEnded, policiesIn, type BufferPolicy } from '../../agones/policies.js';
import { describeOwner } from '../../kubernetes/deploy-tools/ownership.js';
import { patch, patchPaths, scale, waitUntil } from '../kubectl/commands.js';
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
  const { autoscaler, others, to } = change;
  const { type, buffer } = autoscaler.policy;
  // A Buffer's bounds cannot give a count of 0, and a second autoscaler would ignore them.
  return type === 'Buffer' && buffer && to > 0 && others.length === 0
    ? changeBounds(autoscaler, buffer, to)
    : pause(change);
}

export function changeBounds(autoscaler: Autoscaler, buffer: BufferPolicy, to: number): Step[] {
  const bounds = boundsFor(to, buffer, autoscaler);
  const patchBounds = (values: object, record: string): Command =>
    patch(one(autoscalers, autoscaler), {
      metadata: { annotations: { [CHANGED_BOUNDS]: record || null } },
      spec: { policy: { buffer: values } },
    });
  const replicas = counted(to, 'replica');
  const { maxReplicas } = bounds.patch;
  const ceiling = maxReplicas
    ? `, and raise its ceiling from ${buffer.maxReplicas ?? 0} to ${maxReplicas}`
    : '';
  const hold: Step = {
    text: [
      bounds.caps
        ? `Set the autoscaler's ceiling. This caps the Fleet at ${replicas}: allocations past that fail.`
        : `To keep at least ${replicas}, set the autoscaler's floor${ceiling}. The Fleet can still grow:`,
    ],
    commands: [patchBounds(bounds.patch, bounds.record)],
    after: nextDeployWarning(autoscaler, `${listed(Object.keys(bounds.patch))} in spec.policy.buffer`),
  };
  const restore = {
    text: ['Later, to give the autoscaler its original bounds back:'],
    commands: [patchBounds(bounds.restore, '')],
  };
  return bounds.record ? [hold, restore] : [hold];
}

/** Two steps: one sets `values` in the policy at the JSON pointer `path`, and one restores its present `fields`. */
export function changeForNow(
  autoscaler: Autoscaler,
  { path, fields }: { path: string; fields: object },
  values: Record<string, number>,
  text: string,
): Step[] {
  // The `test` operations keep a patch that is pasted later from overwriting a value that has changed meanwhile.
  const set = (from: object, to: object): Command =>
    patchPaths(
      one(autoscalers, autoscaler),
      Object.keys(values).flatMap((name) => [
        { op: 'test', path: `${path}/${name}`, value: Reflect.get(from, name) as unknown },
        { op: 'replace', path: `${path}/${name}`, value: Reflect.get(to, name) as unknown },
      ]),
    );
  return [
    ...dropEndedSteps(autoscaler),
    {
      text: [text],
      commands: [set(fields, values)],
      after: nextDeployWarning(autoscaler, listed(Object.keys(values))),
    },
    {
      text: ['Later, to restore the settings that it had:'],
      commands: [set(values, fields)],
      after: nextEndNotes(autoscaler),
    },
  ];
}

function nextDeployWarning({ owner, release, fromManifest }: Autoscaler, fields: string): string[] {
  const who = owner
    ? describeOwner(owner)
    : release
      ? `Helm release ${release.name}`
      : fromManifest && 'its manifest';
  return who
    ? [`The next deploy undoes this patch or conflicts with it, so change ${fields} in ${who} too.`]
    : [];
}

/** A Webhook or Wasm policy may answer "no change". Agones then sets the count to `status.replicas`, even to 0. */
export const mayAnswerNoChange = (all: Autoscaler[]): boolean =>
  all.flatMap(({ policy }) => policiesIn(policy)).some(({ type }) => type === 'Webhook' || type === 'Wasm');

function pause({ fleet, autoscaler, others, from, to }: CountChange): Step[] {
  // An autoscaler whose Schedules have all ended never scales again, and Agones refuses any change to it.
  const all = [autoscaler, ...others].filter(({ policy }) => !hasEnded(policy));
  const [first] = all.flatMap(dropEndedSteps);
  if (first) return [{ ...first, after: ['Then run your command again, for the remaining steps.'] }];

  const setFleetName = (fleetName: string): Command[] =>
    all.length > 0 ? [patch(named(autoscalers.resource, all, fleet.namespace), { spec: { fleetName } })] : [];
  const target = one(fleets, fleet);
  const mayStayAsItIs = mayAnswerNoChange(all);
  const grow = (replicas: number): Command[] => [
    scale(target, replicas),
    ...(mayStayAsItIs ? [waitUntil(target, { replicas })] : []),
  ];
  const refill = mayStayAsItIs && to === 0;
  return [
    {
      text: ['Pause the autoscaler, and scale. No match ends, but the Fleet no longer grows with demand:'],
      commands: [...setFleetName(pausedName(fleet.name)), ...(to > from ? grow(to) : [scale(target, to)])],
      after: nextDeployWarning(autoscaler, 'spec.fleetName'),
    },
    {
      text: [
        refill
          ? 'Later, resume it. Its policy may never scale up from 0, so scale up first:'
          : `${mayStayAsItIs && from === 0 ? 'Then' : 'Later,'} resume it:`,
      ],
      commands: [...(refill ? grow(from) : []), ...setFleetName(fleet.name)],
      after: all.flatMap(nextEndNotes).slice(0, 1),
    },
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
