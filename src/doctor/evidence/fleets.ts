// Fleets and GameServerSets as `doctor` reads them. They include the templates, which the guard does not cache.
import {
  fleets,
  gameServerSets,
  parseFleet,
  parseSet,
  type Fleet,
  type GameServerSet,
} from '../../agones/fleets.js';
import type { RawServerSpec } from '../../agones/servers/game-servers.js';
import { templateOf, type RawTemplate, type Template } from '../../agones/templates.js';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import {
  LAST_APPLIED,
  stringAt,
  type ManagedFields,
  type StringMap,
} from '../../kubernetes/client/metadata.js';

interface Capacity {
  count?: number;
  capacity?: number;
}

/** By the key of a Counter or a List. */
type Capacities = Partial<Record<'counters' | 'lists', Record<string, Capacity | undefined>>>;

interface RawScalable extends RawObject {
  spec?: {
    replicas?: number;
    template?: RawTemplate & { spec?: RawServerSpec & Capacities };
    allocationOverflow?: { labels?: StringMap | null; annotations?: StringMap | null } | null;
  };
  status?: Capacities & { replicas?: number };
}

/** The marks that Agones puts on Allocated servers that their set no longer wants. */
export interface Overflow {
  labels: StringMap;
  annotations: StringMap;
  /** It changes a label of the template, which allocations are then likely to select by. */
  replacesLabel: boolean;
}

function overflowIn({ spec }: RawScalable): Overflow | undefined {
  const labels = spec?.allocationOverflow?.labels ?? {};
  const annotations = spec?.allocationOverflow?.annotations ?? {};
  const replacesLabel = Object.entries(labels).some(
    ([key, value]) => (stringAt(spec?.template?.metadata?.labels, key) ?? value) !== value,
  );
  return Object.keys({ ...labels, ...annotations }).length > 0
    ? { labels, annotations, replacesLabel }
    : undefined;
}

interface Detail {
  kind: 'Fleet' | 'GameServerSet';
  template: Template;
  overflow?: Overflow;
  /** In milliseconds. `changedAt` includes changes of its status. */
  createdAt: number;
  changedAt: number;
  specChangedAt: number;
}

function detailOf(kind: Detail['kind'], raw: RawScalable): Detail {
  const { metadata, spec } = raw;
  const createdAt = Date.parse(metadata.creationTimestamp ?? '');
  const entries: (ManagedFields & { time?: string })[] = metadata.managedFields ?? [];
  const latest = (some: typeof entries): number =>
    Math.max(createdAt, ...some.map(({ time = '' }) => Date.parse(time) || 0));
  return {
    kind,
    template: templateOf(spec?.template),
    overflow: overflowIn(raw),
    createdAt,
    changedAt: latest(entries),
    specChangedAt: latest(entries.filter(({ fieldsV1 }) => fieldsV1?.['f:spec'])),
  };
}

export interface FleetDetail extends Fleet, Detail {
  managedFields: ManagedFields[];
  /** The count in its last-applied annotation. */
  lastApplied?: number;
  /** The Counters and Lists of its template, and their sums over its servers. */
  perServer: Capacities;
  inAll: Capacities;
}

export const fleetDetails: Kind<FleetDetail> = {
  resource: fleets.resource,
  parse(raw: RawScalable) {
    const { counters, lists } = raw.spec?.template?.spec ?? {};
    return Object.assign(parseFleet(raw), detailOf('Fleet', raw), {
      managedFields: raw.metadata.managedFields?.map(withoutTemplate) ?? [],
      lastApplied: countIn(stringAt(raw.metadata.annotations, LAST_APPLIED)),
      perServer: { counters, lists },
      inAll: raw.status ?? {},
    });
  },
};

export type SetDetail = GameServerSet & Detail;

export const setDetails: Kind<SetDetail> = {
  resource: gameServerSets.resource,
  parse: (raw: RawScalable) => Object.assign(parseSet(raw), detailOf('GameServerSet', raw)),
};

/** Drops the entries for the template and the status, which are most of a Fleet's size. */
const withoutTemplate = ({ manager, operation, fieldsV1 = {} }: ManagedFields): ManagedFields => ({
  manager,
  operation,
  fieldsV1: {
    'f:metadata': fieldsV1['f:metadata'],
    'f:spec': fieldsV1['f:spec'] && { 'f:replicas': fieldsV1['f:spec']['f:replicas'] },
  },
});

export function countIn(manifest = '{}'): number | undefined {
  try {
    return (JSON.parse(manifest) as { spec?: { replicas?: number | null } }).spec?.replicas ?? undefined;
  } catch {
    return undefined; // kubectl cannot apply over an annotation like that.
  }
}
