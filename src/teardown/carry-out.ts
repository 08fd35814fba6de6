// Carries out the actions that were agreed to, in order, and no others.
import type { Owners, Run } from '../plan/actions/run.js';
import { hasGames } from '../agones/games.js';
import { ServerWatch } from '../agones/servers/server-watch.js';
import type { Api } from '../kubernetes/client/client.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import { LiveReader } from '../kubernetes/client/reader.js';
import { retrying } from '../kubernetes/client/retrying.js';
import { ObjectWriter } from '../kubernetes/client/writer.js';
import { after, noDeadline } from '../deadline.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { unique } from '../output/text.js';
import { ownersOf } from '../plan/owners.js';
import { actionsOf, type Plan } from '../plan/plan.js';
import { changeSince, checkReconcilers, checkRefusals, reconcilersIn, type Reconcilers } from './checks.js';
import { readPicture, type Picture, type Scope } from './read.js';

export interface Agreement {
  scope: Scope;
  picture: Picture;
  plan: Plan;
  timeoutMs: number;
  endMatches: boolean;
  /** Those that the user says are stopped. */
  stopped?: Reconcilers;
}

export interface Surroundings extends Pick<Run, 'journal' | 'progress' | 'signal' | 'target'> {
  api: Api;
}

export async function carryOut(
  agreement: Agreement,
  { api: direct, ...surroundings }: Surroundings,
): Promise<void> {
  const { picture, plan, timeoutMs, endMatches } = agreement;
  const { progress, signal } = surroundings;
  const deadline = after(timeoutMs);
  const api = retrying(direct, deadline, signal, (cause) =>
    progress.note(`waiting for the API server: ${cause}`),
  );
  const [live, watching] = [new LiveReader(api), new AbortController()];
  const servers = new ServerWatch(picture.games, api, watching.signal);
  const readOwners = async (): Promise<Owners> => {
    const { owners, games } = await checkAgain(agreement, live);
    if (picture.games.noController && !games.noController)
      throw new Error("Agones's controller is back, so the games can now be drained");
    if (games.noController && !picture.games.noController)
      progress.note('No Agones controller is available. Nothing drains until one is.');
    servers.sets = unique([...servers.sets, ...namesOf(owners.sets)]);
    surroundings.journal.rememberCounts([...owners.fleets, ...owners.sets], owners.autoscalers);
    return owners;
  };
  // The picture names only some lone servers, so --ignore-gitops covers the owners of them all.
  const checkOwners = (objects: ObjectInfo[]): Promise<void> =>
    checkReconcilers(
      { operators: [], tools: agreement.stopped ? [] : ownersOf(objects) },
      live,
      noDeadline(),
    );
  const run: Run = {
    ...surroundings,
    deadline,
    endMatches,
    live,
    servers,
    readOwners,
    checkOwners,
    writer: new ObjectWriter(api),
  };
  try {
    for (const action of actionsOf(plan)) {
      progress.step(action.description[0] ?? '');
      if (action.needsNoGames && hasGames((await checkAgain(agreement, live)).games))
        throw new Error('new games have appeared since the plan was shown');
      await action.carryOut(run);
    }
  } finally {
    watching.abort();
  }
}

async function checkAgain({ scope, picture, stopped }: Agreement, live: LiveReader): Promise<Picture> {
  const now = (await readPicture(scope, live, noDeadline(), picture)) ?? picture;
  const change = changeSince(picture, now);
  if (change) throw new Error(`${change} since the plan was shown`);
  checkRefusals([], now, scope);
  await checkReconcilers(reconcilersIn(now, scope), live, noDeadline(), stopped);
  return now;
}
