// Agones refuses every update of an autoscaler while it has a Schedule that has ended.
import { autoscalers, type Autoscaler } from '../../agones/autoscalers.js';
import { hasEnded, windowsOf, type ScalingPolicy } from '../../agones/policies.js';
import type { Step } from '../../output/message.js';
import { clip, fitted } from '../../output/text.js';
import { patchPaths } from './commands.js';
import { one } from './target.js';

const endedIn = ({ policy }: Autoscaler): ScalingPolicy[] => (policy.chain ?? []).filter(hasEnded);

/** The ids of its Chain's entries that have to go before it can be changed. */
export const endedEntries = (autoscaler: Autoscaler): string =>
  fitted(
    endedIn(autoscaler).map(({ id = '' }) => `"${clip(id, 40)}"`),
    80,
  );

/** To come before any patch of it. */
export function dropEndedSteps(autoscaler: Autoscaler): Step[] {
  const { name, policy } = autoscaler;
  const ended = endedIn(autoscaler).map((entry) => ({
    entry,
    path: `/spec/policy/chain/${policy.chain?.indexOf(entry)}`,
  }));
  if (ended.length === 0) return [];
  // With the test, a late paste cannot remove an entry that has taken its place, or been given a new end.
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

/** For a patch that is pasted later. */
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
