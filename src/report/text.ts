// The tally in words: who would be denied what, the fix for each, and whether enforcing is safe.
import { renderStep, say, type Paint, type Step } from '../output/message.js';
import { clip, counted, printable } from '../output/text.js';
import { RULES } from '../rules/index.js';
import { HOURS_NEEDED, isDenial, type Row, type Tally } from './tally.js';

export function renderTally(tally: Tally, paint: Paint): string {
  const rows = tally.rows();
  const [denials, forNow] = [rows.filter(isDenial), rows.filter((row) => !isDenial(row))];
  const section = (title: string, some: Row[]): string[] =>
    some.length > 0 ? [paint('bold', title), ...some.flatMap((row) => renderRow(row, paint)), ''] : [];
  return [
    ...section('Denied under enforce:', denials),
    ...section('Passed only because the autoscaler was not active, as outside its Schedule:', forNow),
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

function renderRow(row: Row, paint: Paint): string[] {
  const { rule, user, object, count, last, decision } = row;
  const already = decision === 'deny' ? ', denied already' : '';
  return [
    printable(
      `  ${clip(user, 200)} on ${clip(object, 400)}: rule ${clip(rule, 40)}, ${counted(count, 'time')}${already}, last at ${clip(last, 40)}`,
    ),
    ...renderStep(fixFor(row), '    ', { paint }),
  ];
}

function fixFor({ rule, user, object, writer }: Row): Step {
  const [kind = '', ...names] = object.split('/');
  const [name, namespace] = names.toReversed();
  const isSound = names.length <= 2 && names.every((text) => /^[a-z0-9][a-z0-9.-]{0,252}$/.test(text));
  const denial = { user, writer, object: name && isSound ? { kind, name, namespace } : undefined };
  return (
    RULES.find((each) => each.name === rule)?.fix(denial) ??
    say('This rule is of a later release. Its denial gives the fix.')
  );
}
