// Flux, Argo CD and operators put back what is removed, so they are stopped first.
import { unique } from '../collections.js';
import type { Games } from '../agones/games.js';
import { describeOwner, type GitOpsOwner, type ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { say, type Step } from '../output/message.js';
import { fitted } from '../output/text.js';

/** The room on a denial's line for a list of names. */
const NAMES_WIDTH = 76;

export type Owned = ObjectInfo & { operator?: string };

/** Leaves out a Fleet's sets and a set's servers, which may only have copied a deploy tool's labels from a template. */
export const ownedGames = ({ fleets, autoscalers, sets, servers }: Games): Owned[] => [
  ...fleets.items,
  ...autoscalers.items,
  ...sets.items.filter(({ fleet, released }) => !fleet && !released),
  ...servers.items.filter(({ set }) => !set),
];

export function ownersOf(objects: Owned[]): GitOpsOwner[] {
  const found = new Map<string, GitOpsOwner>();
  for (const { owner } of objects) if (owner) found.set(describeOwner(owner), owner);
  return [...found.values()];
}

export const operatorsOf = (objects: Owned[]): string[] =>
  unique(objects.flatMap(({ operator }) => operator ?? []));

export const STOP_OPERATOR =
  'Stop its operator, or delete it with --cascade=orphan. Without the guard, a plain deletion of it ends the matches';

export function ownerAdvice(objects: Owned[], width = NAMES_WIDTH): Step[] {
  const [owners, operators] = [ownersOf(objects), operatorsOf(objects)];
  const effect = owners.length > 1 ? 'they put' : 'it puts';
  const suspend = `Suspend ${fitted(owners.map(describeOwner), width)} first, or ${effect} everything back.`;
  const parents =
    'Suspend any parent Kustomization, Application or ApplicationSet before that, or it resumes its child.';
  return [
    ...(owners.length > 0 ? [say(`${suspend} ${parents}`)] : []),
    ...(operators.length > 0
      ? [say(`${fitted(operators, width)} owns these games, and puts them back. ${STOP_OPERATOR}.`)]
      : []),
  ];
}
