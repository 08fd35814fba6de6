// The steps that empty a namespace, or the cluster, of games without ending a match.
import { qualified, type Resource } from '../cluster/call.js';
import { autoscalerRefs, fleets, gameServers, gameServerSets, MATCH_STATES } from '../cluster/game-kinds.js';
import type { Crd, WebhookConfiguration } from '../cluster/install-kinds.js';
import { names } from '../rules/namespace-deletion.js';
import type { NamespaceDenial } from '../rules/namespace-facts.js';
import { forEach, inNamespace, kubectl, pipe, removeAll, removeNamed, say, timeoutFor } from './command.js';
import type { Command, Step } from './command.js';
import { describeLoss, matchesIn } from './matches.js';

const FLEETS = qualified(fleets.resource);
const SETS = qualified(gameServerSets.resource);
const GAME_SERVERS = qualified(gameServers.resource);
const DRAIN_MINUTES = 30;

export const hasGames = ({ survey, inventory }: NamespaceDenial): boolean =>
  survey.gameServers?.total !== 0 || inventory.hasGameServerSets;

/** What a deletion or a wait may have to get through. */
const objectsIn = ({ survey, inventory }: NamespaceDenial): number =>
  Math.max(
    survey.gameServers?.total ?? 0,
    2 * (inventory.fleets?.total ?? 0),
    inventory.autoscalers?.total ?? 0,
  );

const crdOf = ({ survey }: NamespaceDenial, resource: Resource): Crd | undefined =>
  survey.facts.crds.find(({ name }) => name === qualified(resource));

/** kubectl fails on a type whose CRD has gone, and a deleted CRD goes with its last object. */
const isServed = (denial: NamespaceDenial, resource: Resource): boolean =>
  denial.survey.facts.crds.length === 0 || crdOf(denial, resource)?.deleting === false;

/** Without a scope, the steps cover every namespace. */
export function gameSteps(denial: NamespaceDenial, scope: string | undefined): Step[] {
  return [autoscalerStep(denial, scope), drainStep(denial, scope), removalStep(denial, scope)].filter(
    (step) => step !== undefined,
  );
}

function autoscalerStep({ inventory }: NamespaceDenial, scope?: string): Step | undefined {
  if (inventory.autoscalers?.total === 0) return undefined;
  return {
    text: [
      `Remove the FleetAutoscalers${scope ? '' : ' of every namespace'}, so that nothing scales up again:`,
    ],
    commands: [removeAll(autoscalerRefs.resource, scope, inventory.autoscalers?.total ?? 0)],
  };
}

function drainStep(denial: NamespaceDenial, scope?: string): Step | undefined {
  const { survey, inventory } = denial;
  const page = survey.gameServers;
  const allLeaving = page?.complete && page.items.every(({ deleting }) => deleting);
  if (survey.installation.noController || (allLeaving && !inventory.hasGameServerSets)) return undefined;

  // `kubectl scale` and `kubectl wait` fail when there is no Fleet.
  const hasFleets = inventory.fleets?.total !== 0;
  const hasSets = inventory.hasGameServerSets && isServed(denial, gameServerSets.resource);
  const hasServers = isServed(denial, gameServers.resource);
  const standalone = hasServers && mayHaveStandalone(denial);
  const timeout = timeoutFor(objectsIn(denial), DRAIN_MINUTES);
  const commands = [
    ...(hasFleets ? [scaleToZero(scope)] : []),
    ...(hasSets ? [scaleSetsToZero(scope)] : []),
    ...(hasFleets ? [waitForFleets(scope, timeout)] : []),
    ...(standalone ? [shutDownIdle(scope)] : []),
    ...(hasServers ? [waitForServers(scope, timeout)] : []),
  ];
  if (commands.length === 0) return undefined;
  return {
    text: [
      `Drain${standalone ? ', once nothing creates GameServers outside a Fleet' : ''}. If a command fails or times out, repeat this step.`,
      `Matches run to their end. Go on only once all of it has succeeded, or you end ${describeLoss(matchesIn(denial))}:`,
    ],
    commands,
  };
}

/** If this misses some, the last wait does not: it times out. */
function mayHaveStandalone({ survey: { gameServers: page }, inventory }: NamespaceDenial): boolean {
  if (!page || page.items.some(({ standalone, deleting }) => standalone && !deleting)) return true;
  const inFleets = inventory.fleets?.items.reduce((sum, { servers }) => sum + servers, 0) ?? 0;
  return !page.complete && page.total !== inFleets;
}

/** `kubectl scale` has no --all-namespaces. */
const scaleToZero = (scope?: string): Command =>
  scope
    ? kubectl('scale', FLEETS, '--all', ...inNamespace(scope), '--replicas=0')
    : pipe(
        kubectl('get', FLEETS, ...inNamespace(), '-o', 'json'),
        kubectl('scale', '--replicas=0', '-f', '-'),
      );

