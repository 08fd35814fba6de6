// Agones refuses every update of an autoscaler while it has a Schedule that has ended.
import { autoscalers, type Autoscaler } from '../../agones/autoscalers.js';
import { hasEnded, windowsOf, type ScalingPolicy } from '../../agones/policies.js';
import type { Step } from '../../output/message.js';
import { clip, fitted } from '../../output/text.js';
import { patchPaths } from './commands.js';
import { one } from './target.js';

const endedIn = ({ policy }: Autoscaler): ScalingPolicy[] => (policy.chain ?? []).filter(hasEnded);

/** The ids of the ended entries in an autoscaler's Chain, as text. Empty if there are none. */
export const endedEntries = (autoscaler: Autoscaler): string =>
  fitted(
    endedIn(autoscaler).map(({ id = '' }) => `"${clip(id, 40)}"`),
    80,
  );

export const describeDrop = (autoscaler: Autoscaler): string =>
  `Drop the ended Schedule ${endedEntries(autoscaler)} from ${autoscaler.namespace}/${autoscaler.name} for good, or Agones refuses the pause`;

/** These steps must come before any other patch of the autoscaler. */
export function dropEndedSteps(autoscaler: Autoscaler): Step[] {
  const { name, policy } = autoscaler;
  const ended = endedIn(autoscaler).map((entry) => ({
    entry,
    path: `/spec/policy/chain/${policy.chain?.indexOf(entry)}`,
  }));
  if (ended.length === 0) return [];
  // The `test` operation fails the patch if the entry has been moved or given a new end since it was read.
  const operations = ended.toReversed().flatMap(({ entry, path }) => [
    { op: 'test', path: `${path}/schedule/between/end`, value: entry.schedule?.between?.end },
    { op: 'remove', path },
  ]);
  const text = [
    `Agones refuses any change to FleetAutoscaler ${name} while its Chain has a Schedule that has ended.`,
    `This drops ${endedEntries(autoscaler)} from the Chain for good, and can be run only once.`,
  ];
  return [{ text, commands: [patchPaths(one(autoscalers, autoscaler), operations)] }];
}

/** Warns that a patch which is pasted later will be refused once the next Schedule has ended. */
export function nextEndNotes({ name, policy }: Autoscaler): string[] {
  const next = Math.min(
    ...windowsOf(policy)
      .map(({ end }) => end)
      .filter((end) => end >= Date.now()),
  );
  if (next === Infinity) return [];
  return [
    `After ${new Date(next).toISOString()}, first remove the ended Schedule from ${name}, or Agones refuses this.`,
  ];
}
