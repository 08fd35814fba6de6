import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { ROOT, run, scratchFolder } from '../sandbox/processes.js';
import { CLI } from '../sandbox/replica.js';

const at = (minute) => `2026-03-01T10:0${minute}:00.000Z`;
const line = (minute, fields) =>
  JSON.stringify({
    level: 40,
    time: at(minute),
    rule: 'fleet',
    decision: 'would-deny',
    user: 'ci',
    object: 'Fleet/games/arena',
    reason: 'r',
    ...fields,
  });
const report = (input, ...args) => run(process.execPath, [CLI, 'report', ...args], { input });
const ALLOWED = line(0, { decision: 'allow', reason: 'the count is unchanged' });
const LOG = [
  ALLOWED,
  line(3),
  line(1),
  line(2, { rule: 'namespace', user: 'admin', object: 'Namespace/games', code: 'holds-games' }),
];
const ROWS = [
  {
    rule: 'fleet',
    decision: 'would-deny',
    user: 'ci',
    object: 'Fleet/games/arena',
    count: 2,
    first: at(1),
    last: at(3),
  },
  {
    rule: 'namespace',
    decision: 'would-deny',
    user: 'admin',
    object: 'Namespace/games',
    count: 1,
    first: at(2),
    last: at(2),
  },
];

t.test('who would be denied what, with the fix, and a plain answer', async (t) => {
  t.same(await report(LOG.join('\n')), {
    code: 1,
    stderr: '',
    stdout: `Denied under enforce:
  ci on Fleet/games/arena: rule fleet, 2 times, last at ${at(3)}
    Have the guard keep the autoscaler's count, and deploy again. The rest of the write then lands:
     kubectl annotate fleets arena --namespace games agones-guard/keep-replicas=true --overwrite
  admin on Namespace/games: rule namespace, 1 time, last at ${at(2)}
    Run \`agones-guard teardown games\` instead, or set agones-guard/allow-deletion=when-idle on it.

Not yet safe to enforce: it denies 3 requests, among 4 verdicts from ${at(0)} to ${at(3)}.
`,
  });
  t.match(await report(ALLOWED), {
    code: 0,
    stdout: /^No denial so far, among 1 verdict from .*\nThat covers only a moment\. .* 24 hours/,
  });
  t.match(await report(`${ALLOWED}\n${ALLOWED.replace('03-01', '03-02')}`), {
    code: 0,
    stdout: /^Safe to enforce: it denies nothing among 2 verdicts from/,
  });
});

t.test('logs as people have them', async (t) => {
  const folder = scratchFolder();
  const files = [
    `\ufeff${LOG.slice(0, 2).join('\r\n')}\r\n\r\nError from server: {"decision"\r\n`,
    `{"msg":"listening"}\n${LOG.slice(2)
      .map((each) => `[pod/agones-guard-1/agones-guard] ${at(9)} ${each}\n`)
      .join('')}${line(4).slice(0, 90)}`,
  ].map((text, index) => (writeFileSync(path.join(folder, `${index}`), text), path.join(folder, `${index}`)));
  t.strictSame(JSON.parse((await report('', ...files, '-o', 'json')).stdout), {
    result: 'denials',
    verdicts: 4,
    unchecked: 0,
    lost: 1,
    wouldMove: 0,
    first: at(0),
    last: at(3),
    rows: ROWS,
  });
  t.match((await report('', ...files)).stdout, '1 line could not be read');
  writeFileSync(files[1], '');
  t.equal((await report('', ...files)).stderr, `${files[1]} holds no verdict.\n`);
});

t.test('a log with gaps exits 1', async (t) => {
  const unchecked = line(1, { decision: 'unchecked' });
  for (const input of [
    ALLOWED + `\n${unchecked}`.repeat(999),
    unchecked,
    `${ALLOWED}\n${line(1).slice(0, 90)}`,
  ])
    t.match(await report(input), { code: 1, stdout: /may hide a denial.*\nCannot tell: / });
});

t.test('a file in another form is named, and the command in the docs makes it readable', async (t) => {
  const folder = scratchFolder();
  const lines = [line(3), line(1)];
  const inCloudLogging = (text) => {
    const { time, ...jsonPayload } = JSON.parse(text);
    return { timestamp: time, jsonPayload };
  };
  const exports = {
    'guard.log.gz': gzipSync(lines.join('\n')),
    'windows.log': Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le'),
    'cloud-logging.json': JSON.stringify([inCloudLogging(lines[0]), { textPayload: lines[1] }], null, 2),
    'cloudwatch.json': JSON.stringify(
      { events: [lines[0], JSON.stringify({ log: lines[1] })].map((message) => ({ message })) },
      null,
      4,
    ),
    'loki.jsonl': lines.map((text) => JSON.stringify({ labels: {}, line: text })).join('\n'),
  };
  const commands = readFileSync(path.join(ROOT, 'docs/report.md'), 'utf8').match(
    /^.* \| agones-guard report$/gm,
  );
  const hasJq = (await run('jq', ['--version'])).code === 0;
  for (const [name, content] of Object.entries(exports)) {
    await t.test(name, { skip: name.includes('.json') && !hasJq && 'needs jq' }, async (t) => {
      writeFileSync(path.join(folder, name), content);
      t.match(await report(ALLOWED, '-', path.join(folder, name)), {
        code: 2,
        stdout: /^$/,
        stderr: `${name}: it holds no line of the guard's log`,
      });
      const command = commands.find((each) => each.includes(name)).replace('agones-guard', '"$0" "$1"');
      const { stdout } = await run('sh', ['-c', `${command} -o json`, process.execPath, CLI], {
        cwd: folder,
      });
      t.strictSame(JSON.parse(stdout).rows, [ROWS[0]]);
    });
  }
});

t.test('a line that never ends is refused', async (t) => {
  t.match(await report('', '/dev/zero'), { code: 2, stderr: /^.*\/dev\/zero: .* more than 4 MiB.*\n$/ });
});

t.test('no verdict never reads as safe', async (t) => {
  for (const [input, args, cause] of [
    ['', [], /no verdict/],
    [`{"level":30,"time":"${at(0)}","msg":"listening"}\n`, ['-o', 'json'], /no verdict/],
    ['Error from server\n', [], /standard input: it holds no line of the guard's log/],
    ['', ['missing.log'], /cannot read missing.log: ENOENT/],
  ])
    t.match(await report(input, ...args), { code: 2, stdout: /^$/, stderr: cause });
});

t.test('names from the log stay text', async (t) => {
  const hostile = line(1, {
    user: '\u001b[2J\nkubectl delete ns default',
    object: 'Fleet/--all/$(id)\u009b',
  });
  for (const args of [[], ['-o', 'json']])
    t.notMatch((await report(hostile, ...args)).stdout, /[^\P{Cc}\n]|^ *kubectl/mu);
});
