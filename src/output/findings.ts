// What `doctor` found, as text and as JSON.
import type { ClusterChoice } from './command.js';
import { renderSteps, stepAsJson, type RenderOptions, type Step } from './message.js';
import { counted, printable } from './text.js';

export interface Finding {
  id: string;
  severity: 'error' | 'warning';
  /** Kind/name, or Kind/namespace/name. */
  object: string;
  cause: string;
  steps: Step[];
}

export interface Report {
  /** For people only. */
  overview: string[];
  findings: Finding[];
  skipped: { id: string; reason: string }[];
  notes: string[];
}

export function renderReport(
  { overview, findings, skipped, notes }: Report,
  options: Required<RenderOptions>,
): string {
  const { paint } = options;
  const sections = findings.map(({ id, severity, object, cause, steps }) => [
    `${paint(severity === 'error' ? 'red' : 'yellow', severity)} ${paint('bold', id)} ${printable(object)}`,
    printable(cause),
    ...renderSteps(steps, options),
  ]);
  sections.push(
    skipped.map(({ id, reason }) => `${paint('yellow', 'skipped')} ${id}: ${printable(reason)}`),
    notes.map((note) => `note: ${printable(note)}`),
  );
  const unknown =
    skipped.length > 0 ? ` ${counted(skipped.length, 'check')} could not run, so there may be more.` : '';
  const summary =
    findings.length > 0
      ? `${counted(findings.length, 'finding')}.${findings.length > 1 ? ' Root causes come first.' : ''}`
      : 'No findings.';
  sections.push([findings.length + skipped.length === 0 ? paint('green', summary) : summary + unknown]);
  return [overview.map(printable), ...sections]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

/** As in Kubernetes's own JSON, an empty optional list is left out. */
export function reportAsJson({ findings, skipped, notes }: Report, target: ClusterChoice): object {
  return {
    findings: findings.map((finding) => ({
      ...finding,
      steps: finding.steps.map((step) => stepAsJson(step, target)),
    })),
    ...(skipped.length > 0 && { skipped }),
    ...(notes.length > 0 && { notes }),
  };
}
