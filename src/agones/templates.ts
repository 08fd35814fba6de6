// The template of a Fleet or a GameServerSet, and how two of them differ.
import type { V1PodSpec, V1Toleration } from '@kubernetes/client-node';
import { unique } from '../collections.js';
import type { Metadata } from '../kubernetes/client/metadata.js';
import { isDev } from './servers/game-servers.js';

export interface RawTemplate {
  metadata?: Pick<Metadata, 'annotations' | 'labels'>;
  spec?: { template?: { spec?: Partial<V1PodSpec> } };
}

export interface Template {
  /** The whole template, as text, which takes less memory than objects. */
  json: string;
  images: string[];
  isDev: boolean;
  pinnedTo?: string;
  tolerations: V1Toleration[];
}

export function templateOf(raw: RawTemplate = {}): Template {
  const { containers = [], nodeName, tolerations = [] } = raw.spec?.template?.spec ?? {};
  const images = containers.flatMap(({ image }) => image ?? []);
  return { json: JSON.stringify(raw), images, isDev: isDev(raw.metadata), pinnedTo: nodeName, tolerations };
}

/** The JSON patch that gives a Fleet the other template. It is empty if Agones takes them to be the same. */
export const changesBetween = (from: Template, to: Template): object[] =>
  changesAt('/spec/template', JSON.parse(from.json), JSON.parse(to.json));

function changesAt(path: string, from: unknown, to: unknown): object[] {
  const inResources = path.split('/').some((key) => QUANTITY_FIELDS.includes(key));
  const key = path.slice(path.lastIndexOf('/') + 1);
  const isMapValue = STRING_MAPS.includes(path.split('/').at(-2) ?? '');
  const [was, is] = [from, to].map((value) =>
    JSON.stringify(isMapValue ? value : normalised(value, key, inResources)),
  );
  if (was === is) return [];
  if (to === undefined) return [{ op: 'remove', path }];
  if (!hasFields(from) || !hasFields(to) || from.length !== to.length)
    return [{ op: from === undefined ? 'add' : 'replace', path, value: to }];
  return unique([...Object.keys(from), ...Object.keys(to)]).flatMap((key) =>
    changesAt(`${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`, from[key], to[key]),
  );
}

const hasFields = (value: unknown): value is Record<string, unknown> =>
  Boolean(value) && typeof value === 'object';

/**
 * Makes two templates comparable. A set's has been through Go's types, which drop empty fields and respell
 * quantities.
 */
function normalised(value: unknown, key: string, inResources: boolean): unknown {
  const ifEmpty = KEPT_WHEN_EMPTY.includes(key) ? (value ?? undefined) : undefined;
  if (Array.isArray(value))
    return value.length > 0 ? value.map((item) => normalised(item, '', inResources)) : undefined;
  if (!hasFields(value)) return (inResources && quantityOf(value)) || value || ifEmpty;
  const fields = Object.entries(value)
    .map(([name, field]) => {
      const isQuantity = inResources || QUANTITY_FIELDS.includes(name);
      return [name, STRING_MAPS.includes(key) ? field : normalised(field, name, isQuantity)] as const;
    })
    .filter(([name, field]) => field !== undefined && !(name === 'divisor' && field === '0'))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return fields.length > 0 ? fields : ifEmpty && {};
}

/** These are pointers in Go, so to Agones their false, 0 or {} differs from their absence, and starts a rollout. */
const KEPT_WHEN_EMPTY = [
  ...['affinity', 'capabilities', 'emptyDir', 'lifecycle', 'securityContext'],
  ...['allowPrivilegeEscalation', 'privileged', 'readOnlyRootFilesystem', 'runAsNonRoot', 'optional'],
  ...['automountServiceAccountToken', 'enableServiceLinks', 'hostUsers', 'shareProcessNamespace'],
  ...['fsGroup', 'runAsGroup', 'runAsUser', 'terminationGracePeriodSeconds', 'tolerationSeconds'],
];

/** An empty string in one of these maps is a value like any other. */
const STRING_MAPS = ['labels', 'annotations', 'nodeSelector'];

const QUANTITY_FIELDS = ['resources', 'overhead', 'sizeLimit', 'divisor'];

function quantityOf(value: unknown): string | undefined {
  const [, number, unit, binary] = /^([\d.]+(?:e\d+)?)(?:([mkKMGTP])(i?))?$/.exec(String(value)) ?? [];
  if (!number) return undefined;
  const power = unit === 'm' ? -1 : ' KMGTP'.indexOf(unit?.toUpperCase() ?? ' ');
  return String(Number((Number(number) * (binary ? 1024 : 1000) ** power).toPrecision(12)));
}
