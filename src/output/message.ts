// The one renderer: the webhook, `plan` and `doctor` all print their steps through it.
import { isPlain, renderCommand, type ClusterChoice, type Command } from './command.js';
import { printable } from './text.js';

export interface Step {
  /** One line each. None starts with a program's name, so that only commands look like commands. */
  text: string[];
  commands: Command[];
  /** Commands that the reader must complete. They are shown in backticks, as part of the text. */
  drafts?: Command[];
  /** Caveats, which follow the commands that they are about. */
  after?: string[];
}

/** A step that has no command. */
export const say = (...text: string[]): Step => ({ text, commands: [] });

const NOTHING_DELETED = 'Nothing was deleted from it. If this was a slip, there is nothing to do.';
/** It speaks of one object, since the same command may have deleted others. */
export const notDeleted = (kind: string): Step =>
  say(`This ${kind} was not deleted. If this was a slip, there is nothing to do.`);

/** A denial, in the order in which it is read. */
export interface Message {
  /** What was refused, and why. Its first line follows kubectl's own prefix. */
  problem: string[];
  /** How things stand, and what to do after a slip. `NOTHING_DELETED` if absent. */
  outcome?: Step;
  /** What the steps remove or change. */
  lead?: string;
  steps: Step[];
  /** The one command that does what the steps do. */
  shortcut?: Command;
  /** Absent if the denial cannot be overridden. */
  override?: Step;
  /** For an object of a Helm release: `helm uninstall` prints these, and hides the rest. Each takes a line. */
  warnings?: string[];
  /** The most lines that it may take, `MAX_LINES` if absent. Blank lines are the first to give way. */
  maxLines?: number;
  /** Leaves out the blank lines, for a message that comes several times among other output. */
  compact?: boolean;
}

export const MAX_LINES = 14;

export type Paint = (style: 'red' | 'yellow' | 'green' | 'cyan' | 'bold', text: string) => string;

export interface RenderOptions {
  /** The cluster that was read. The webhook cannot know it. */
  target?: ClusterChoice;
  paint?: Paint;
}

/** With a `target`, the text is for `plan`: nothing has been refused yet, and the commands name their cluster. */
export function renderMessage(message: Message, options: RenderOptions = {}): string {
  const { problem, outcome = say(NOTHING_DELETED), lead, steps, shortcut, override } = message;
  const isRefusal = !options.target;
  const plain = (step: Step): string[] => renderStep(step, '', options);
  const paragraphs = [
    [...problem.map(printable), ...(isRefusal ? plain(outcome) : [])],
    [
      ...(lead ? [printable(lead)] : []),
      ...(steps.length > 1 ? renderSteps(steps, options) : steps.flatMap(plain)),
      ...(shortcut ? plain({ text: steps.length > 0 ? [SHORTCUT] : [], commands: [shortcut] }) : []),
    ],
    override ? plain({ after: isRefusal ? [RETRY] : [], ...override }) : [],
  ].flatMap((lines) => (lines.length > 0 ? lines.join('\n') : []));
  const spaced = paragraphs.join('\n\n');
  const hasRoom = !isRefusal || (!message.compact && isShortEnough(spaced, message));
  const text = hasRoom ? spaced : paragraphs.join('\n');
  // Helm 4 joins two denials with " && ", which must not land on a command.
  return isRefusal && text.split('\n').at(-1)?.startsWith(COMMAND_INDENT) ? `${text}\n` : text;
}

const denialTexts = new WeakMap<Message, string>();

/**
 * Renders a denial only once, although a rule measures it with `fits` before it is sent. Do not change it
 * afterwards.
 */
export function renderDenial(message: Message): string {
  const text = denialTexts.get(message) ?? renderMessage(message);
  denialTexts.set(message, text);
  return text;
}

export const RETRY = 'Then run your command again. The override stays until you remove it.';
const SHORTCUT = 'Or have one command do the same. It shows its plan, and asks first:';
const COMMAND_INDENT = '     ';

const isShortEnough = (text: string, { maxLines = MAX_LINES, warnings = [] }: Message): boolean =>
  text.split('\n').length + warnings.length <= maxLines;

/** Whether a denial keeps to its line limit, and has only commands that a person would type. */
export const fits = (message: Message): boolean =>
  isShortEnough(renderDenial(message), message) &&
  message.steps.every(({ commands }) => commands.every(isPlain));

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
    ...step.commands.map((command) => COMMAND_INDENT + paint('cyan', renderCommand(command, target))),
    ...(step.after ?? []).map((line) => indent + printable(line)),
  ];
}

const textOf = ({ text, drafts = [] }: Step, target?: ClusterChoice): string[] => [
  ...text,
  ...drafts.map((draft) => `\`${renderCommand(draft, target)}\``),
];

export const stepAsJson = (step: Step, target: ClusterChoice): { text: string; commands: string[] } => ({
  text: [...textOf(step, target), ...(step.after ?? [])].join(' '),
  commands: step.commands.map((command) => renderCommand(command, target)),
});
