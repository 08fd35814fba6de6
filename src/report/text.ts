// The tally in words: who would be denied what, the fix for each, and whether enforcing is safe.
import { renderStep, type Paint } from '../output/message.js';
import { clip, counted, printable } from '../output/text.js';
import { exemptStep, fixFor, mayBeBackend } from './fixes.js';
import { HOURS_NEEDED, isDenial, MAX_ROWS, OTHERS, type Row, type Tally } from './tally.js';

export function renderTally(tally: Tally, paint: Paint): string {
  const rows = tally.rows();
  const [denials, allowedWhileInactive] = [rows.filter(isDenial), rows.filter((row) => !isDenial(row))];
  const isBackend = ({ user, verdict }: Row): boolean => user !== OTHERS && mayBeBackend(verdict);
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint('bold', title), ...lines, ''] : [];
  const withFix = (row: Row): string[] => [
    describe(row),
    ...renderStep(fixFor({ ...row.verdict, object: row.object }), '    ', { paint }),
  ];
  const moves = tally.wouldMove.size;
  return [
    ...section('Denied under enforce:', denials.filter((row) => !isBackend(row)).flatMap(withFix)),
    ...section('ServiceAccounts that are denied deleting a match:', backends(denials.filter(isBackend))),
    ...section(
      'Passed only because the autoscaler was not active, as outside its Schedule:',
      allowedWhileInactive.flatMap(withFix),
    ),
    ...(moves > 0
      ? [
          `Enforcing would have moved ${moves < MAX_ROWS ? '' : 'at least '}${counted(moves, 'idle server')} off nodes that were being drained.`,
          'To move a server, the guard deletes it, and its Fleet makes a new one on another node. No match ends.',
        ]
      : []),
    ...(tally.unchecked > 0
      ? [
          `${counted(tally.unchecked, 'request')} could not be checked, and may hide a denial. Run: agones-guard doctor`,
        ]
      : []),
    ...(tally.lost > 0
      ? [
          `${counted(tally.lost, 'line')} could not be read (cut, dropped or in another form), and may hide a denial.`,
        ]
      : []),
    conclusion(tally, paint),
  ].join('\n');
}

function conclusion(tally: Tally, paint: Paint): string {
  const rows = tally.rows();
  const times = tally.first && printable(` from ${clip(tally.first, 40)} to ${clip(tally.last, 40)}`);
  const span = counted(tally.verdicts, 'verdict') + times;
  const denied = rows.filter(isDenial).reduce((sum, { count }) => sum + count, 0);
  const until = rows.length > 0 ? ', until those autoscalers are active' : '';
  const minutes = Math.floor(tally.hours() * 60);
  const covered = minutes < 120 ? counted(minutes, 'minute') : counted(Math.floor(tally.hours()), 'hour');
  return {
    denials: `${paint('red', 'Not yet safe to enforce:')} it denies ${counted(denied, 'request')}, among ${span}.`,
    incomplete: `${paint('red', 'Cannot tell:')} no denial shows among ${span}, but the log has gaps.`,
    'too-short':
      `${paint('bold', 'No denial so far')}${until}, among ${span}.\n` +
      `That covers only ${minutes > 0 ? covered : 'a moment'}. Run this again on ${HOURS_NEEDED} hours of log before you enforce.`,
    safe: `${paint('green', 'Safe to enforce')}${until}: it denies nothing among ${span}.`,
  }[tally.result()];
}

/** A backend deletes each server once, so it gets one line for all of them. */
function backends(rows: Row[]): string[] {
  const byUser = new Map<string, Row>();
  for (const row of rows) {
    const known = byUser.get(row.user) ?? { ...row, count: 0 };
    const object = known.count > 0 ? 'several servers' : row.object;
    const last = known.last > row.last ? known.last : row.last;
    byUser.set(row.user, { ...known, object, last, count: known.count + row.count });
  }
  if (byUser.size === 0) return [];
  return [...[...byUser.values()].map(describe), ...renderStep(exemptStep([...byUser.keys()]), '    ', {})];
}

function describe({ rule, user, object, count, last, decision }: Row): string {
  const already = decision === 'deny' ? ', denied already' : '';
  return printable(
    `  ${clip(user, 200)} on ${clip(object, 400)}: rule ${clip(rule, 40)}, ${counted(count, 'time')}${already}, last at ${clip(last, 40)}`,
  );
}
