// What `doctor` found, as text and as JSON.
import { groupBy } from '../../collections.js';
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
  /** Findings with the same id and the same `alike` are shown as one. */
  alike?: string;
  /** The Fleet that the object belongs to, where the object is not itself a Fleet. */
  fleet?: string;
  /** Waiting will not cure it, so `wait` gives up. */
  needsRepair?: boolean;
}

export interface Note {
  text: string;
  alike?: string;
  steps: Step[];
}

/** A check that could not run, or only in part. */
export interface Skipped {
  id: string;
  /** `privileged` means that the check needs a write or a Secret. The other codes say why a read failed. */
  code: 'privileged' | Problem;
  reason: string;
}

export interface Report {
  findings: Finding[];
  skipped: Skipped[];
  notes: Note[];
  /** Each Fleet's answer to "Can players get a server?". Undefined if that could not be read. */
  fleets?: { object: string; state: 'serving' | 'full' | 'parked' | 'not-serving' }[];
}

/** As in "45s", "12m" or "3h". */
export function ageOf(time: number): string {
  const ms = Date.now() - time;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 2) return `${Math.max(0, Math.floor(ms / 1000))}s`;
  if (minutes < 120) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** A group of up to this many similar items is shown one by one. */
const SHOWN_ALIKE = 2;

/** Groups items that have the same key. The first of each group is the one shown in full. */
function folded<T>(items: T[], keyOf: (item: T) => string | undefined): [T, ...T[]][] {
  const groups = groupBy(items, (item) => keyOf(item) ?? item);
  return [...groups.values()].flatMap((group) =>
    group.length > SHOWN_ALIKE ? [group] : group.map((item): [T] => [item]),
  );
}

export const rootOf = (finding: Finding): Finding => (finding.causedBy ? rootOf(finding.causedBy) : finding);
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

/** The lines of each finding. Symptoms stand under their cause, and one finding stands for many that are alike. */
export function renderFindings(findings: Finding[], options: Required<RenderOptions>): string[][] {
  const roots = findings.filter(({ causedBy }) => !causedBy);
  const groups = folded(roots, ({ id, severity, alike }) => alike && `${id} ${severity} ${alike}`);
  return groups.map((group) => renderGroup(group, findings, options));
}

/** "No findings" alone must mean that players can get a server, so this counts the Fleets where they cannot. */
function describeFleets({ fleets = [], findings }: Report): string {
  const named = new Set(findings.map(({ object }) => object));
  const full = fleets.filter(({ state }) => state === 'full').length;
  const starting = fleets.filter(({ state, object }) => state === 'not-serving' && !named.has(object)).length;
  return (
    (full > 0 ? ` ${counted(full, 'Fleet is', 'Fleets are')} full.` : '') +
    (starting > 0
      ? ` ${counted(starting, 'Fleet has', 'Fleets have')} no server for players yet, and may be starting.`
      : '')
  );
}

export function renderReport(overview: string[], report: Report, options: Required<RenderOptions>): string {
  const { findings, skipped, notes } = report;
  const { paint } = options;
  const roots = findings.filter(({ causedBy }) => !causedBy);
  const sections = [
    ...renderFindings(findings, options),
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
  const isClear = findings.length + skipped.length === 0;
  sections.push([(isClear ? paint('green', summary) : summary) + describeFleets(report) + unknown]);
  return [overview.map(printable), ...sections]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

export function findingAsJson(
  { id, severity, object, cause, steps }: Finding,
  target: ClusterChoice,
): object {
  return { id, severity, object, cause, steps: steps.map((step) => stepAsJson(step, target)) };
}

/** As in Kubernetes's own JSON, an empty optional list is left out. */
export function reportAsJson(
  { findings, skipped, notes, fleets = [] }: Report,
  target: ClusterChoice,
): object {
  const withoutServer = fleets.filter(({ state }) => state === 'full' || state === 'not-serving');
  return {
    findings: findings.map((finding) => findingAsJson(finding, target)),
    ...(withoutServer.length > 0 && { fleets: withoutServer }),
    ...(skipped.length > 0 && { skipped: skipped.map(({ id, reason }) => ({ id, reason })) }),
    ...(notes.length > 0 && { notes: notes.map((note) => noteAsText(note, target)) }),
  };
}

const noteAsText = ({ text, steps }: Note, target: ClusterChoice): string =>
  [text, ...steps.map((step) => stepAsJson({ ...step, drafts: step.commands }, target).text)].join(' ');
