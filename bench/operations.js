// How long the guard takes to start and to heal, and what the commands cost.
import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIGURATION, DEPLOYMENT, SECRET } from '../test/sandbox/guard.js';
import { eventually, start } from '../test/sandbox/processes.js';
import { reportReplicas } from '../test/sandbox/stand-in.js';
import { diagnose, fleetPath } from '../test/support/cluster.js';
import { peakMebibytes } from './docs.js';
import { median, timed } from './statistics.js';

export async function measureOperations({ plane, api, agones, guard }) {
  const starts = [];
  for (let run = 0; run < 5; run++) {
    let replica;
    starts.push(
      await timed(async () => {
        replica = await guard.addReplica({ wait: false });
        await eventually('it is ready', () => replica.isReady());
      }),
    );
    await replica.stop();
  }

  const healing = (damage) =>
    timed(async () => {
      await damage();
      await eventually('it has healed', async () => {
        const { data } = await api.get(SECRET);
        const { webhooks } = await api.get(CONFIGURATION);
        return (
          webhooks.every(({ clientConfig }) => clientConfig.caBundle === data['ca.crt']) && guard.answers()
        );
      });
    });
  const heal = Math.max(
    await healing(() => api.delete(SECRET)),
    await healing(() => guard.editWebhooks(() => ({ clientConfig: { caBundle: null } }))),
  );

  // The denied writes have left Events, which would rightly be a finding.
  await api.delete('/api/v1/namespaces/games/events');
  await reportReplicas(api, DEPLOYMENT);
  const examine = (expected) =>
    timed(async () => {
      const { ids, findings, skipped } = await diagnose(plane);
      if (ids.join() !== expected || skipped)
        throw new Error(`doctor found: ${JSON.stringify({ findings, skipped })}`);
    });
  const doctor = await examine('');
  agones.servers.get('agones-system').hangs = true;
  const doctorHanging = await examine('webhook-unreachable');
  agones.servers.get('agones-system').hangs = false;

  let answer;
  const ms = await timed(
    async () => (answer = await api.send('DELETE', fleetPath('games', 'idle'), { dryRun: ['All'] })),
  );
  if (answer.status !== 200) throw new Error(`the idle Fleet was not allowed: ${answer.text}`);
  const idle = { ms, decision: answer.headers.warning ? 'unchecked' : 'all seen' };
  return {
    start: median(starts),
    heal,
    doctor,
    doctorHanging,
    idle,
    report: await measureReport(plane),
    teardownPeak: await teardownPeak(plane),
  };
}

/** Up to its wait for the matches. That changes the cluster, so it comes last. */
async function teardownPeak(plane) {
  // The other contenders would deny its drain.
  await plane.must("kubectl delete fleets --namespace games --selector 'contender in (policy, opa)'");
  const child = start('agones-guard', ['teardown', 'games', '--yes'], { env: plane.env });
  let said = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (said += text));
  await eventually('it waits', () => /^waiting for \d/m.test(said) || !child.running(), 600_000);
  if (!child.running()) throw new Error(`teardown ended: ${said.slice(-1000)}`);
  await sleep(12_000);
  const peak = peakMebibytes(child.pid);
  await child.end();
  return peak;
}

/** One line in ten is a denial, with its whole text. */
async function measureReport({ env }) {
  const line = (index) => {
    const denied = index % 10 === 0;
    const verdict = {
      rule: 'fleet',
      decision: denied ? 'would-deny' : 'allow',
      user: `user-${index % 7}`,
      object: `Fleet/games/fleet-${index % 1000}`,
    };
    return JSON.stringify({
      level: 30,
      time: new Date().toISOString(),
      uid: randomUUID(),
      ...verdict,
      reason: 'x'.repeat(80),
      denial: denied ? 'x'.repeat(1200) : undefined,
    });
  };
  const block = `${Array.from({ length: 10_000 }, (_, index) => line(index)).join('\n')}\n`;
  const child = start('agones-guard', ['report'], { env });
  const output = text(child.stdout);
  let peak;
  const ms = await timed(async () => {
    for (let sent = 0; sent < 100; sent++) await new Promise((resolve) => child.stdin.write(block, resolve));
    peak = peakMebibytes(child.pid);
    child.stdin.end();
    if (!(await output).includes('among 1,000,000 verdicts')) throw new Error('report lost lines');
  });
  return { ms, peak };
}
