// What is checked before anything changes, and again while it runs. Each throws one line that says why not.
import { allOf, rightsTo } from '../plan/actions/action.js';
import { gameServers } from '../agones/servers/game-servers.js';
import { hasGames } from '../agones/games.js';
import { partsOf } from '../agones/install/installation.js';
import { qualified } from '../kubernetes/client/call.js';
import type { Api } from '../kubernetes/client/client.js';
import { Probes } from '../kubernetes/client/probes.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import type { Deadline } from '../deadline.js';
import { whyActive } from '../kubernetes/deploy-tools/gitops.js';
import { describeOwner, type GitOpsOwner } from '../kubernetes/deploy-tools/ownership.js';
import { listed, unique } from '../output/text.js';
import { ownedIn } from '../plan/namespace.js';
import { operatorsOf, ownedGames, ownersOf, STOP_OPERATOR } from '../plan/owners.js';
import { actionsOf, needsPerson, type Plan } from '../plan/plan.js';
import type { Picture, Scope } from './read.js';

export async function checkPlan(
  plan: Plan,
  { games }: Picture,
  scope: Scope & { endMatches?: boolean },
  api: Api,
): Promise<void> {
  const manual = needsPerson(plan);
  if (manual)
    throw new Error(
      `a step takes your decision; see \`agones-guard plan ${scope.namespace}\`: ${manual.text.join(' ')}`,
    );
  const actions = actionsOf(plan);
  for (const action of actions) await action.check?.();

  const ending =
    scope.endMatches && hasGames(games) ? rightsTo(allOf(gameServers, games), 'patch', 'delete') : [];
  const calls = [...actions.flatMap(({ rights }) => rights), ...ending];
  const distinct = [...new Map(calls.map((call) => [JSON.stringify(call), call])).values()];
  const probes = new Probes(api);
  const answers = await Promise.all(distinct.map((call) => probes.mayI(call)));
  const missing = distinct
    .filter((_, index) => !answers[index])
    .map(({ verb, resource }) => `${verb} ${qualified(resource)}`);
  if (missing.length > 0) throw new Error(`missing permission to ${listed(unique(missing))}`);
}

/** What would put back the things that a teardown removes. */
export interface Reconcilers {
  operators: string[];
  tools: GitOpsOwner[];
}

export const reconcilersIn = (
  { subject, inventory, games, owners }: Picture,
  { keepNamespace }: Scope,
): Reconcilers => ({
  operators: operatorsOf(games),
  tools: ownersOf([
    ...(inventory ? ownedIn(keepNamespace ? undefined : subject, inventory) : ownedGames(games)),
    ...owners.sets.filter(({ fleet }) => !fleet),
  ]),
});

/** `stopped` are those that the user says are stopped. */
export async function checkReconcilers(
  { operators, tools }: Reconcilers,
  live: LiveReader,
  deadline: Deadline,
  stopped?: Reconcilers,
): Promise<void> {
  const operator = operators.find((each) => !stopped?.operators.includes(each));
  if (operator)
    throw new Error(
      `${operator} owns these games, and would put them back. ${STOP_OPERATOR}. Once it is stopped, pass --ignore-gitops`,
    );
  const excused = stopped?.tools.map(describeOwner) ?? [];
  for (const tool of tools.filter((each) => !excused.includes(describeOwner(each)))) {
    const reason = await whyActive(tool, live, deadline);
    if (reason) throw new Error(`${reason}. Suspend it first, or pass --ignore-gitops if you have`);
  }
}

/** More of the same games is no change. Nor is a part that has gone, since the run removes them. */
export function changeSince(agreed: Picture, now: Picture): string | undefined {
  if (now.subject.uid !== agreed.subject.uid) return 'it has been deleted and made again';
  const [before, after] = [agreed.inventory?.install, now.inventory?.install];
  if (!before || !after) return undefined;
  const known = partsOf(before).map(({ uid }) => uid);
  const added = [
    ...(after.controller ? [after.controller] : []),
    ...after.webhooks,
    ...after.apiServices,
  ].find(({ uid }) => !known.includes(uid));
  if (added || (after.hostsAgones && !before.hostsAgones))
    return 'Agones has been installed in the namespace';
  if (before.isOnlyInstall && after.successor) return `Agones now also runs in ${after.successor.namespace}`;
  return after.isOnlyInstall && !before.isOnlyInstall ? 'it now holds the only install of Agones' : undefined;
}
