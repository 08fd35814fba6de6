// Helm's record of a release, from its Secrets. Only commands read these, with the user's own rights.
import { gunzipSync } from 'node:zlib';
import { load } from 'js-yaml';
import type { Kind, RawObject } from '../client/kind.js';
import { stringAt } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';

export interface ReleaseRecord {
  /** Such as `deployed`, `failed` or `uninstalling`. */
  status: string;
  /** Helm's description of the revision, such as why it failed, on one line. */
  description: string;
  /** Helm 4 used server-side apply, so a field that someone else has changed is a conflict. */
  serverSide: boolean;
  hookEvents: string[];
  objects(kind: string): Declared[];
  object(kind: string, wanted: { name: string; namespace: string }): Declared | undefined;
}

/** An object of a release's manifest. */
export interface Declared {
  kind: string;
  name: string;
  namespace: string;
  /** The manifest names the namespace. Otherwise the object goes to the namespace that Helm is run in. */
  hasNamespace: boolean;
  replicas?: number;
}

export interface Revision {
  secret: string;
  /** The namespace of that Secret. */
  namespace: string;
  release?: string;
  number: number;
  status: string;
  createdAt: number;
}

export const helmRevisions: Kind<Revision> = {
  resource: RESOURCES.secrets,
  metadataOnly: true,
  selectors: { labelSelector: 'owner=helm' },
  parse: ({ metadata: { name, namespace = '', labels, creationTimestamp = '' } }) => ({
    secret: name,
    namespace,
    release: stringAt(labels, 'name'),
    number: Number(stringAt(labels, 'version')),
    status: stringAt(labels, 'status') ?? '',
    createdAt: Date.parse(creationTimestamp),
  }),
};

interface RawRecord {
  info?: { status?: string; description?: string };
  manifest?: string;
  namespace?: string;
  apply_method?: string;
  hooks?: { events?: string[] }[] | null;
}

const MAX_RECORD_BYTES = 64 * 1024 * 1024;

export const helmRecords: Kind<ReleaseRecord> = {
  resource: RESOURCES.secrets,
  parse({ metadata, data }: RawObject & { data?: { release?: string } }) {
    // The record is in base64 twice: once by Helm, and once as the data of a Secret.
    const packed = Buffer.from(Buffer.from(data?.release ?? '', 'base64').toString(), 'base64');
    const raw = JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString()) as RawRecord;
    const { info, manifest = '', hooks, namespace = metadata.namespace ?? '' } = raw;
    const documents = manifest.split(/^---.*$/m);
    const parsed = new Map<string, Map<string, Declared>>();
    const ofKind = (kind: string): Map<string, Declared> => {
      const objects = parsed.get(kind) ?? parseKind(documents, kind, namespace);
      parsed.set(kind, objects);
      return objects;
    };
    return {
      status: info?.status ?? '',
      description: info?.description?.replace(/\s+/g, ' ').trim() ?? '',
      serverSide: raw.apply_method === 'ssa',
      hookEvents: hooks?.flatMap(({ events = [] }) => events) ?? [],
      objects: (kind) => [...ofKind(kind).values()],
      object: (kind, wanted) => ofKind(kind).get(`${wanted.namespace}/${wanted.name}`),
    };
  },
};

type Manifest = RawObject & { kind?: string; spec?: { replicas?: unknown }; items?: Manifest[] | null };

/** Keyed by `namespace/name`. Documents of other kinds are not parsed, since Agones's CRDs run to megabytes. */
function parseKind(documents: string[], kind: string, fallback: string): Map<string, Declared> {
  const mayHoldKind = new RegExp(`(^|")kind"?: *["']?(${kind}|List)\\b`, 'm');
  const all = documents
    .filter((text) => mayHoldKind.test(text))
    .map((text) => load(text, { json: true }) as Manifest)
    .flatMap((object) => (object.kind === 'List' ? (object.items ?? []) : object))
    .filter((object) => object.kind === kind)
    .map(({ metadata: { name, namespace }, spec }) => {
      const replicas = typeof spec?.replicas === 'number' ? spec.replicas : undefined;
      return { kind, name, namespace: namespace || fallback, hasNamespace: Boolean(namespace), replicas };
    });
  return new Map(all.map((each) => [`${each.namespace}/${each.name}`, each]));
}
