// Rule 1. A Namespace may not be deleted while Agones's webhook configurations, APIServices, CRDs or
// GameServers depend on it. A blocker that was read denies, whichever other read failed.
import type { Caller, GameServer } from '../cluster/game-kinds.js';
import type { ApiService, Namespace } from '../cluster/install-kinds.js';
import type { Page } from '../cluster/kind.js';
import type { InstallFacts, Installation } from './installation.js';

/** Kubernetes refuses to delete these before any webhook is asked. */
export const PERMANENT_NAMESPACES = ['default', 'kube-system', 'kube-public'];

export interface Survey {
  facts: InstallFacts;
  installation: Installation;
  /** The whole cluster's if the namespace is Agones's last, otherwise its own. Undefined if unread. */
  gameServers?: Page<GameServer>;
  /** One sentence for each read that failed. */
  failures: string[];
}

/** An object elsewhere that calls a Service in the namespace. */
export interface BrokenCaller extends Caller {
  kind: 'FleetAutoscaler' | 'GameServerAllocationPolicy';
}

export interface Blocker {
  kind: 'webhook configuration' | 'APIService' | 'CRD' | 'GameServer';
  count: number;
  /** Sorted. Of GameServers, only the first page. */
  names: string[];
}

export interface NamespaceAllowed {
  outcome: 'allow' | 'override' | 'unchecked';
  because: 'permanent' | 'terminating' | 'overridden' | 'unread' | 'no-blockers' | 'games-leaving';
  /** APIServices whose outage will keep the namespace Terminating. */
  outages: string[];
  failures: string[];
}

export interface NamespaceDenied {
  outcome: 'deny';
  blockers: Blocker[];
  survey: Survey;
}

/** The verdicts that need nothing from the cluster. */
export function exemption(namespace: Namespace): NamespaceAllowed | undefined {
  const because = namespace.deleting
    ? 'terminating'
    : PERMANENT_NAMESPACES.includes(namespace.name) && 'permanent';
  return because ? { outcome: 'allow', because, outages: [], failures: [] } : undefined;
}

export function checkDeletion(namespace: Namespace, survey: Survey): NamespaceAllowed | NamespaceDenied {
  const { failures, facts, gameServers } = survey;
  const outages = outagesIn(facts.apiServices);
  if (namespace.override.set) return { outcome: 'override', because: 'overridden', outages, failures };

  const blockers = blockersIn(survey);
  if (blockers.length > 0) return { outcome: 'deny', blockers, survey };
  if (failures.length > 0) return { outcome: 'unchecked', because: 'unread', outages, failures };
  return {
    outcome: 'allow',
    because: gameServers?.total ? 'games-leaving' : 'no-blockers',
    outages,
    failures,
  };
}

/** All that the page shows are being deleted, and a controller may be there to release them. */
export function seemToBeLeaving({ gameServers, installation }: Survey): boolean {
  return (
    !installation.noController &&
    !installation.isLast &&
    !!gameServers?.items.every(({ deleting }) => deleting)
  );
}

function blockersIn(survey: Survey): Blocker[] {
  const { facts, installation, gameServers } = survey;
  const crds = installation.isLast ? facts.crds.filter(({ deleting }) => !deleting) : installation.crds;
  const blockers: Blocker[] = [
    {
      kind: 'webhook configuration',
      count: installation.webhooks.length,
      names: names(installation.webhooks),
    },
    { kind: 'APIService', count: installation.apiServices.length, names: names(installation.apiServices) },
    { kind: 'CRD', count: crds.length, names: names(crds) },
  ];
  if (gameServers && !(gameServers.complete && seemToBeLeaving(survey))) {
    const labels = gameServers.items.map(({ namespace, name }) =>
      installation.isLast ? `${namespace}/${name}` : name,
    );
    blockers.push({ kind: 'GameServer', count: gameServers.total, names: labels.sort() });
  }
  return blockers.filter(({ count }) => count > 0);
}

export const outagesIn = (apiServices: ApiService[]): string[] =>
  names(apiServices.filter((api) => api.outage && !api.deleting));

export const names = (objects: { name: string }[]): string[] => objects.map(({ name }) => name).sort();
