// Tells which of a Fleet's GameServerSets has its present template.
import { createHash } from 'node:crypto';

export interface RawTemplate {
  spec?: { template?: { spec?: { containers?: { image?: string }[] } } };
}

export interface Template {
  /** The same for templates that Agones takes to be the same. */
  hash: string;
  images: string[];
}

export const templateOf = (raw: RawTemplate = {}): Template => ({
  hash: createHash('sha256')
    .update(JSON.stringify([normalised(raw)]))
    .digest('base64'),
  images: raw.spec?.template?.spec?.containers?.flatMap(({ image }) => image ?? []) ?? [],
});

/** A set's copy has been through Agones's own types, which add empty fields and respell quantities. */
function normalised(value: unknown, inResources = false): unknown {
  if (Array.isArray(value))
    return value.length > 0 ? value.map((item) => normalised(item, inResources)) : undefined;
  if (!value || typeof value !== 'object') return (inResources && quantityOf(value)) || value || undefined;
  const fields = Object.entries(value)
    .map(([key, field]) => [key, normalised(field, inResources || QUANTITY_FIELDS.includes(key))] as const)
    .filter(([, field]) => field !== undefined && field !== '0')
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return fields.length > 0 ? fields : undefined;
}

const QUANTITY_FIELDS = ['resources', 'overhead', 'sizeLimit', 'divisor'];

function quantityOf(value: unknown): string | undefined {
  const [, number, unit, binary] = /^([\d.]+(?:e\d+)?)(?:([mkKMGTP])(i?))?$/.exec(String(value)) ?? [];
  if (!number) return undefined;
  const power = unit === 'm' ? -1 : ' KMGTP'.indexOf(unit?.toUpperCase() ?? ' ');
  return String(Number((Number(number) * (binary ? 1024 : 1000) ** power).toPrecision(12)));
}
