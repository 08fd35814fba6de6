// What an Argo CD Application leaves alone when it syncs.
import type { RawObject } from '../client/kind.js';

interface RawApplication extends RawObject {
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

/** The names of the Fleets whose `replicas` it never writes. `*` stands for all. */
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
