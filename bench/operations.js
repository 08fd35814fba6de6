// How long the guard takes to start and to heal, and what the commands cost.
import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIGURATION, DEPLOYMENT, SECRET } from '../test/sandbox/guard.js';
import { eventually, start } from '../test/sandbox/processes.js';
import { reportReplicas } from '../test/sandbox/agones/stand-in.js';
import { scaled } from './options.js';
import { median, timed } from './statistics.js';
import { whole } from './units.js';
import { peakMebibytes, peakUntilExit } from './usage.js';

const BLOCKS = scaled(100, 1);

export async function measureStart({ guard }) {
  const starts = [];
  for (let run = 0; run < scaled(5, 1); run++) {
    let replica;
    starts.push(
      await timed(async () => {
        replica = await guard.addReplica({ wait: false });
        await eventually('it is ready', () => replica.isReady());
      }),
    );
    await replica.stop();
  }
  return median(starts);
}

export async function measureHealing({ api, guard }) {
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
  return Math.max(
    await healing(() => api.delete(SECRET)),
    await healing(() => guard.editWebhooks(() => ({ clientConfig: { caBundle: null } }))),
  );
}

/** A check that was skipped would make it look quick, so that fails the case. */
export async function measureDoctor({ plane, api }) {
  // The denied writes have left Events, which would rightly be a finding.
  await api.delete('/api/v1/namespaces/games/events');
  await reportReplicas(api, DEPLOYMENT);
  let stdout, stderr, peak;
  const ms = await timed(async () => {
    const child = start('agones-guard', ['doctor', '--output', 'json'], { env: plane.env });
    [stdout, stderr, peak] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      peakUntilExit(child),
    ]);
  });
  if (!stdout) throw new Error(`doctor said: ${stderr}`);
  const { findings, skipped = [] } = JSON.parse(stdout);
  if (skipped.length > 0) throw new Error(`doctor skipped ${JSON.stringify(skipped)}`);
  return { ms, peak, found: [...new Set(findings.map(({ id }) => id))] };
}

export async function measureDoctorHanging(cluster) {
  const server = cluster.agones.servers.get('agones-system');
  server.hangs = true;
  const { ms, found } = await measureDoctor(cluster).finally(() => (server.hangs = false));
  if (!found.includes('webhook-unreachable')) throw new Error(`doctor found only: ${found.join()}`);
  return ms;
}

/** Its peak memory, up to its wait for the matches. It scales every Fleet down, so no case can follow it. */
export async function measureTeardown({ plane }) {
  // The other contenders would deny its drain.
  await plane.must("kubectl delete fleets --namespace games --selector 'contender in (policy, opa)'");
  const child = start('agones-guard', ['teardown', 'games', '--yes'], { env: plane.env });
  let said = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (said += text));
  await eventually('it waits', () => /^waiting for \d/m.test(said) || !child.running(), 600_000);
  await sleep(scaled(12_000, 500));
  if (!child.running()) throw new Error(`teardown ended: ${said.slice(-1000)}`);
  const peak = peakMebibytes(child.pid);
  await child.end();
  return peak;
}

/** One line in ten is a denial, with its whole text. */
export async function measureReport({ plane: { env } }) {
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
    for (let sent = 0; sent < BLOCKS; sent++)
      await new Promise((resolve) => child.stdin.write(block, resolve));
    peak = peakMebibytes(child.pid);
    child.stdin.end();
    if (!(await output).includes(`${whole(BLOCKS * 10_000)} verdicts`)) throw new Error('report lost lines');
  });
  return { ms, peak, lines: BLOCKS * 10_000 };
}
