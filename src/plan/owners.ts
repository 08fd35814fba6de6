// Flux, Argo CD and operators put back what is removed, so they are stopped first.
import type { Games } from '../agones/games.js';
import { seenIn } from '../kubernetes/client/unread.js';
import { describeOwner, type GitOpsOwner, type ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { say, type Step } from '../output/message.js';
import { fitted, unique } from '../output/text.js';

/** The room on a denial's line for a list of names. */
export const NAMES_WIDTH = 76;

export const ownedGames = ({ fleets, autoscalers, servers }: Games): ObjectInfo[] => [
  ...seenIn(fleets),
  ...seenIn(autoscalers),
  // A set's servers may have copied such labels from their template.
  ...seenIn(servers).filter(({ set }) => !set),
];

export function ownersOf(objects: ObjectInfo[]): GitOpsOwner[] {
  const found = new Map<string, GitOpsOwner>();
  for (const { owner } of objects) if (owner) found.set(describeOwner(owner), owner);
  return [...found.values()];
}

export const operatorsOf = ({ fleets, autoscalers }: Games): string[] =>
  unique([...seenIn(fleets), ...seenIn(autoscalers)].flatMap(({ operator }) => operator ?? []));

/** A plain deletion of the owner would take the Fleet with it, and the garbage collector is never denied. */
export const STOP_OPERATOR =
  'Stop its operator, or delete it with --cascade=orphan. A plain deletion of it ends the matches';

export function ownerAdvice(objects: ObjectInfo[], games: Games, width: number): Step[] {
  const [owners, operators] = [ownersOf(objects), operatorsOf(games)];
  const effect = owners.length > 1 ? 'they put' : 'it puts';
  const suspend = `Suspend ${fitted(owners.map(describeOwner), width)} first, or ${effect} everything back.`;
  const parents =
    'Suspend any parent Kustomization, Application or ApplicationSet before that, or it undoes this.';
  return [
    ...(owners.length > 0 ? [say(`${suspend} ${parents}`)] : []),
    ...(operators.length > 0
      ? [say(`${fitted(operators, width)} owns these games, and puts them back. ${STOP_OPERATOR}.`)]
      : []),
  ];
}
