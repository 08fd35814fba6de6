// What is checked before anything changes, and again while it runs. Each throws one line that says why not.
import { unique } from '../collections.js';
import { allOf, rightsTo } from '../plan/actions/action.js';
import { gameServers } from '../agones/servers/game-servers.js';
import { fleetKey } from '../agones/fleets.js';
import { hasGames } from '../agones/games.js';
import { partsOf } from '../agones/install/installation.js';
import { hasStatus, qualified } from '../kubernetes/client/call.js';
import type { Api } from '../kubernetes/client/client.js';
import { Probes } from '../kubernetes/client/probes.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import { RESOURCES } from '../kubernetes/client/resources.js';
import { inParallel } from '../kubernetes/client/writer.js';
import type { Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { whyActive } from '../kubernetes/deploy-tools/gitops.js';
import { describeOwner, type GitOpsOwner } from '../kubernetes/deploy-tools/ownership.js';
import { ALLOW_DELETION } from '../names.js';
import { fitted, listed } from '../output/text.js';
import { ownedIn } from '../plan/namespace.js';
import { operatorsOf, ownedGames, ownersOf, STOP_OPERATOR } from '../plan/owners.js';
import { actionsOf, type Plan } from '../plan/plan.js';
import { runHelm } from './actions/install.js';
import type { Snapshot, Scope } from './read.js';

/** No flag overrides these refusals. */
export function checkRefusals(plan: Plan, { games }: Snapshot, { namespace }: Scope): void {
  const manual = plan.find(({ needsPerson }) => needsPerson);
  if (manual)
    throw new Error(
      `a step needs your decision; see \`agones-guard plan ${namespace}\`: ${manual.text.join(' ')}`,
    );
  const locked = games.fleets.items.filter((fleet) => fleet.locked && !fleet.deleting);
  const names = fitted(
    locked.map((fleet) => fleetKey(fleet.namespace, fleet.name)),
    100,
  );
  if (locked.length > 0)
    throw new Error(`Fleet ${names} is locked. If it may go, remove its annotation ${ALLOW_DELETION}`);
}

export async function checkPlan(
  plan: Plan,
  snapshot: Snapshot,
  scope: Scope & { endMatches?: boolean },
  api: Api,
): Promise<void> {
  const { games } = snapshot;
  const actions = actionsOf(plan);
  if (actions.some(({ type }) => type === 'uninstall-release'))
    await runHelm(['version']).catch((cause: unknown) => {
      throw new Error(`Agones is a Helm release, so this needs helm on PATH: ${messageOf(cause)}`, { cause });
    });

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
  await checkWebhooks(snapshot, scope, probes);
}

/** Tries the last deletions as dry runs. A webhook that is down would refuse them after the games had gone. */
async function checkWebhooks({ subject, inventory }: Snapshot, scope: Scope, probes: Probes): Promise<void> {
  if (!inventory) return;
  const { isOnlyInstall, all } = inventory.install;
  const deletions = [
    ...(scope.keepNamespace ? [] : [{ resource: RESOURCES.namespaces, name: subject.name }]),
    ...(isOnlyInstall ? all.crds.map(({ name }) => ({ resource: RESOURCES.crds, name })) : []),
  ];
  await inParallel(deletions, async ({ resource, name }) => {
    const answer = await probes.dryRunDeletion({ resource, name }).catch((error: unknown) => {
      // The guard's denial ends once the games have gone, and an object that is going or gone needs no deletion.
      if (![403, 404, 409].some((status) => hasStatus(error, status))) throw error;
    });
    if (!answer?.failure) return;
    const { webhook, detail } = answer.failure;
    const cause = webhook ? `webhook ${webhook} is down` : `a dry run failed (${detail})`;
    throw new Error(
      `${cause}, so deleting ${resource.alias} ${name} would be refused. Nothing was changed; see \`agones-guard doctor\``,
    );
  });
}

/** The operators and GitOps tools that would put back what a teardown removes. */
export interface Reconcilers {
  operators: string[];
  tools: GitOpsOwner[];
}

export function reconcilersIn(
  { subject, inventory, games }: Snapshot,
  { keepNamespace }: Scope,
): Reconcilers {
  const objects = inventory ? ownedIn(keepNamespace ? undefined : subject, inventory) : ownedGames(games);
  return { operators: operatorsOf(objects), tools: ownersOf(objects) };
}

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
  const stoppedTools = stopped?.tools.map(describeOwner) ?? [];
  for (const tool of tools.filter((each) => !stoppedTools.includes(describeOwner(each)))) {
    const reason = await whyActive(tool, live, deadline);
    if (reason) throw new Error(`${reason}. Suspend it first, or pass --ignore-gitops if you have`);
  }
}

/** Describes a change that voids the agreement. More games do not count, nor do parts that have gone. */
export function changeSince(agreed: Snapshot, now: Snapshot): string | undefined {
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
  const other = after.successor ?? after.dormant;
  if (before.isOnlyInstall && other) return `Agones now also runs in ${other.namespace}`;
  return after.isOnlyInstall && !before.isOnlyInstall
    ? 'the other install of Agones has gone, or lost its controller,'
    : undefined;
}
