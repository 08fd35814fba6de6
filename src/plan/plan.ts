// A plan is what to do, in order. Denials and `plan` print its steps, and `teardown` carries out its actions.
import type { Action } from './actions/action.js';
import type { Step } from '../output/message.js';

export interface Stage extends Step {
  actions?: Action[];
  /** The reader must do this by hand before any later stage, so `teardown` refuses the plan. */
  needsPerson?: true;
  /** The stage removes an install's objects one by one, which takes a line for each kind. */
  byObject?: boolean;
  /** Advice that `teardown` prints after it has finished. */
  note?: string;
}

export type Plan = Stage[];

/** A stage whose printed commands are those of its actions. With no actions, there is no stage. */
export const stageOf = (text: string[], actions: Action[], rest: Partial<Stage> = {}): Plan =>
  actions.length > 0
    ? [{ text, commands: actions.flatMap(({ commands = [] }) => commands), actions, ...rest }]
    : [];

export const actionsOf = (plan: Plan): Action[] => plan.flatMap(({ actions = [] }) => actions);

export const stepsOf = (plan: Plan): Step[] => plan.filter(({ text }) => text.length > 0);
