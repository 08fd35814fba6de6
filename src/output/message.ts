// The one renderer: the webhook, `plan` and `doctor` all print their steps through it.
import { renderCommand, type ClusterChoice, type Command } from './command.js';
import { printable } from './text.js';

export interface Step {
  /** One line each. None starts with a program's name, so that only commands look like commands. */
  text: string[];
  commands: Command[];
  /** Commands that the reader must complete. They are shown in backticks, as part of the text. */
  drafts?: Command[];
}

/** A step that has no command. */
export const say = (...text: string[]): Step => ({ text, commands: [] });

export interface Message {
  /** What is wrong. Its first line follows kubectl's own prefix. */
  problem: string[];
  /** The line that leads into the steps. */
  lead: string;
  /** The one command that does what the steps do. */
  shortcut?: Command;
  steps: Step[];
  /** Absent where there is no way round. */
  override?: Step;
  /** Leaves out the blank lines, for a message that comes several times among other output. */
  compact?: boolean;
}

export type Paint = (style: 'red' | 'yellow' | 'green' | 'cyan' | 'bold', text: string) => string;

export interface RenderOptions {
  /** The cluster that was read. The webhook cannot know it. */
  target?: ClusterChoice;
  paint?: Paint;
}

const CONTEXT_HINT = 'If you used --context, add the same to every kubectl (for helm: --kube-context).';

export function renderMessage(
  { problem, lead, shortcut, steps, override, compact }: Message,
  options: RenderOptions = {},
): string {
  return [
    ...problem.map(printable),
    '',
    ...(shortcut
      ? [`One command does it all, and ends no match: ${renderCommand(shortcut, options.target)}`]
      : []),
    printable(lead),
    ...(options.target ? [] : [CONTEXT_HINT]),
    ...renderSteps(steps, options),
    ...(override ? ['', ...renderStep(override, '', options)] : []),
  ]
    .filter((line) => line !== '' || !compact)
    .join('\n');
}

export const renderSteps = (steps: Step[], options: RenderOptions): string[] =>
  steps.flatMap((step, index) => renderStep(step, `${index + 1}. `, options));

export function renderStep(
  step: Step,
  label: string,
  { target, paint = (_style, text) => text }: RenderOptions,
): string[] {
  const indent = ' '.repeat(label.length);
  return [
    ...textOf(step, target).map((line, index) => (index === 0 ? label : indent) + printable(line)),
    ...step.commands.map((command) => `     ${paint('cyan', renderCommand(command, target))}`),
  ];
}

const textOf = ({ text, drafts = [] }: Step, target?: ClusterChoice): string[] => [
  ...text,
  ...drafts.map((draft) => `\`${renderCommand(draft, target)}\``),
];

export const stepAsJson = (step: Step, target: ClusterChoice): { text: string; commands: string[] } => ({
  text: textOf(step, target).join(' '),
  commands: step.commands.map((command) => renderCommand(command, target)),
});