/** In a rollout with nothing Ready, a Fleet at 0 leaves its old sets as they are. */
const scaleSetsToZero = (scope?: string): Command =>
  onEach(SETS, scope, '@.spec.replicas!=0', kubectl('scale', SETS, '--replicas=0'));

/** Not `allocatedReplicas`, which is 0 between two matches. */
const waitForFleets = (scope: string | undefined, timeout: string): Command =>
  kubectl('wait', FLEETS, '--all', ...inNamespace(scope), '--for=jsonpath={.status.replicas}=0', timeout);

/** With its resourceVersion, the patch fails on a server that has been allocated since it was read. */
function shutDownIdle(scope?: string): Command {
  const spared = [...MATCH_STATES, 'Shutdown'].map((state) => `"${state}"`).join(' ');
  const patch = JSON.stringify({
    metadata: { resourceVersion: '{{.resourceVersion}}' },
    status: { state: 'Shutdown' },
  });
  const words = `-n={{.namespace}} {{.name}} -p=${patch.replaceAll('"', '\\"')}`;
  const template = `{{range .items}}{{if not (eq .status.state ${spared})}}{{with .metadata}}${words} {{end}}{{end}}{{end}}`;
  return pipe(
    kubectl('get', GAME_SERVERS, ...inNamespace(scope), `-o=go-template=${template}`),
    forEach(3, kubectl('patch', GAME_SERVERS, '--type=merge')),
  );
}

/** It looks at the servers themselves, so it holds for those that no Fleet's status counts. */
const waitForServers = (scope: string | undefined, timeout: string): Command =>
  pipe(
    kubectl(
      'get',
      GAME_SERVERS,
      ...inNamespace(scope),
      '-o=jsonpath={.items[?(@.status.state!="Shutdown")]}',
    ),
    kubectl('wait', '--for=delete', timeout, '-f', '-'),
  );

const onEach = (type: string, scope: string | undefined, filter: string, command: Command): Command =>
  pipe(
    kubectl(
      'get',
      type,
      ...inNamespace(scope),
      `-o=jsonpath={range .items[?(${filter})].metadata}-n={.namespace} {.name} {end}`,
    ),
    forEach(2, command),
  );

export const releaseFinalizers = (scope?: string, onlyDeleting = false): Command =>
  onEach(
    GAME_SERVERS,
    scope,
    onlyDeleting ? '@.metadata.deletionTimestamp' : '@.metadata.finalizers',
    kubectl('patch', GAME_SERVERS, '--type=merge', '-p', '{"metadata":{"finalizers":null}}'),
  );

export const awaitGameServerCrd = (objects: number): Command =>
  kubectl('wait', '--for=delete', `crd/${GAME_SERVERS}`, timeoutFor(objects));

export const removeWebhooks = (webhooks: WebhookConfiguration[]): Command[] =>
  (['validating', 'mutating'] as const).flatMap((type) =>
    removeNamed(`${type}webhookconfiguration`, names(webhooks.filter((webhook) => webhook.type === type))),
  );

function removalStep(denial: NamespaceDenial, scope?: string): Step | undefined {
  const { survey, inventory } = denial;
  const { gameServers: page, installation } = survey;
  const removing = (resource: Resource): Command[] =>
    isServed(denial, resource) ? [removeAll(resource, scope, objectsIn(denial))] : [];
  const owners = [
    ...(inventory.fleets?.total === 0 ? [] : removing(fleets.resource)),
    ...(inventory.hasGameServerSets ? removing(gameServerSets.resource) : []),
  ];
  if (owners.length === 0 && page?.total === 0) return undefined;

  const servers =
    crdOf(denial, gameServers.resource)?.deleting && !scope
      ? [awaitGameServerCrd(objectsIn(denial))]
      : removing(gameServers.resource);
  const loss = `With no controller nothing drains. This ends ${describeLoss(matchesIn(denial))}:`;
  const what = scope ? 'the games' : 'the games of every namespace';
  if (installation.noController && (!page?.complete || page.items.some(({ held }) => held))) {
    return {
      text: [`Remove ${what}, and clear their finalizers yourself.`, loss],
      commands: [
        ...owners,
        ...removeWebhooks(webhooksInTheWay(survey)),
        releaseFinalizers(scope),
        ...servers,
      ],
    };
  }
  const commands = [...owners, ...servers];
  if (commands.length === 0)
    return say('The GameServers are being deleted with their CRD. Give that a moment.');
  return {
    text: installation.noController
      ? [`Remove ${what}.`, loss]
      : [`Remove ${what}, while the controller still runs:`],
    commands,
  };
}

/** Webhooks that would refuse the finalizer patch once dead, and that go with this namespace anyway. */
const webhooksInTheWay = ({ installation }: NamespaceDenial['survey']): WebhookConfiguration[] =>
  installation.webhooks.filter(({ seesGameServerUpdates }) => seesGameServerUpdates);
