import t from 'tap';
import { addInput, MAX_LINE } from '../../dist/report/input.js';
import { MAX_ROWS, Tally } from '../../dist/report/tally.js';
import { renderTally } from '../../dist/report/text.js';
import { RULES } from '../../dist/rules/index.js';
import { DECISIONS } from '../../dist/rules/verdict.js';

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

t.test('a write that passes only for now is known by its code', async (t) => {
  const inactive = 'FleetAutoscaler launch is not able to scale';
  for (const [fields, listed] of [
    [{ code: 'autoscaler-inactive' }, true],
    [{ code: 'no-controller' }, true],
    [{ code: 'unchanged', reason: inactive }, false],
    [{ code: undefined, reason: 'the count is unchanged' }, false],
  ]) {
    const expected = listed
      ? /outside its Schedule:\n {2}ci on Fleet[^]*\nSafe to enforce, until those autoscalers/
      : /^Safe to enforce: /;
    t.match(await textOf([...DAY, line(fields)]), expected);
  }
});

t.test('each rule and each writer gets its own fix', async (t) => {
  const user = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';
  const denial = '1. To hold the Fleet at 5 replicas';
  for (const [fields, fix] of [
    [{ writer: 'by-hand' }, /time, last at \S+\n +Change the autoscaler instead/],
    [{ denial }, /keep-replicas=true/],
    [{ user, writer: 'operator' }, /\n +Remove the HorizontalPod/],
    [{ rule: 'namespace', object: 'Namespace/games', code: 'holds-games' }, /teardown games`.*=when-idle/],
    [
      { rule: 'namespace', object: 'Namespace/agones-system', code: 'hosts-agones' },
      /^(?![^]*when-idle)[^]*`agones-guard teardown agones-system` instead, which takes its games offline/,
    ],
    [{ rule: 'namespace', object: 'Namespace/--all' }, /\n +Remove the games first/],
    [{ rule: 'match', code: 'locked' }, /It is locked.*remove its annotation agones-guard\/allow-deletion/],
    [{ rule: 'match', object: 'GameServerSet/games/a' }, /Scale it to 0/],
    [{ rule: 'match', object: 'GameServer/games/a' }, /Let its match end/],
    [{ rule: 'drain', object: 'Node/a' }, /Drain the node first/],
    [{ rule: 'pod', object: 'ServiceAccount/games/a' }, /Drain the Fleets that use it/],
    [{ rule: 'uninstall', object: 'ServiceAccount/agones-system/a' }, /Remove the games first/],
    [{ object: 'Fleet/--all/arena' }, /^(?![^]*kubectl)[^]*keep-replicas=true/],
    [{ rule: 'future' }, /of a later release/],
  ])
    t.match(await textOf([line({ decision: 'would-deny', ...fields })]), fix);
});

t.test('every rule has its fixes', async (t) => {
  for (const { name } of RULES)
    t.notMatch(await textOf([line({ decision: 'deny', rule: name })]), 'later release', name);
});

t.test("a Fleet's deletion that would drain it is no denial", async (t) => {
  const deletion = line({ rule: 'match', decision: 'allow', code: 'would-drain' });
  t.match(await textOf([...DAY, deletion]), /^Safe to enforce: it denies nothing among 3 verdicts/);
});

t.test('the servers that enforcing would move are counted, each once', async (t) => {
  const eviction = (name, fields) =>
    line({ rule: 'drain', decision: 'waiting', code: 'would-move', object: `Pod/games/${name}`, ...fields });
  const asked = [...'abab'].map((name) => eviction(name));
  const others = [eviction('c', { dryRun: true }), eviction('d', { code: 'match-in-progress' })];
  t.match(
    await textOf([...DAY, ...asked, ...others]),
    /^Enforcing would have moved 2 idle servers.*\n.*the guard deletes it.*\nSafe to enforce/,
  );
  t.match(await textOf([...DAY, ...others]), /^Safe to enforce/);
  const many = Array.from({ length: MAX_ROWS + 1 }, (_, index) => eviction(index));
  t.match(await textOf(many), 'moved at least 10,000 idle servers');
});

const account = (name) => `system:serviceaccount:backend:${name}`;
const ending = (user, object, minutes) =>
  line({ rule: 'match', decision: 'would-deny', code: 'ends-match', user, object }, minutes);

t.test('a backend is named once, with the value that exempts it', async (t) => {
  t.equal(
    await textOf([
      ...[1, 3, 2].map((minute) => ending(account('a'), `GameServer/games/${minute}`, minute)),
      ending(account('b'), 'Pod/games/x', 1),
    ]),
    `ServiceAccounts that are denied deleting a match:
  ${account('a')} on several servers: rule match, 3 times, last at ${at(3)}
  ${account('b')} on Pod/games/x: rule match, 1 time, last at ${at(1)}
    If a backend ends its matches this way, exempt it. Add it to the guard's chart value, or use --exempt-user:
      exemptUsers: ["${account('a')}","${account('b')}"]
    Leave out the account of a pipeline or a deploy tool, which could then end matches by mistake.

Not yet safe to enforce: it denies 4 requests, among 4 verdicts from ${at(1)} to ${at(3)}.`,
  );
  const busy = Array.from({ length: MAX_ROWS + 5 }, (_, index) =>
    ending(account('a'), `GameServer/g/${index}`),
  );
  t.match(
    await textOf([...busy, ending(account('late'), 'GameServer/g/x')]),
    /:a on several servers: rule match, 10,005 times[^]*exemptUsers: .*backend:late"/,
  );
});

t.test(
  'no exemption is offered to a person, the uninstall hook or a wildcard, or for anything but a match',
  async (t) => {
    for (const [user, object = 'GameServer/games/a'] of [
      ['alice'],
      [account('helm-hook-cleanup')],
      [account('*')],
      [account('a'), 'GameServerSet/games/a'],
    ])
      t.match(await textOf([ending(user, object)]), /^Denied under enforce:(?![^]*exemptUsers)/);
  },
);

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
