// The tally in words: who would be denied what, the fix for each, and whether enforcing is safe.
import { ALLOW_DELETION, KEEP_REPLICAS } from '../names.js';
import { renderStep, type Paint } from '../output/message.js';
import { clip, counted, printable } from '../output/text.js';
import { say, type Step } from '../plan/action.js';
import { printStep } from '../plan/commands.js';
import { keepStep } from '../rules/fleet/keep.js';
import { isPodAutoscaler } from '../rules/fleet/writer.js';
import { WHEN_IDLE } from '../rules/namespace/when-idle.js';
import { isDenial, type Row, type Tally } from './tally.js';

export function renderTally(tally: Tally, paint: Paint): string {
  const rows = tally.rows();
  const [denials, forNow] = [rows.filter(isDenial), rows.filter((row) => !isDenial(row))];
  const section = (title: string, some: Row[]): string[] =>
    some.length > 0 ? [paint('bold', title), ...some.flatMap((row) => renderRow(row, paint)), ''] : [];
  const span = printable(`${counted(tally.verdicts, 'verdict')} from ${tally.first} to ${tally.last}`);
  const total = denials.reduce((sum, { count }) => sum + count, 0);
  return [
    ...section('Denied under enforce:', denials),
    ...section('Passed only because the autoscaler was not active, as outside its Schedule:', forNow),
    ...(tally.unchecked > 0
      ? [`${counted(tally.unchecked, 'request')} could not be checked, and may hide a denial.`]
      : []),
    ...(tally.cut > 0 ? [`${counted(tally.cut, 'cut line')} could not be read, and may hide a denial.`] : []),
    total > 0
      ? `${paint('red', 'Not yet safe to enforce:')} it denies ${counted(total, 'request')}, among ${span}.`
      : `${paint('green', 'Safe to enforce')}${forNow.length > 0 ? ', until those autoscalers are active' : ''}: it denies nothing among ${span}.`,
  ].join('\n');
}

function renderRow(row: Row, paint: Paint): string[] {
  const { rule, user, object, count, last, decision } = row;
  const already = decision === 'deny' ? ', denied already' : '';
  return [
    printable(
      `  ${clip(user, 200)} on ${clip(object, 400)}: rule ${clip(rule, 40)}, ${counted(count, 'time')}${already}, last at ${clip(last, 40)}`,
    ),
    ...renderStep(printStep(fixFor(row)), '    ', { paint }),
  ];
}

function fixFor({ rule, user, object, writer }: Row): Step {
  const [kind, namespace = '', name = ''] = object.split('/');
  const isName = (text: string): boolean => /^[a-z0-9][a-z0-9.-]{0,252}$/.test(text);
  const fleet = kind === 'Fleet' && isName(namespace) && isName(name);
  if (rule === 'fleet') {
    if (writer === 'by-hand') return say('Change the autoscaler instead. The denial gives the commands.');
    if (isPodAutoscaler(user)) return say('Remove the HorizontalPodAutoscaler, or the FleetAutoscaler.');
    return fleet
      ? keepStep({ name, namespace })
      : say(`Set the annotation ${KEEP_REPLICAS}=true on its Fleets.`);
  }
  if (rule === 'namespace' && isName(namespace))
    return say(
      `Run \`agones-guard teardown ${namespace}\` instead, or set ${ALLOW_DELETION}=${WHEN_IDLE} on it.`,
    );
  if (fleet) return say(`Run \`agones-guard teardown ${namespace} --fleet ${name}\` first.`);
  return say(
    rule === 'match' ? 'Let its matches end first.' : 'Remove the games first, with `agones-guard teardown`.',
  );
}
