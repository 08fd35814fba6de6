// The one renderer: the webhook, `plan` and `doctor` all print their steps through it.
import type { ClusterChoice } from '../cluster/kubeconfig.js';
import { renderCommand, type Step } from './command.js';
import { printable } from './text.js';

export interface Explanation {
  /** What is wrong. Its first line follows kubectl's own prefix. */
  problem: string[];
  /** The line that leads into the steps. */
  lead: string;
  steps: Step[];
  override: Step;
}

export type Paint = (style: 'red' | 'yellow' | 'green' | 'cyan' | 'bold', text: string) => string;

export interface RenderOptions {
  /** The cluster that was read. The webhook cannot know it. */
  target?: ClusterChoice;
  paint?: Paint;
}

const CONTEXT_HINT = 'If you used --context, add the same to every kubectl (for helm: --kube-context).';

export function renderExplanation(
  { problem, lead, steps, override }: Explanation,
  options: RenderOptions = {},
): string {
  return [
    ...problem.map(printable),
    '',
    printable(lead),
    ...(options.target ? [] : [CONTEXT_HINT]),
    ...renderSteps(steps, options),
    '',
    ...renderStep(override, '', options),
  ].join('\n');
}

export const renderSteps = (steps: Step[], options: RenderOptions): string[] =>
  steps.flatMap((step, index) => renderStep(step, `${index + 1}. `, options));

function renderStep(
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

const textOf = ({ text, draft }: Step, target?: ClusterChoice): string[] =>
  draft ? [...text, `\`${renderCommand(draft, target)}\``] : text;

export const stepAsJson = (step: Step, target: ClusterChoice): { text: string; commands: string[] } => ({
  text: textOf(step, target).join(' '),
  commands: step.commands.map((command) => renderCommand(command, target)),
});
