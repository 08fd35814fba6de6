// Child processes and scratch folders that never outlive this process, even if it is killed.
import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Without the test runner's hooks, and without anything that could point at a real cluster. */
export const cleanEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(NODE_OPTIONS|_?TAP|KUBE|HELM_|TF_|AGONES_GUARD_|npm_|NO_COLOR|FORCE_COLOR)/.test(name),
    ),
  ),
  KUBECONFIG: path.join(ROOT, '.cache', 'no-kubeconfig'),
};

/** In a process group of its own. tap adds its loaders to every spawn, and `env` takes them off again. */
const spawnPlain = (program, args, options) =>
  spawn('/usr/bin/env', ['-u', 'NODE_OPTIONS', '-u', 'NODE_V8_COVERAGE', program, ...args], {
    ...options,
    detached: true,
  });

let reaper;
function tellReaper(message) {
  if (!reaper) {
    const script = fileURLToPath(new URL('reaper.js', import.meta.url));
    reaper = spawnPlain(process.execPath, [script], { stdio: ['pipe', 'ignore', 'ignore'], env: cleanEnv });
    reaper.unref();
    reaper.stdin.unref();
  }
  reaper.stdin.write(`${JSON.stringify(message)}\n`);
}

export function scratchFolder() {
  const folder = mkdtempSync(path.join(tmpdir(), 'agones-guard-'));
  tellReaper({ folder });
  return folder;
}

/** The child has `exited`, a promise of its exit code or signal, `running()` and `end(signal)`. */
export function start(program, args, options = {}) {
  const child = spawnPlain(program, args, { env: cleanEnv, ...options });
  if (child.pid) tellReaper({ started: child.pid });
  child.exited = new Promise((resolve) => {
    child.once('error', (error) => resolve(error.code));
    child.once('exit', (code, signal) => {
      tellReaper({ ended: child.pid });
      resolve(code ?? signal);
    });
  });
  child.running = () => child.exitCode === null && child.signalCode === null;
  child.end = (signal = 'SIGKILL') => {
    if (child.pid && child.running()) process.kill(-child.pid, signal);
    return child.exited;
  };
  return child;
}

/** `onOutput` hears both streams while the program runs. */
export async function run(program, args, { input, onOutput, limitMs = 240_000, ...options } = {}) {
  const child = start(program, args, options);
  const result = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => {
      result[stream] += text;
      onOutput?.(text);
    });
  child.stdin.on('error', () => {}).end(input);
  const timer = setTimeout(() => child.end(), limitMs);
  await new Promise((resolve) => child.once('close', resolve));
  clearTimeout(timer);
  return { ...result, code: await child.exited };
}

/** Like `run`, but throws unless the program succeeds, and gives its output. */
export async function must(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

/** Polls until `check` gives something truthy. A throw counts as "not yet". */
export async function eventually(what, check, limitMs = 90_000, everyMs = 100) {
  const giveUp = Date.now() + limitMs;
  for (let failure; ; await sleep(everyMs)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > giveUp)
      throw new Error(`gave up waiting until ${what}${failure ? `: ${failure.message}` : ''}`);
  }
}
