// A plan is what to do, in order. Denials and `plan` print it, and `teardown` carries it out.
import type { Action } from './actions/action.js';
import type { Games } from '../agones/games.js';
import type { Command } from '../output/command.js';
import type { Step } from '../output/message.js';
import { operatorsOf } from './owners.js';

export interface Stage {
  text: string[];
  actions: Action[];
}

/** What only the reader can do. With `needsPerson`, the stages after it must not go on without that. */
export interface Advice extends Step {
  needsPerson?: true;
}

export type Plan = (Stage | Advice)[];

export const isStage = (part: Stage | Advice): part is Stage => 'actions' in part;

export const actionsOf = (plan: Plan): Action[] => plan.filter(isStage).flatMap(({ actions }) => actions);

export const needsPerson = (plan: Plan): Advice | undefined =>
  plan.find((part): part is Advice => !isStage(part) && part.needsPerson === true);

/** A stage with nothing to paste is left out. */
export const stepsOf = (plan: Plan): Step[] =>
  plan.flatMap((part) => {
    if (!isStage(part)) return [part];
    const commands = part.actions.flatMap((action) => action.commands);
    return commands.length > 0 ? [{ text: part.text, commands }] : [];
  });

/** The `teardown` that carries out just this plan. Undefined where it would refuse. */
export function shortcutFor(plan: Plan, games: Games, ...args: string[]): Command | undefined {
  const refuses = games.noController || needsPerson(plan) || operatorsOf(games).length > 0;
  return refuses ? undefined : [['agones-guard', 'teardown', ...args]];
}
