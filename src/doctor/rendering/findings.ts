// What `doctor` found, as text and as JSON.
import type { Problem } from '../../kubernetes/client/call.js';
import type { ClusterChoice } from '../../output/command.js';
import { renderStep, renderSteps, stepAsJson, type RenderOptions, type Step } from '../../output/message.js';
import { counted, fitted, printable } from '../../output/text.js';

export interface Finding {
  id: string;
  severity: 'error' | 'warning';
  /** Kind/name, or Kind/namespace/name. */
  object: string;
  cause: string;
  steps: Step[];
  /** The finding whose repair clears this one too. */
  causedBy?: Finding;
  /** The same for findings of one id that differ only in their object. */
  alike?: string;
}

export interface Note {
  text: string;
  alike?: string;
  steps: Step[];
}

/** A check that could not run, or only in part. */
export interface Skipped {
  id: string;
  /** `privileged`: it was refused a write or a Secret, as any read-only account is. The others are reads that failed. */
  code: 'privileged' | Problem;
  reason: string;
}

export interface Report {
  findings: Finding[];
  skipped: Skipped[];
  notes: Note[];
}

/** As in "45s", "12m" or "3h". */
export function ageOf(time: number): string {
  const ms = Date.now() - time;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 2) return `${Math.max(0, Math.floor(ms / 1000))}s`;
  if (minutes < 120) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** Up to this many that are alike are each shown in full. */
const SHOWN_ALIKE = 2;

/** Each item with those that it stands for, in their order. */
function folded<T>(items: T[], keyOf: (item: T) => string | undefined): [T, ...T[]][] {
  const groups = new Map<unknown, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item) ?? item;
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()].flatMap((group) =>
    group.length > SHOWN_ALIKE ? [group] : group.map((item): [T] => [item]),
  );
}

const rootOf = (finding: Finding): Finding => (finding.causedBy ? rootOf(finding.causedBy) : finding);
const objectsOf = (findings: Finding[]): string =>
  printable(
    fitted(
      findings.map(({ object }) => object),
      160,
    ),
  );

function renderGroup(
  group: [Finding, ...Finding[]],
  all: Finding[],
  options: Required<RenderOptions>,
): string[] {
  const [{ id, severity, object, cause, steps }, ...others] = group;
  const { paint } = options;
  const symptoms = all.filter((finding) => finding.causedBy && group.includes(rootOf(finding)));
  return [
    `${paint(severity === 'error' ? 'red' : 'yellow', severity)} ${paint('bold', id)} ${printable(object)}`,
    printable(cause),
    ...folded(symptoms, (each) => each.id).map((same) => `  It causes ${same[0].id}: ${objectsOf(same)}`),
    ...renderSteps(steps, options),
    ...(others.length > 0
      ? [
          `The same goes for ${counted(others.length, 'more', 'more')}: ${objectsOf(others)}.`,
          'For their own details and commands, add --fleet, --namespace or --output json.',
        ]
      : []),
  ];
}

/** Symptoms stand under their cause, and one finding stands for many that are alike. */
export function renderReport(
  overview: string[],
  { findings, skipped, notes }: Report,
  options: Required<RenderOptions>,
): string {
  const { paint } = options;
  const roots = findings.filter(({ causedBy }) => !causedBy);
  const groups = folded(roots, ({ id, severity, alike }) => alike && `${id} ${severity} ${alike}`);
  const sections = [
    ...groups.map((group) => renderGroup(group, findings, options)),
    skipped.map(({ id, reason }) => `${paint('yellow', 'skipped')} ${id}: ${printable(reason)}`),
    folded(notes, ({ alike }) => alike).flatMap(([{ text, steps }, ...others]) => [
      `note: ${printable(text)}${others.length > 0 ? ` (--output json has ${counted(others.length, 'more note')} like it.)` : ''}`,
      ...steps.flatMap((step) => renderStep(step, '   ', options)),
    ]),
  ];
  const symptoms = findings.length - roots.length;
  const unknown =
    skipped.length > 0 ? ` ${counted(skipped.length, 'check')} could not run, so there may be more.` : '';
  const summary =
    findings.length > 0
      ? `${counted(roots.length, 'finding')}${symptoms > 0 ? `, with ${counted(symptoms, 'symptom')}` : ''}.`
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
    findings: findings.map(({ id, severity, object, cause, steps }) => ({
      id,
      severity,
      object,
      cause,
      steps: steps.map((step) => stepAsJson(step, target)),
    })),
    ...(skipped.length > 0 && { skipped: skipped.map(({ id, reason }) => ({ id, reason })) }),
    ...(notes.length > 0 && { notes: notes.map((note) => noteAsText(note, target)) }),
  };
}

const noteAsText = ({ text, steps }: Note, target: ClusterChoice): string =>
  [text, ...steps.map((step) => stepAsJson({ ...step, drafts: step.commands }, target).text)].join(' ');
