// Recognises Argo CD's accounts, and reads an Application's sync options.
import type { Kind, RawObject } from '../client/kind.js';

interface RawApplication extends RawObject {
  /** The sync that is under way. One that was started by hand can have options of its own. */
  operation?: { sync?: { syncOptions?: string[] } };
  spec?: {
    ignoreDifferences?: {
      group?: string;
      kind?: string;
      name?: string;
      jsonPointers?: string[];
      jqPathExpressions?: string[];
    }[];
    syncPolicy?: { syncOptions?: string[] };
  };
}

/** The names of the Fleets whose `replicas` the Application never writes. `*` stands for all. */
export function ignoredCounts({ spec }: RawApplication): string[] {
  if (!spec?.syncPolicy?.syncOptions?.includes('RespectIgnoreDifferences=true')) return [];
  return (spec.ignoreDifferences ?? [])
    .filter(
      ({ group = '', kind = '', jsonPointers = [], jqPathExpressions = [] }) =>
        ['agones.dev', '*'].includes(group) &&
        ['Fleet', '*'].includes(kind) &&
        (jsonPointers.includes('/spec/replicas') || jqPathExpressions.includes('.spec.replicas')),
    )
    .map(({ name = '*' }) => name);
}

export interface Application {
  deleting: boolean;
  /** The sync prunes objects that were removed from Git only after it has applied the others. */
  prunesLast: boolean;
}

/** As a sync option of an Application, or in the sync-options annotation of one object. */
export const PRUNE_LAST = 'PruneLast=true';
export const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';

export const applications: Kind<Application> = {
  resource: { group: 'argoproj.io', version: 'v1alpha1', plural: 'applications', isOptional: true },
  parse: ({ metadata, operation, spec }: RawApplication) => ({
    deleting: Boolean(metadata.deletionTimestamp),
    prunesLast: (operation?.sync ?? spec?.syncPolicy)?.syncOptions?.includes(PRUNE_LAST) ?? false,
  }),
};

/** The namespace that Argo CD runs in, if this user is its controller in this cluster. */
export const argoCdNamespaceOf = (user: string): string | undefined =>
  /^system:serviceaccount:([a-z0-9-]+):.*application-controller$/.exec(user)?.[1];

/** Argo CD manages remote clusters as `argocd-manager`. */
export const isArgoCd = (user: string): boolean =>
  argoCdNamespaceOf(user) !== undefined || user.endsWith(':argocd-manager');
