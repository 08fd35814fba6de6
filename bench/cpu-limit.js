// Holds a child to a share of a core, as a container's CPU limit does: it is paused once it has spent its allowance.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { cpuMs } from './usage.js';

/** The kernel's own period. An allowance that is not spent within it is lost. */
const PERIOD_MS = 100;

/** Gives what `work` gave, and the share of a core that the child did get. */
export async function withCpuLimit({ pid }, share, work) {
  const done = new Int32Array(new SharedArrayBuffer(4));
  // A thread of its own keeps time while this one is busy sending requests.
  const worker = new Worker(new URL(import.meta.url), { workerData: { pid, share, done } });
  const ended = once(worker, 'exit');
  await Promise.race([once(worker, 'message'), ended]);
  const [start, before] = [performance.now(), cpuMs(pid)];
  try {
    const result = await work();
    return { result, share: (cpuMs(pid) - before) / (performance.now() - start) };
  } finally {
    Atomics.store(done, 0, 1);
    await ended;
  }
}

function limit({ pid, share, done }) {
  let [allowance, time, used, paused] = [0, performance.now(), cpuMs(pid), false];
  parentPort.postMessage('limiting');
  while (Atomics.wait(done, 0, 0, 2) === 'timed-out') {
    const [now, usedNow] = [performance.now(), cpuMs(pid)];
    allowance = Math.min(allowance + (now - time) * share - (usedNow - used), PERIOD_MS * share);
    [time, used] = [now, usedNow];
    const spent = allowance < 0;
    if (spent !== paused) process.kill(pid, spent ? 'SIGSTOP' : 'SIGCONT');
    paused = spent;
  }
  process.kill(pid, 'SIGCONT');
}

if (!isMainThread) limit(workerData);
