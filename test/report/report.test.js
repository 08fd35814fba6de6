import t from 'tap';
import { addInput, MAX_LINE } from '../../dist/report/input.js';
import { MAX_ROWS, Tally } from '../../dist/report/tally.js';
import { renderTally } from '../../dist/report/text.js';
import { DECISIONS } from '../../dist/rules/rule.js';

const at = (minutes) => new Date(Date.UTC(2026, 2, 1, 0, minutes)).toISOString();
const line = (fields, minutes = 0) =>
  JSON.stringify({
    level: 30,
    time: at(minutes),
    rule: 'fleet',
    decision: 'allow',
    user: 'ci',
    object: 'Fleet/games/arena',
    code: 'unchanged',
    reason: 'r',
    ...fields,
    ms: 0.4,
  });
const other = (fields) => JSON.stringify({ level: 30, time: at(0), msg: 'm', ...fields });
const DAY = [line(), line({}, 24 * 60)];
const HARMLESS = DECISIONS.filter((each) => !['deny', 'would-deny', 'unchecked'].includes(each));
const DENIED = line({ decision: 'would-deny' });

async function tallyOf(...chunks) {
  const tally = new Tally();
  await addInput(tally, chunks);
  return tally;
}
const textOf = async (lines) => renderTally(await tallyOf(lines.join('\n')), (_, text) => text);

t.test('one more line in a day that is safe', async (t) => {
  for (const [name, extra, result, lost = 0] of [
    ['would-deny', DENIED, 'denials'],
    ['deny', line({ decision: 'deny' }), 'denials'],
    ...HARMLESS.map((decision) => [decision, line({ decision }), 'safe']),
    ['unchecked', line({ decision: 'unchecked' }), 'incomplete'],
    ['a deletion that was put off', line({ decision: 'waiting', code: 'too-slow-to-check' }), 'incomplete'],
    ['an answer that came too late', line({ decision: 'unchecked', code: 'answer-too-late' }), 'incomplete'],
    ['a decision of a later release', line({ decision: 'postponed' }), 'incomplete', 1],
    ['lines that the guard dropped', other({ level: 50, lines: 7 }), 'incomplete', 7],
    ['a line without its start', DENIED.slice(-30), 'incomplete', 1],
    ['two lines run together', DENIED.slice(0, 50) + line(), 'incomplete', 1],
    ['a verdict in a string', JSON.stringify({ log: DENIED }), 'incomplete', 1],
    ['a verdict in an object', `{"jsonPayload":${DENIED}}`, 'incomplete', 1],
    ['an indented verdict', JSON.stringify(JSON.parse(DENIED), null, 2), 'incomplete', 2],
    ['a verdict in a CSV cell', `1,"${DENIED.replaceAll('"', '""')}"`, 'incomplete', 1],
    ['a verdict in UTF-16', Buffer.from(DENIED, 'utf16le').toString(), 'incomplete', 1],
    ["another line of the guard's", other({ code: 400 }), 'safe'],
    ["another program's lines", 'Defaulted container {a}\n{"level":"info","decision":"deny"}', 'safe'],
  ]) {
    const tally = await tallyOf([...DAY, extra].join('\n'));
    t.same([tally.result(), tally.lost], [result, lost], name);
  }
});

t.test('a line that is cut anywhere is lost', async (t) => {
  const missed = [];
  for (let length = 1; length < DENIED.length; length++) {
    const tally = await tallyOf([...DAY, `[pod/a/b] ${DENIED.slice(0, length)}`].join('\n'));
    if (tally.result() !== 'incomplete') missed.push(length);
  }
  t.same(missed, []);
});

t.test('only 24 hours of verdicts are called safe', async (t) => {
  for (const [lines, expected] of [
    [[line()], /^No denial so far.*\nThat covers only a moment\./],
    [[line({}, 90), line()], /^No denial so far.*\nThat covers only 90 minutes\./],
    [[line(), line({}, 24 * 60 - 1)], /^No denial so far.*\nThat covers only 23 hours\./],
    [[other(), line({}, 48 * 60)], /^No denial so far/],
    [[line(), line({ time: 'later' })], /^No denial so far/],
    [DAY, /^Safe to enforce: it denies nothing among 2 verdicts/],
  ])
    t.match(await textOf(lines), expected);
});

t.test(
  'a write that passes only for now is known by its code, or by its reason in an older log',
  async (t) => {
    const inactive = 'FleetAutoscaler launch is not able to scale';
    for (const [fields, listed] of [
      [{ code: 'autoscaler-inactive' }, true],
      [{ code: 'no-controller' }, true],
      [{ code: 'unchanged', reason: inactive }, false],
      [{ code: undefined, reason: inactive }, true],
      [{ code: undefined, reason: 'no Agones controller is available to run FleetAutoscaler a' }, true],
      [{ code: undefined, reason: 'the count is unchanged' }, false],
    ]) {
      const expected = listed
        ? /outside its Schedule:\n {2}ci on Fleet[^]*\nSafe to enforce, until those autoscalers/
        : /^Safe to enforce: /;
      t.match(await textOf([...DAY, line(fields)]), expected);
    }
  },
);

t.test('each rule and each writer gets its own fix', async (t) => {
  const user = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';
  const denial = '1. To hold the Fleet at 5 replicas';
  for (const [fields, fix] of [
    [{ writer: 'by-hand' }, /time, last at \S+\n +Change the autoscaler instead/],
    [{ code: undefined, denial }, /time, last at \S+\n +Change the autoscaler instead/],
    [{ denial }, /keep-replicas=true/],
    [{ user, writer: 'operator' }, /\n +Remove the HorizontalPod/],
    [{ rule: 'namespace', object: 'Namespace/games' }, /`agones-guard teardown games`/],
    [{ rule: 'match' }, /`agones-guard teardown games --fleet arena`/],
    [{ object: 'Fleet/--all/arena' }, /^(?![^]*kubectl)[^]*keep-replicas=true/],
    [{ rule: 'future' }, /of a later release/],
  ])
    t.match(await textOf([line({ decision: 'would-deny', ...fields })]), fix);
});

t.test('a line may come in pieces, up to the limit', async (t) => {
  const longest = DENIED.padStart(MAX_LINE);
  t.equal((await tallyOf(longest.slice(0, -9), longest.slice(-9), '\r', '\n', DENIED)).verdicts, 2);
  await t.rejects(tallyOf(' ', `${longest}\n`), /more than 4 MiB/);
});

t.test('endless distinct objects share a row, and are all counted', async (t) => {
  const denial = (_, index) => `${line({ decision: 'deny', object: `GameServer/games/${index}` })}\n`;
  const rows = (await tallyOf(Array.from({ length: MAX_ROWS + 50 }, denial).join(''))).rows();
  t.match([rows.length, rows[0]], [MAX_ROWS + 1, { object: '(others)', count: 50 }]);
});
