// Helm's record of a release, from its Secrets. Only commands read these, with the user's own rights.
import { gunzipSync } from 'node:zlib';
import { load } from 'js-yaml';
import type { Kind, RawObject } from '../client/kind.js';
import { stringAt } from '../client/metadata.js';
import { RESOURCES } from '../client/resources.js';

export interface ReleaseRecord {
  /** Such as `deployed`, `failed` or `uninstalling`. */
  status: string;
  /** What Helm said of it, such as why it failed, on one line. */
  description: string;
  /** Where its objects go, which is not where Flux keeps this record. */
  namespace: string;
  /** Helm 4 applied it on the server, where a field that someone else has changed is a conflict. */
  serverSide: boolean;
  hookEvents: string[];
  /** The objects of its manifest that have this kind. */
  objects(kind: string): RawObject[];
  object(kind: string, wanted: { name: string; namespace: string }): RawObject | undefined;
}

export interface Revision {
  secret: string;
  /** The Secret's. */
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
    // Helm encodes it, and so does the Secret.
    const packed = Buffer.from(Buffer.from(data?.release ?? '', 'base64').toString(), 'base64');
    const raw = JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString()) as RawRecord;
    const { info, manifest = '', hooks, namespace = metadata.namespace ?? '' } = raw;
    const documents = manifest.split(/^---.*$/m);
    const parsed = new Map<string, Map<string, RawObject>>();
    const ofKind = (kind: string): Map<string, RawObject> => {
      const objects = parsed.get(kind) ?? parseKind(documents, kind, namespace);
      parsed.set(kind, objects);
      return objects;
    };
    return {
      status: info?.status ?? '',
      description: info?.description?.replace(/\s+/g, ' ').trim() ?? '',
      namespace,
      serverSide: raw.apply_method === 'ssa',
      hookEvents: hooks?.flatMap(({ events = [] }) => events) ?? [],
      objects: (kind) => [...ofKind(kind).values()],
      object: (kind, wanted) => ofKind(kind).get(`${wanted.namespace}/${wanted.name}`),
    };
  },
};

type Manifest = RawObject & { kind?: string; items?: Manifest[] | null };

/** By namespace and name. Only what may be of the kind is parsed, since Agones's CRDs run to megabytes. */
function parseKind(documents: string[], kind: string, namespace: string): Map<string, RawObject> {
  const mayBe = new RegExp(`(^|")kind"?: *["']?(${kind}|List)\\b`, 'm');
  return new Map(
    documents
      .filter((text) => mayBe.test(text))
      .map((text) => load(text, { json: true }) as Manifest)
      .flatMap((object) => (object.kind === 'List' ? (object.items ?? []) : object))
      .filter((object) => object.kind === kind)
      .map((object) => [`${object.metadata.namespace || namespace}/${object.metadata.name}`, object]),
  );
}
