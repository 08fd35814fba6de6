// The steps that empty a namespace, or the cluster, of games without ending a match.
import { qualified, type Resource } from '../cluster/call.js';
import { autoscalerRefs, fleets, gameServers, gameServerSets } from '../cluster/game-kinds.js';
import type { Crd, WebhookConfiguration } from '../cluster/install-kinds.js';
import { names } from '../rules/namespace-deletion.js';
import type { NamespaceDenial } from '../rules/namespace-facts.js';
import {
  inNamespace,
  kubectl,
  pipe,
  removeAll,
  removeNamed,
  say,
  type Command,
  type Step,
} from './command.js';
import { counted } from './text.js';

const FLEETS = qualified(fleets.resource);
const GAME_SERVERS = qualified(gameServers.resource);
const DRAIN_TIMEOUT = '--timeout=30m';

export interface Matches {
  count: number;
  /** Some GameServers were not seen, so there may be more. */
  inDoubt: boolean;
  /** Some were seen that no Fleet's status counts. */
  outsideFleets: boolean;
}

/** No selector finds Allocated servers, so they are counted from the Fleets' status and from one page. */
export function matchesIn({ survey, inventory }: NamespaceDenial): Matches {
  const seen = survey.gameServers?.items.filter(({ allocated }) => allocated) ?? [];
  const known = inventory.fleets?.items ?? [];
  const loose = seen.filter(
    ({ namespace, fleet }) => !known.some((f) => f.namespace === namespace && f.name === fleet),
  );
  const inFleets = known.reduce((sum, { allocated }) => sum + allocated, 0);
  return {
    count: Math.max(seen.length, inFleets + loose.filter(({ fleet }) => fleet === undefined).length),
    inDoubt: !survey.gameServers?.complete,
    outsideFleets: loose.length > 0,
  };
}

export const describeMatches = ({ count, inDoubt }: Matches): string =>
  `${inDoubt ? 'at least ' : ''}${counted(count, 'match', 'matches')}`;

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
    commands: [removeAll(autoscalerRefs.resource, scope)],
  };
}

function drainStep(denial: NamespaceDenial, scope?: string): Step | undefined {
  const matches = matchesIn(denial);
  if (matches.count === 0 && !matches.inDoubt) return undefined;
  // `kubectl scale` and `kubectl wait` fail when there is no Fleet.
  const hasFleets = (denial.inventory.fleets?.total ?? 0) > 0;
  const scale = hasFleets ? [scaleToZero(scope)] : [];
  const loss = matches.count > 0 ? describeMatches(matches) : 'any match in progress';

  if (denial.survey.installation.noController) {
    return {
      text: [
        `${hasFleets ? 'Scale the Fleets to 0. ' : ''}With no controller nothing drains, so the next step ends ${loss}.`,
      ],
      commands: scale,
    };
  }
  const loose = matches.inDoubt || matches.outsideFleets || !hasFleets;
  const waits = [...(hasFleets ? [waitForFleets(scope)] : []), ...(loose ? [waitForAllocated(scope)] : [])];
  return {
    text: [
      'Drain. Allocated servers stay until their matches end; if a wait times out, run it again.',
      ...(loose
        ? ['Stop allocating servers that are in no Fleet, and repeat the last wait until it prints nothing.']
        : []),
      `Go on only once ${waits.length > 1 ? 'both waits have' : 'the wait has'} succeeded, or you end ${loss}:`,
    ],
    commands: [...scale, ...waits],
  };
}

/** `kubectl scale` has no --all-namespaces. */
const scaleToZero = (scope?: string): Command =>
  scope
    ? kubectl('scale', FLEETS, '--all', ...inNamespace(scope), '--replicas=0')
    : pipe(
        kubectl('get', FLEETS, ...inNamespace(), '-o', 'json'),
        kubectl('scale', '--replicas=0', '-f', '-'),
      );

const waitForFleets = (scope?: string): Command =>
  kubectl(
    'wait',
    FLEETS,
    '--all',
    ...inNamespace(scope),
    '--for=jsonpath={.status.allocatedReplicas}=0',
    DRAIN_TIMEOUT,
  );

/** For matches that belong to no Fleet. It misses those that start while it runs. */
const waitForAllocated = (scope?: string): Command =>
  pipe(
    selectGameServers('@.status.state=="Allocated"', scope),
    kubectl('wait', '--for=delete', DRAIN_TIMEOUT, '-f', '-'),
  );

const selectGameServers = (filter: string, scope?: string): Command =>
  kubectl('get', GAME_SERVERS, ...inNamespace(scope), `-o=jsonpath={.items[?(${filter})]}`);

export function releaseFinalizers(scope?: string, onlyDeleting = false): Command {
  return pipe(
    onlyDeleting
      ? selectGameServers('@.metadata.deletionTimestamp', scope)
      : kubectl('get', GAME_SERVERS, ...inNamespace(scope), '-o', 'json'),
    kubectl('patch', '--type=merge', '-p', '{"metadata":{"finalizers":null}}', '-f', '-'),
  );
}

export const removeWebhooks = (webhooks: WebhookConfiguration[]): Command[] =>
  (['validating', 'mutating'] as const).flatMap((type) =>
    removeNamed(`${type}webhookconfiguration`, names(webhooks.filter((webhook) => webhook.type === type))),
  );

function removalStep({ survey, inventory }: NamespaceDenial, scope?: string): Step | undefined {
  const { gameServers: page, installation, facts } = survey;
  // kubectl fails on a type whose CRD has gone, and a deleted CRD goes with its last object.
  const crdOf = (resource: Resource): Crd | undefined =>
    facts.crds.find(({ name }) => name === qualified(resource));
  const removing = (resource: Resource): Command[] =>
    facts.crds.length === 0 || crdOf(resource)?.deleting === false ? [removeAll(resource, scope)] : [];
  const owners = [
    ...(inventory.fleets?.total === 0 ? [] : removing(fleets.resource)),
    ...(inventory.hasGameServerSets ? removing(gameServerSets.resource) : []),
  ];
  if (owners.length === 0 && page?.total === 0) return undefined;

  const awaitCrd = kubectl('wait', '--for=delete', `crd/${GAME_SERVERS}`, '--timeout=5m');
  const servers =
    crdOf(gameServers.resource)?.deleting && !scope ? [awaitCrd] : removing(gameServers.resource);
  const what = scope ? 'the games' : 'the games of every namespace';
  if (installation.noController && (!page?.complete || page.items.some(({ held }) => held))) {
    return {
      text: [`Remove ${what}, and clear their finalizers yourself:`],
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
    text: [`Remove ${what}${installation.noController ? '' : ', while the controller still runs'}:`],
    commands,
  };
}

/** Webhooks that would refuse the finalizer patch once dead, and that go with this namespace anyway. */
const webhooksInTheWay = ({ installation }: NamespaceDenial['survey']): WebhookConfiguration[] =>
  installation.webhooks.filter(({ seesGameServerUpdates }) => seesGameServerUpdates);
