// What a process uses, from Linux's /proc.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const TICK_MS = 10;

export function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

export const peakMebibytes = (pid) =>
  /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

/** The kernel forgets the peak when a process ends, so it is read until then. */
export async function peakUntilExit(child) {
  let peak;
  for (; child.running(); await sleep(20)) {
    try {
      peak = peakMebibytes(child.pid);
    } catch {
      break;
    }
  }
  return peak;
}

/** Waits, for `limitMs` at most, until a process has used under a fifth of a core for a second. */
export async function untilQuiet({ pid }, limitMs) {
  for (const giveUp = performance.now() + limitMs; performance.now() < giveUp;) {
    const before = cpuMs(pid);
    await sleep(1000);
    if (cpuMs(pid) - before < 200) return;
  }
}
