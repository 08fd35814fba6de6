// The steps that empty a namespace, or the cluster, of games without ending a match.
import { autoscalerRefs } from '../agones/autoscalers.js';
import { fleets } from '../agones/fleets.js';
import { FLEET_LABEL, gameServers, gameServerSets, type GameServer } from '../agones/game-servers.js';
import { describeLoss, hasGames, matchesIn, mayHaveStandalone, type Games } from '../agones/games.js';
import type { AllParts } from '../agones/installation.js';
import type { WebhookConfiguration } from '../agones/parts.js';
import { qualified, type Resource } from '../cluster/call.js';
import { namesOf } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import { ALLOW_DELETION } from '../names.js';
import { named, remove, say, setOverride, type Action, type Step, type Target } from './action.js';

export const DRAIN_MINUTES = 30;

/** Leads into the steps where they have to end matches. */
export const NO_CONTROLLER =
  'No Agones controller is available. Restoring it is best: then retry for new steps. Otherwise:';

/** The parts of the install that decide which commands can work. */
export type Parts = Pick<AllParts, 'crds' | 'webhooks'>;

export function gameSteps(games: Games, parts: Parts = { crds: [], webhooks: [] }): Step[] {
  return [autoscalerStep(games), drainStep(games, parts), removalStep(games, parts)].filter(
    (step) => step !== undefined,
  );
}

function allOf(kind: { resource: Resource }, games: Games): Target {
  const { namespace, fleet } = games;
  const count = Math.max(
    games.servers?.total ?? 0,
    2 * (games.fleets?.total ?? 0),
    games.autoscalers?.total ?? 0,
  );
  const target = { resource: kind.resource, namespace, count };
  if (!fleet) return target;
  return kind === fleets
    ? { ...target, names: [fleet] }
    : { ...target, labelSelector: `${FLEET_LABEL}=${fleet}` };
}

/** kubectl fails on a type whose CRD has gone, and a deleted CRD goes with its last object. */
function crdState({ crds }: Parts, { resource }: { resource: Resource }): 'served' | 'deleting' | 'gone' {
  const crd = crds.find(({ name }) => name === qualified(resource));
  if (!crd) return crds.length === 0 ? 'served' : 'gone';
  return crd.deleting ? 'deleting' : 'served';
}

function autoscalerStep({ namespace, fleet, autoscalers }: Games): Step | undefined {
  if (autoscalers?.total === 0) return undefined;
  const names = fleet ? namesOf(autoscalers?.items ?? []) : undefined;
  const which = fleet
    ? "the Fleet's autoscaler"
    : `the FleetAutoscalers${namespace ? '' : ' of every namespace'}`;
  return {
    text: [`Remove ${which}, so that nothing scales up again:`],
    actions: [
      {
        type: 'stop-autoscalers',
        target: { resource: autoscalerRefs.resource, namespace, names, count: autoscalers?.total },
      },
    ],
  };
}

function drainStep(games: Games, parts: Parts): Step | undefined {
  // Even if the servers are all leaving: the next step deletes whichever exist when it is pasted.
  if (games.noController || !hasGames(games)) return undefined;

  const hasFleets = games.fleets?.total !== 0;
  const hasSets = games.hasSets && crdState(parts, gameServerSets) === 'served';
  // A server that only carries the Fleet's label is not the Fleet's to wait for.
  const hasServers = !games.fleet && crdState(parts, gameServers) === 'served';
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

function removalStep(games: Games, parts: Parts): Step | undefined {
  const { namespace, fleet, servers: page, noController } = games;
  const removing = (kind: { resource: Resource }): Action[] =>
    crdState(parts, kind) === 'served' ? remove(allOf(kind, games)) : [];
  const owners = [
    ...(games.fleets?.total === 0 ? [] : removing(fleets)),
    ...(games.hasSets && !fleet ? removing(gameServerSets) : []),
  ];
  if (owners.length === 0 && page?.total === 0) return undefined;
  if (fleet && !noController) return { text: ['Delete the Fleet:'], actions: owners };

  const target = allOf(gameServers, games);
  const servers =
    crdState(parts, gameServers) === 'deleting' && !namespace
      ? [awaitGameServerCrd(target.count)]
      : removing(gameServers);
  const what = fleet ? 'the Fleet' : namespace ? 'the games' : 'the games of every namespace';
  if (owners.length + servers.length === 0 && !noController)
    return say('The GameServers are being deleted with their CRD. Give that a moment.');
  if (!noController)
    return { text: [`Remove ${what}, while the controller still runs:`], actions: [...owners, ...servers] };

  // The servers go first, under an override of their own: Agones's dead webhook would refuse one on a Fleet.
  const mayHave = (test: (server: GameServer) => boolean): boolean =>
    !page?.complete || page.items.some(test);
  const override = mayHave(({ deleting }) => !deleting) && crdState(parts, gameServers) === 'served';
  const release = mayHave(({ hasFinalizer }) => hasFinalizer);
  const actions = override || release ? removeWebhooksInTheWay(parts.webhooks) : [];
  if (override) actions.push(setOverride(target, ALLOW_DELETION));
  if (release) actions.push({ type: 'remove-finalizers', target });
  return {
    text: [
      `Remove ${what}${release ? ', and clear the finalizers yourself' : ''}.`,
      `With no controller nothing drains. This ends ${describeLoss(matchesIn(games))}:`,
    ],
    actions: [...actions, ...servers, ...owners],
  };
}
