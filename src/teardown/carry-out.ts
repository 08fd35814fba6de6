// Carries out the actions that were agreed to, in order, and no others.
import { unique } from '../collections.js';
import { hasGames } from '../agones/games.js';
import { ServerWatch } from '../agones/servers/server-watch.js';
import type { Api } from '../kubernetes/client/client.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import { LiveReader } from '../kubernetes/client/reader.js';
import { retrying } from '../kubernetes/client/retrying.js';
import { ObjectWriter } from '../kubernetes/client/writer.js';
import { after, noDeadline } from '../deadline.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import type { Action } from '../plan/actions/action.js';
import { ownersOf } from '../plan/owners.js';
import { actionsOf, type Plan } from '../plan/plan.js';
import { deleteAutoscalers, pauseAutoscalers } from './actions/autoscalers.js';
import { drainGames } from './actions/drain-games.js';
import { deleteObjects, handOverCrds, uninstallRelease } from './actions/install.js';
import { abandonGames, removeGames } from './actions/remove-games.js';
import type { Owners, Run } from './actions/run.js';
import { changeSince, checkReconcilers, checkRefusals, reconcilersIn, type Reconcilers } from './checks.js';
import { readSnapshot, type Snapshot, type Scope } from './read.js';

export interface Agreement {
  scope: Scope;
  snapshot: Snapshot;
  plan: Plan;
  timeoutMs: number;
  endMatches: boolean;
  /** The tools and operators that the user says are stopped, with --ignore-gitops. */
  stopped?: Reconcilers;
}

type TeardownContext = Pick<Run, 'journal' | 'progress' | 'signal' | 'target'> & { api: Api };

export async function carryOut(agreement: Agreement, context: TeardownContext): Promise<void> {
  const { snapshot, plan, timeoutMs, endMatches, stopped } = agreement;
  const { games } = snapshot;
  const { progress, signal, journal } = context;
  const deadline = after(timeoutMs);
  const api = retrying(context.api, deadline, signal, (cause) =>
    progress.note(`waiting for the API server: ${cause}`),
  );
  const [live, watching] = [new LiveReader(api), new AbortController()];
  const servers = new ServerWatch(games, api, watching.signal);
  const readOwners = async (): Promise<Owners> => {
    const { owners, games: now } = await checkAgain(agreement, live);
    if (games.noController && !now.noController)
      throw new Error("Agones's controller is back, so the games can now be drained");
    if (now.noController && !games.noController)
      progress.note('No Agones controller is available. Nothing drains until one is.');
    servers.sets = unique([...servers.sets, ...namesOf(owners.sets)]);
    journal.rememberCounts([...owners.fleets, ...owners.sets], owners.autoscalers);
    return owners;
  };
  // The snapshot holds only some of the lone servers, so --ignore-gitops covers the owners of all of them.
  const checkOwners = (objects: ObjectInfo[]): Promise<void> =>
    checkReconcilers({ operators: [], tools: stopped ? [] : ownersOf(objects) }, live, noDeadline());
  const writer = new ObjectWriter(api);
  const run: Run = {
    ...context,
    games,
    deadline,
    endMatches,
    live,
    servers,
    writer,
    readOwners,
    checkOwners,
  };
  try {
    for (const action of actionsOf(plan)) {
      progress.step(action.description[0] ?? '');
      if (action.needsNoGames && hasGames((await checkAgain(agreement, live)).games))
        throw new Error('new games have appeared since the plan was shown');
      await perform(action, run);
    }
  } finally {
    watching.abort();
  }
}

async function perform(action: Action, run: Run): Promise<void> {
  switch (action.type) {
    case 'pause-autoscalers':
      return pauseAutoscalers(run, await run.readOwners());
    case 'delete-autoscalers':
      return deleteAutoscalers(run, await run.readOwners());
    case 'drain-games':
      return drainGames(run);
    case 'remove-games':
      return removeGames(run);
    case 'abandon-games':
      return abandonGames(run);
    case 'delete-objects':
      return deleteObjects(run, action.targets);
    case 'hand-over-crds':
      return handOverCrds(run, action.crds, action.to);
    case 'uninstall-release':
      return uninstallRelease(run, action.release);
    default:
      return action satisfies never;
  }
}

async function checkAgain({ scope, snapshot, stopped }: Agreement, live: LiveReader): Promise<Snapshot> {
  const now = (await readSnapshot(scope, live, noDeadline(), snapshot)) ?? snapshot;
  const change = changeSince(snapshot, now);
  if (change) throw new Error(`${change} since the plan was shown`);
  checkRefusals([], now, scope);
  await checkReconcilers(reconcilersIn(now, scope), live, noDeadline(), stopped);
  return now;
}
