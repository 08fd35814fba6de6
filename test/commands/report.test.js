import { writeFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { MAX_ROWS, Tally } from '../../dist/report/tally.js';
import { run, scratchFolder } from '../sandbox/processes.js';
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
  line(2, { rule: 'namespace', user: 'admin', object: 'Namespace/games' }),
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
    Have the guard keep the autoscaler's count, and deploy again as you are. The rest of the write then lands:
     kubectl annotate fleets.agones.dev arena --namespace games agones-guard/keep-replicas=true --overwrite
  admin on Namespace/games: rule namespace, 1 time, last at ${at(2)}
    Run \`agones-guard teardown games\` instead, or set agones-guard/allow-deletion=when-idle on it.

Not yet safe to enforce: it denies 3 requests, among 4 verdicts from ${at(0)} to ${at(3)}.
`,
  });
  t.match(await report(ALLOWED), {
    code: 0,
    stdout: /^Safe to enforce: it denies nothing among 1 verdict from/,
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
  t.strictSame(JSON.parse((await report('', ...files, '-o', 'json')).stdout), { rows: ROWS });
  t.match((await report('', ...files)).stdout, '1 cut line could not be read');
  writeFileSync(files[1], line(1), 'utf16le');
  t.equal((await report('', ...files)).stderr, `${files[1]} holds no verdict.\n`);
});

t.test('a person gets no offer to keep the count, even in a log of release 0.1', async (t) => {
  for (const fields of [{ writer: 'by-hand' }, { denial: '1. To hold the Fleet at 5 replicas' }])
    t.match((await report(line(1, fields))).stdout, /time, last at \S+\n +Change the autoscaler instead/);
});

t.test('nor does a HorizontalPodAutoscaler', async (t) => {
  const user = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';
  t.match((await report(line(1, { user, writer: 'operator' }))).stdout, /\n +Remove the HorizontalPod/);
});

t.test('a write that passed only while its autoscaler was idle is listed', async (t) => {
  const idle = line(1, { decision: 'allow', reason: 'FleetAutoscaler launch is not able to scale' });
  t.match(await report(idle), {
    code: 0,
    stdout: /outside its Schedule:\n {2}ci on Fleet[^]*until those autoscalers are active/,
  });
});

t.test('no verdict never reads as safe', async (t) => {
  for (const [input, args, cause] of [
    ['', [], /no verdict/],
    ['{"msg":"listening"}\n', ['-o', 'json'], /no verdict/],
    [line(1, { decision: 'unchecked' }), ['-o', 'json'], /could check none/],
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

t.test('endless distinct objects share a row, and are all counted', async (t) => {
  const tally = new Tally();
  for (let index = 0; index < MAX_ROWS + 50; index++)
    tally.add(line(1, { object: `GameServer/games/${index}` }));
  t.match([tally.rows().length, tally.rows()[0]], [MAX_ROWS + 1, { object: '(others)', count: 50 }]);
});
