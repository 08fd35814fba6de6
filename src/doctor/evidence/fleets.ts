// Fleets and GameServerSets as `doctor` reads them: with what is too large for the guard to cache.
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
import { LAST_APPLIED, stringAt, type ManagedFields } from '../../kubernetes/client/metadata.js';

interface Capacity {
  count?: number;
  capacity?: number;
}

/** By the key of a Counter or a List. */
type Capacities = Partial<Record<'counters' | 'lists', Record<string, Capacity | undefined>>>;

interface RawScalable extends RawObject {
  spec?: { replicas?: number; template?: RawTemplate & { spec?: RawServerSpec & Capacities } };
  status?: Capacities & { replicas?: number };
}

interface Detail {
  kind: 'Fleet' | 'GameServerSet';
  template: Template;
  /** In milliseconds: its last change, and the last of its spec. */
  changedAt: number;
  specChangedAt: number;
}

function detailOf(kind: Detail['kind'], { metadata, spec }: RawScalable): Detail {
  const entries: (ManagedFields & { time?: string })[] = metadata.managedFields ?? [];
  const latest = (some: typeof entries): number =>
    Math.max(
      Date.parse(metadata.creationTimestamp ?? ''),
      ...some.map(({ time = '' }) => Date.parse(time) || 0),
    );
  return {
    kind,
    template: templateOf(spec?.template),
    changedAt: latest(entries),
    specChangedAt: latest(entries.filter(({ fieldsV1 }) => fieldsV1?.['f:spec'])),
  };
}

export interface FleetDetail extends Fleet, Detail {
  managedFields: ManagedFields[];
  /** The count in its last-applied annotation. */
  lastApplied?: number;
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

export type SetDetail = GameServerSet & Detail & { createdAt: number };

export const setDetails: Kind<SetDetail> = {
  resource: gameServerSets.resource,
  parse: (raw: RawScalable) =>
    Object.assign(parseSet(raw), detailOf('GameServerSet', raw), {
      createdAt: Date.parse(raw.metadata.creationTimestamp ?? ''),
    }),
};

/** Who owns each field of the template and the status is most of a Fleet's size. */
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
