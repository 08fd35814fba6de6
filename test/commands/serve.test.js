// Starting and stopping.
import { Agent } from 'node:https';
import t from 'tap';
import { eventually, must, run } from '../sandbox/processes.js';
import { CLI } from '../sandbox/replica.js';
import { offlineGuard } from '../support/offline/offline-guard.js';
import { deletion, post, write } from '../support/reviews.js';

const { args, file, issue, cluster, start } = await offlineGuard(t);

t.test('a bad flag, certificate or kubeconfig ends the start with one line', async (t) => {
  const [other, expired, { port }] = await Promise.all([issue(), issue(-0.01), start()]);
  const local = [...args, '--host=127.0.0.1', '--port=0', '--ops-port=0'];
  for (const [flags, cause, env] of [
    [['--mode=audit'], /'audit' is invalid.*enforce, warn, dry-run/],
    [['--mdoe=warn'], /unknown option '--mdoe=warn'/],
    [['--port=70000'], /0 to 65535/],
    [[], /'tcp:.*AGONES_GUARD_SHUTDOWN_DELAY/, { AGONES_GUARD_SHUTDOWN_DELAY: 'tcp://127.0.0.1:1' }],
    [['--tls-key-file='], /must be given together/],
    [['--tls-cert-file=missing.crt'], /missing\.crt.*ENOENT/],
    [[`--tls-cert-file=${file('junk', 'junk')}`], /not in PEM form/],
    [[`--tls-key-file=${file('other.key', other.key)}`], /does not belong/],
    [
      [`--tls-cert-file=${file('old.crt', expired.cert)}`, `--tls-key-file=${file('old.key', expired.key)}`],
      /expired on/,
    ],
    [[`--client-ca-file=${file('junk', 'junk')}`], /client CA .* holds no certificate/],
    [[`--kubeconfig=${file('broken', 'a: [')}`], /cannot use kubeconfig/],
    [[`--port=${port}`], /cannot listen on port \d+: .*EADDRINUSE/],
  ]) {
    const { code, stdout, stderr } = await run(process.execPath, [CLI, ...local, ...flags], {
      env: { PATH: process.env.PATH, ...env },
    });
    t.same([code, stdout, stderr.split('\n').length], [2, '', 2], flags.join(' '));
    t.match(stderr, cause);
  }
});

t.test('on SIGTERM it goes unready, keeps answering, and finishes what is in flight', async (t) => {
  const replica = await start(['--shutdown-delay=3']);
  const agent = new Agent({ keepAlive: true });
  t.match((await post(replica, deletion('n'), { agent })).headers, {
    connection: 'keep-alive',
    'keep-alive': 'timeout=120',
  });

  const exit = replica.stop('SIGTERM');
  await eventually('it is unready', async () => (await replica.ops('/readyz')).status === 503);
  t.match(await post(replica, deletion('n'), { agent }), { status: 200, headers: { connection: 'close' } });

  cluster.delayMs = 4000;
  t.match((await post(replica, write('n', 'f', 1, 2), { timeout: '30s' })).body, {
    response: { allowed: true, warnings: undefined },
  });
  cluster.delayMs = 0;
  t.equal(await exit, 0);
  await eventually('its last line is out', () => replica.lines.at(-1).msg === 'stopped');
});

async function stallLog(replica) {
  const agent = new Agent({ keepAlive: true });
  const long = '\u0001'.repeat(1000); // Each is logged as six characters.
  const wordy = write('n', long, 1, 1, { uid: long, userInfo: { username: long } });
  replica.reader.pause();
  for (let sent = 0; sent < 300; sent++)
    if ((await post(replica, wordy, { agent })).status !== 200) throw new Error('no verdict');
}

t.test("while its log's reader stalls, it answers, drops lines, and can still be stopped", async (t) => {
  const replica = await start(['--shutdown-delay=0']);
  await stallLog(replica);
  t.ok((await replica.metric('agones_guard_dropped_log_lines_total')) > 0);

  replica.reader.resume();
  await eventually('the log says what it lost', () =>
    replica.lines.find(({ msg, lines }) => /log's reader stalled/.test(msg) && lines > 0),
  );

  await stallLog(replica);
  t.equal(await replica.stop('SIGTERM'), 1);
  replica.ignoreLog();
});

const AS_PID_1 = ['--map-root-user', '--pid', '--fork'];
const skip = (await run('unshare', [...AS_PID_1, 'true'])).code !== 0 && 'cannot make a PID namespace here';

t.test('it stops with a stalled log as PID 1, which cannot kill itself', { skip }, async (t) => {
  const command = ['unshare', ...AS_PID_1, process.execPath, CLI];
  const replica = await start(['--shutdown-delay=0'], { command });
  await stallLog(replica);
  process.kill(Number(await must('ps', ['-o', 'pid=', '--ppid', replica.child.pid])), 'SIGTERM');
  await eventually('it has ended', () => !replica.running);
  t.equal(await replica.child.exited, 1);
  replica.ignoreLog();
});

t.test("it outlives its log's reader", async (t) => {
  const replica = await start(['--shutdown-delay=0']);
  replica.child.stdout.destroy();
  for (const name of ['first', 'second']) t.equal((await post(replica, deletion(name))).status, 200);
  t.equal(await replica.stop('SIGTERM'), 0);
});
