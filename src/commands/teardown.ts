// The stages of a teardown, in order: read, plan, check, ask, carry out, report.
import { once, setMaxListeners } from 'node:events';
import { closeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import confirm from '@inquirer/confirm';
import { Journal } from '../teardown/journal.js';
import { TimedOut } from '../teardown/actions/run.js';
import { describeLoss } from '../agones/games.js';
import { LiveReader } from '../kubernetes/client/reader.js';
import { after } from '../deadline.js';
import { messageOf } from '../errors.js';
import { PERMANENT_NAMESPACES } from '../kubernetes/kinds/namespaces.js';
import { EXIT } from '../names.js';
import { actionsOf } from '../plan/plan.js';
import { carryOut, type Agreement } from '../teardown/carry-out.js';
import { checkPlan, checkReconcilers, checkRefusals, reconcilersIn } from '../teardown/checks.js';
import { Progress } from '../teardown/progress.js';
import { describeLeftovers, planOf, readLosses, readSnapshot, type Scope } from '../teardown/read.js';
import {
  describeAgreement,
  describeScope,
  questionFor,
  renderSummary,
  summaryAsJson,
  type Summary,
} from '../teardown/summary.js';
import { connect, type Connection, type ReportSettings } from './connect.js';
import { interactive, paint, print, printJson } from './terminal.js';

export interface TeardownSettings extends ReportSettings, Omit<Scope, 'namespace'> {
  yes?: boolean;
  /** In milliseconds. */
  timeout: number;
  endMatches?: boolean;
  ignoreGitops?: boolean;
}

const PLANNING_MS = 60_000;
/** How long writes that are in flight may take after a signal. */
const LAST_WRITES_MS = 2000;

export async function teardown(namespace: string, settings: TeardownSettings): Promise<number> {
  const scope = { ...settings, namespace };
  if (!scope.fleet && !scope.keepNamespace && PERMANENT_NAMESPACES.includes(namespace))
    throw new Error(
      `Kubernetes never deletes namespace ${namespace}. Remove its games with --keep-namespace, or one with --fleet <name>`,
    );
  const connection = await connect(settings);
  const { target } = connection;
  const summary = await tearDown(scope, connection);
  if (settings.output === 'json') printJson(summaryAsJson(summary, scope, target));
  else print(renderSummary(summary, { target, paint }));
  return summary.result === 'stopped' ? EXIT.blocked : EXIT.clear;
}

async function tearDown(scope: Scope & TeardownSettings, connection: Connection): Promise<Summary> {
  const { yes, output, endMatches = false, ignoreGitops = false } = scope;
  const { api, target } = connection;
  const live = new LiveReader(api);
  const where = describeScope({ ...scope, keepNamespace: false }, target);

  const snapshot = await readSnapshot(scope, live, after(PLANNING_MS));
  if (!snapshot)
    return {
      result: 'absent',
      reason: `There is no ${where}.`,
      notes: await describeLeftovers(scope, live, after(PLANNING_MS)),
    };

  const { games } = snapshot;
  const plan = planOf(snapshot, scope);
  checkRefusals(plan, snapshot, scope);
  if (actionsOf(plan).length === 0)
    return { result: 'absent', reason: `There are no games, and no Agones, in ${where}.` };
  if (games.noController && games.servers.total > 0 && !endMatches) {
    const reason = `No Agones controller is available, so nothing can drain. Restore it, or pass --end-matches, which ends ${describeLoss(games)}. Nothing was changed.`;
    return { result: 'stopped', reason };
  }

  const reconcilers = reconcilersIn(snapshot, scope);
  const stopped = ignoreGitops ? reconcilers : undefined;
  await checkReconcilers(reconcilers, live, after(PLANNING_MS), stopped);
  await checkPlan(plan, snapshot, scope, api);

  const what = describeScope(scope, target, games);
  const losses = await readLosses(snapshot, scope, live, after(PLANNING_MS));
  const agreement = { scope, snapshot, plan, endMatches, timeoutMs: scope.timeout, stopped };
  if (output === 'text' || !yes)
    (output === 'text' ? print : console.error)(describeAgreement(agreement, what, losses));
  if (!yes) await ask(questionFor(losses));

  const progress = new Progress(output === 'json' ? 'none' : interactive ? 'live' : 'lines');
  return untilDoneOrStopped(agreement, what, connection, progress).finally(() => progress.finish());
}

async function ask(message: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Error('there is no terminal to ask on, so nothing was changed. Pass --yes');
  const agreed = await confirm({ message, default: false }, { output: process.stderr }).catch(() => false);
  if (!agreed) throw new Error('nothing was changed');
}

async function untilDoneOrStopped(
  agreement: Agreement,
  what: string,
  { api, target }: Connection,
  progress: Progress,
): Promise<Summary> {
  const [signal, journal] = [interruption(), new Journal(progress)];
  const counts = (): Partial<Summary> => ({ changes: journal.changes, matchesEnded: journal.matchesEnded });
  const givenUp = once(signal, 'abort')
    .then(() => sleep(LAST_WRITES_MS))
    .then(() => signal.throwIfAborted());
  try {
    await Promise.race([carryOut(agreement, { api, target, progress, journal, signal }), givenUp]);
    return {
      result: 'gone',
      reason: `Removed ${what}.`,
      ...counts(),
      notes: agreement.plan.flatMap(({ note }) => note ?? []),
    };
  } catch (error) {
    const cause = signal.aborted
      ? 'interrupted'
      : `${error instanceof TimedOut ? 'timed out: ' : ''}${messageOf(error)}`;
    const notes = error instanceof TimedOut ? error.advice : undefined;
    const reason = `Stopped removing ${what}: ${cause}.${notes ? '' : ' Run it again to finish.'}`;
    return { result: 'stopped', reason, notes, ...counts(), undo: journal.undoSteps() };
  }
}

function interruption(): AbortSignal {
  const interrupt = new AbortController();
  setMaxListeners(0, interrupt.signal); // Every write in flight may wait on it.
  // Never remove these listeners: log-update ends the process on a signal that has no other listener.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());
  // After a hang-up, the terminal refuses what is written to it.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  // At exit, Node aborts if it cannot reset a terminal that has hung up, so close such a terminal first.
  const terminals = [0, 1, 2].filter((fd) => isatty(fd));
  process.once('exit', () => terminals.filter((fd) => !isatty(fd)).forEach((fd) => closeSync(fd)));
  return interrupt.signal;
}
