// The steps that empty a namespace, or the cluster, of games without ending a match.
import { autoscalerRefs } from '../agones/autoscalers.js';
import { fleets } from '../agones/fleets.js';
import { gameServers, gameServerSets } from '../agones/game-servers.js';
import { describeLoss, matchesIn, mayHaveStandalone, type Games } from '../agones/games.js';
import type { Installation } from '../agones/installation.js';
import type { WebhookConfiguration } from '../agones/parts.js';
import { qualified, type Resource } from '../cluster/call.js';
import { RESOURCES } from '../cluster/kinds.js';
import { named, remove, say, type Action, type Step, type Target } from './action.js';

const DRAIN_MINUTES = 30;

export function gameSteps(games: Games, install: Installation): Step[] {
  return [autoscalerStep(games), drainStep(games, install), removalStep(games, install)].filter(
    (step) => step !== undefined,
  );
}

function allOf(
  { resource }: { resource: Resource },
  { namespace, servers, fleets, autoscalers }: Games,
): Target {
  const count = Math.max(servers?.total ?? 0, 2 * (fleets?.total ?? 0), autoscalers?.total ?? 0);
  return { resource, namespace, count };
}

/** kubectl fails on a type whose CRD has gone, and a deleted CRD goes with its last object. */
function crdState(
  { all }: Installation,
  { resource }: { resource: Resource },
): 'served' | 'deleting' | 'gone' {
  const crd = all.crds.find(({ name }) => name === qualified(resource));
  if (!crd) return all.crds.length === 0 ? 'served' : 'gone';
  return crd.deleting ? 'deleting' : 'served';
}

function autoscalerStep({ namespace, autoscalers }: Games): Step | undefined {
  if (autoscalers?.total === 0) return undefined;
  return {
    text: [
      `Remove the FleetAutoscalers${namespace ? '' : ' of every namespace'}, so that nothing scales up again:`,
    ],
    actions: remove({ resource: autoscalerRefs.resource, namespace, count: autoscalers?.total }),
  };
}

function drainStep(games: Games, install: Installation): Step | undefined {
  const allLeaving = games.servers?.complete && games.servers.items.every(({ deleting }) => deleting);
  if (games.noController || (allLeaving && !games.hasSets)) return undefined;

  const hasFleets = games.fleets?.total !== 0;
  const hasSets = games.hasSets && crdState(install, gameServerSets) === 'served';
  const hasServers = crdState(install, gameServers) === 'served';
  // If this misses some, the last wait does not: it times out.
  const standalone = hasServers && mayHaveStandalone(games);
  const [allFleets, servers] = [allOf(fleets, games), allOf(gameServers, games)];
  const actions: Action[] = [];
  if (hasFleets) actions.push({ type: 'scale', target: allFleets, replicas: 0 });
  // In a rollout with nothing Ready, a Fleet at 0 leaves its old sets as they are.
  if (hasSets) actions.push({ type: 'scale', target: allOf(gameServerSets, games), replicas: 0 });
  // Not for `allocatedReplicas`, which is 0 between two matches.
  if (hasFleets)
    actions.push({ type: 'wait', target: allFleets, until: { replicas: 0 }, minutes: DRAIN_MINUTES });
  if (standalone) actions.push({ type: 'shut-down-idle', target: servers });
  if (hasServers) actions.push({ type: 'wait', target: servers, until: 'deleted', minutes: DRAIN_MINUTES });
  if (actions.length === 0) return undefined;
  return {
    text: [
      `Drain${standalone ? ', once nothing creates GameServers outside a Fleet' : ''}. If a command fails or times out, repeat this step.`,
      `Matches run to their end. Go on only once all of it has succeeded, or you end ${describeLoss(matchesIn(games))}:`,
    ],
    actions,
  };
}

export const awaitGameServerCrd = (count?: number): Action => ({
  type: 'wait',
  target: { resource: RESOURCES.crds, names: [qualified(gameServers.resource)], count },
  until: 'deleted',
});

export const removeWebhooks = (webhooks: WebhookConfiguration[]): Action[] =>
  (['validating', 'mutating'] as const).flatMap((type) =>
    remove(
      named(
        RESOURCES[type],
        webhooks.filter((webhook) => webhook.type === type),
      ),
    ),
  );

/** Once dead, these would refuse the patch that removes a finalizer. */
export const removeWebhooksInTheWay = (webhooks: WebhookConfiguration[]): Action[] =>
  removeWebhooks(webhooks.filter(({ seesGameServerUpdates }) => seesGameServerUpdates));

function removalStep(games: Games, install: Installation): Step | undefined {
  const { namespace, servers: page, noController } = games;
  const removing = (kind: { resource: Resource }): Action[] =>
    crdState(install, kind) === 'served' ? remove(allOf(kind, games)) : [];
  const owners = [
    ...(games.fleets?.total === 0 ? [] : removing(fleets)),
    ...(games.hasSets ? removing(gameServerSets) : []),
  ];
  if (owners.length === 0 && page?.total === 0) return undefined;

  const target = allOf(gameServers, games);
  const servers =
    crdState(install, gameServers) === 'deleting' && !namespace
      ? [awaitGameServerCrd(target.count)]
      : removing(gameServers);
  const loss = `With no controller nothing drains. This ends ${describeLoss(matchesIn(games))}:`;
  const what = namespace ? 'the games' : 'the games of every namespace';
  if (noController && (!page?.complete || page.items.some(({ hasFinalizer }) => hasFinalizer))) {
    return {
      text: [`Remove ${what}, and clear their finalizers yourself.`, loss],
      actions: [
        ...owners,
        ...removeWebhooksInTheWay(install.webhooks),
        { type: 'remove-finalizers', target },
        ...servers,
      ],
    };
  }
  const actions = [...owners, ...servers];
  if (actions.length === 0)
    return say('The GameServers are being deleted with their CRD. Give that a moment.');
  return {
    text: noController ? [`Remove ${what}.`, loss] : [`Remove ${what}, while the controller still runs:`],
    actions,
  };
}
