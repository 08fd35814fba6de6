// A plan is what to do, in order. Denials and `plan` print its steps, and `teardown` carries out its actions.
import type { Action } from './actions/action.js';
import type { Step } from '../output/message.js';

export interface Stage extends Step {
  actions?: Action[];
  /** The stages after it must not go on until the reader has done this. */
  needsPerson?: true;
  /** It removes an install's objects one by one, which takes a line for each kind. */
  byObject?: boolean;
  /** What is left for the reader once `teardown` has ended. */
  note?: string;
}

export type Plan = Stage[];

/** A step that is printed as it is carried out. There is none if there is nothing to do. */
export const stageOf = (text: string[], actions: Action[], rest: Partial<Stage> = {}): Plan =>
  actions.length > 0
    ? [{ text, commands: actions.flatMap(({ commands = [] }) => commands), actions, ...rest }]
    : [];

export const actionsOf = (plan: Plan): Action[] => plan.flatMap(({ actions = [] }) => actions);

export const stepsOf = (plan: Plan): Step[] => plan.filter(({ text }) => text.length > 0);
