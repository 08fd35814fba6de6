// Wires `teardown` together: plan, check, ask, carry out, and say how it ended.
import { setMaxListeners } from 'node:events';
import confirm from '@inquirer/confirm';
import { describeLoss, matchesIn } from '../agones/games.js';
import type { Api } from '../cluster/client.js';
import { patient } from '../cluster/patient.js';
import { clusterOf } from '../cluster/reader.js';
import { after } from '../deadline.js';
import { messageOf } from '../errors.js';
import { PERMANENT_NAMESPACES } from '../kubernetes/namespaces.js';
import { DRAINED_FROM, EXIT, PAUSED_FOR } from '../names.js';
import type { ClusterChoice } from '../output/command.js';
import { renderStep, stepAsJson } from '../output/message.js';
import { counted, printable } from '../output/text.js';
import { say, type Step } from '../plan/action.js';
import { printStep } from '../plan/commands.js';
import { Teardown } from '../teardown/carry-out.js';
import { checkFirst, type Allowances } from '../teardown/checks.js';
import { describeAction } from '../teardown/describe.js';
import { planJob, type Job, type Scope } from '../teardown/job.js';
import { noDeadline, Objects } from '../teardown/objects.js';
import { Progress } from '../teardown/progress.js';
import { TimedOut } from '../teardown/run.js';
import { undoSteps } from '../teardown/undo.js';
import { connect, type ReportSettings } from './connect.js';
import { interactive, paint, print, printJson } from './terminal.js';

export interface TeardownSettings extends ReportSettings, Allowances {
  fleet?: string;
  yes?: boolean;
  /** In milliseconds. */
  timeout: number;
}

interface Summary {
  result: 'gone' | 'absent' | 'stopped';
  reason: string;
  changes?: number;
  matchesEnded?: number;
  undo?: Step[];
  notes?: string[];
}

const PLANNING_MS = 60_000;

export async function teardown(namespace: string, settings: TeardownSettings): Promise<number> {
  const { fleet, yes, endMatches = false, output } = settings;
  if (!fleet && PERMANENT_NAMESPACES.includes(namespace))
    throw new Error(
      `Kubernetes never deletes namespace ${namespace}. Retire its Fleets one by one, with --fleet <name>`,
    );
  const { api, target } = await connect(settings);
  const scope = { namespace, fleet };
  const what = `${fleet ? `Fleet ${namespace}/${fleet}` : `namespace ${namespace}`}${target.context ? ` in context ${target.context}` : ''}`;
  const finish = (summary: Summary): number => conclude(scope, summary, target, output);

  const job = await planJob(scope, clusterOf(api), after(PLANNING_MS));
  if (!job) return finish({ result: 'absent', reason: `There is no ${what}.` });
  if (job.games.noController && job.games.servers?.total !== 0 && !endMatches) {
    const loss = describeLoss(matchesIn(job.games));
    return finish({
      result: 'stopped',
      reason: `No Agones controller is available, so nothing can drain. Restore it, or pass --end-matches, which ends ${loss}. Nothing was changed.`,
    });
  }
  await checkFirst(job, settings, api, after(PLANNING_MS));
  if (output === 'text' || !yes)
    (output === 'text' ? print : console.error)(describeJob(job, what, endMatches));
  if (!yes) await ask();

  const progress = new Progress(output === 'json' ? 'none' : interactive ? 'live' : 'lines');
  return finish(await execute(job, what, { api, target, progress }, settings));
}

function describeJob({ steps, games }: Job, what: string, endMatches: boolean): string {
  const actions = steps.flatMap((step) => step.actions);
  const ending = games.noController
    ? `With no controller nothing drains, so it ends ${describeLoss(matchesIn(games))}.`
    : 'It ends the matches that outlast the timeout.';
  return [
    `This removes ${what}. ${endMatches ? ending : 'It ends no match.'}`,
    ...actions.map((action, index) => `  ${index + 1}. ${describeAction(action)}`),
  ]
    .map(printable)
    .join('\n');
}

async function ask(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Error('there is no terminal to ask on, so nothing was changed. Pass --yes');
  const agreed = await confirm({ message: 'Go on?', default: false }, { output: process.stderr }).catch(
    () => false,
  );
  if (!agreed) throw new Error('nothing was changed');
}

async function execute(
  job: Job,
  what: string,
  { api, target, progress }: { api: Api; target: ClusterChoice; progress: Progress },
  settings: TeardownSettings,
): Promise<Summary> {
  const interrupt = new AbortController();
  const { signal } = interrupt;
  setMaxListeners(0, signal); // Every write in flight may wait on it.
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort());
  const waiting = patient(api, signal, (cause) => progress.note(`waiting for the API server: ${cause}`));
  const objects = new Objects(waiting, signal);
  const run = new Teardown(
    { objects, reporter: progress, signal, target, endMatches: settings.endMatches ?? false },
    settings.timeout,
  );
  const counts = (): Partial<Summary> => ({ changes: progress.changes, matchesEnded: run.matchesEnded });
  try {
    await run.carryOut(job, async () => {
      const next = await planJob(job, clusterOf(waiting), noDeadline());
      if (next && next.games.namespace !== job.games.namespace)
        throw new Error('the install has changed since the plan was shown');
      if (next?.games.noController && !job.games.noController)
        throw new Error('no Agones controller is available any more');
      return next;
    });
    const notes = job.steps
      .slice(job.steps.findLastIndex(({ actions }) => actions.length > 0) + 1)
      .flatMap(({ text }) => text);
    return { result: 'gone', reason: `Removed ${what}.`, ...counts(), notes };
  } catch (error) {
    const cause = signal.aborted
      ? 'interrupted'
      : `${error instanceof TimedOut ? 'timed out: ' : ''}${messageOf(error)}`;
    const undo = await undoSteps(job.games, new Objects(api, signal)).catch((failure: unknown) => [
      say(
        `The way back could not be read: ${messageOf(failure)}. It is in the annotations ${DRAINED_FROM} and ${PAUSED_FOR}.`,
      ),
    ]);
    return {
      result: 'stopped',
      reason: `Stopped removing ${what}: ${cause}. Run it again to finish.`,
      ...counts(),
      undo,
    };
  } finally {
    progress.finish();
  }
}

function conclude(
  scope: Scope,
  summary: Summary,
  target: ClusterChoice,
  output: ReportSettings['output'],
): number {
  const { result, reason, changes = 0, matchesEnded = 0, notes = [] } = summary;
  const undo = summary.undo?.map(printStep) ?? [];
  if (output === 'json') {
    const steps = undo.map((step) => stepAsJson(step, target));
    printJson({
      ...scope,
      context: target.context,
      result,
      reason,
      changes,
      matchesEnded,
      undo: steps,
      notes,
    });
  } else {
    const ended = matchesEnded > 0 ? [`Ended ${counted(matchesEnded, 'match', 'matches')}.`] : [];
    print(
      [
        ...[reason, ...ended, ...notes].map(printable),
        ...undo.flatMap((step) => renderStep(step, '', { target, paint })),
      ].join('\n'),
    );
  }
  return result === 'stopped' ? EXIT.blocked : EXIT.clear;
}
