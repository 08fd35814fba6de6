// Reads an AdmissionReview into the few facts that the rules need, so that the rest can be freed.
import { z } from 'zod';
import { parseFleet } from '../cluster/game-kinds.js';
import { parseNamespace, type Namespace } from '../cluster/install-kinds.js';
import { LAST_APPLIED, textIn, type ManagedFields, type Metadata, type Texts } from '../cluster/metadata.js';
import { clip } from '../explain/text.js';
import { PROBE } from '../names.js';
import type { ReplicaWrite } from '../rules/fleet-replicas.js';
import { identifyWriter } from '../rules/writer.js';

export class InvalidReview extends Error {
  readonly statusCode = 400;
}

export type Subject =
  | { rule: 'namespace'; namespace: Namespace }
  | { rule: 'fleet'; write: ReplicaWrite }
  | { rule: 'none'; probe: boolean };

export interface Review {
  uid: string;
  user: string;
  dryRun: boolean;
  object: { kind: string; name: string; namespace?: string; uid?: string };
  subject: Subject;
}

/** Four times the longest name in Kubernetes. Names go into URLs, log lines and Events. */
const MAX_NAME = 1024;
const shortText = z.string().max(MAX_NAME);

const managedEntry = z.object({ manager: z.string().optional(), operation: z.string().optional() });
// z.record and z.array copy a collection and note each of its faults, and a million would fill the heap.
const texts = z.custom<Texts>(
  (value) => typeof value === 'object' && !Array.isArray(value),
  'expected an object',
);
const managedFields = z.custom<ManagedFields[]>(
  (value) => Array.isArray(value) && value.every((entry) => z.validate(managedEntry, entry)),
  'expected a list of managed fields',
);
const metadata = z.object({
  name: shortText.optional(),
  namespace: shortText.optional(),
  uid: shortText.optional(),
  deletionTimestamp: z.string().nullish(),
  labels: texts.nullish(),
  annotations: texts.nullish(),
  managedFields: managedFields.nullish(),
});
const namespaceObject = z.object({ metadata, status: z.object({ phase: z.string().optional() }).nullish() });
// A Fleet or its Scale. Both leave out a count of 0.
const scalable = z.object({ metadata, spec: z.object({ replicas: z.int().nullish() }).nullish() });

const envelope = z.object({
  apiVersion: z.literal('admission.k8s.io/v1'),
  kind: z.literal('AdmissionReview'),
  request: z.object({
    uid: shortText.min(1),
    operation: z.string(),
    resource: z.object({ group: z.string().default(''), resource: shortText }),
    subResource: z.string().optional(),
    name: shortText.optional(),
    namespace: shortText.optional(),
    dryRun: z.boolean().nullish(),
    userInfo: z.object({ username: z.string().optional() }).optional(),
    options: z
      .object({ fieldManager: z.string().optional(), gracePeriodSeconds: z.number().nullish() })
      .nullish(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});
type Request = z.infer<typeof envelope>['request'];
type Reading = Pick<Review, 'object' | 'subject'>;

export function parseReview(body: unknown): Review {
  const { request } = parse(envelope, body, []);
  // Only the authenticator limits a user's name, so a long one is no fault.
  const user = clip(request.userInfo?.username ?? '', MAX_NAME);
  return { uid: request.uid, user, dryRun: request.dryRun === true, ...read(request, user) };
}

function read(request: Request, user: string): Reading {
  const { operation, resource, subResource = '', name = '', namespace } = request;
  switch (`${operation} ${resource.group}/${resource.resource}/${subResource}`) {
    case 'DELETE /namespaces/':
      return readDeletion(request);
    case 'UPDATE agones.dev/fleets/':
    case 'UPDATE agones.dev/fleets/scale':
      return readWrite(request, user);
    default:
      return {
        object: { kind: resource.resource, name, namespace },
        subject: { rule: 'none', probe: false },
      };
  }
}

/** A DELETE has no `object`. */
function readDeletion(request: Request): Reading {
  const old = parse(namespaceObject, request.oldObject, ['request', 'oldObject']);
  const own = named(request, old.metadata);
  const object = { kind: 'Namespace', name: own.name, uid: own.uid };
  if (request.dryRun && request.options?.gracePeriodSeconds === PROBE.gracePeriodSeconds) {
    return { object, subject: { rule: 'none', probe: true } };
  }
  const namespace = parseNamespace({ metadata: own });
  namespace.deleting ||= old.status?.phase === 'Terminating';
  return { object, subject: { rule: 'namespace', namespace } };
}

function readWrite(request: Request, user: string): Reading {
  const before = parse(scalable, request.oldObject, ['request', 'oldObject']);
  const after = parse(scalable, request.object, ['request', 'object']);
  const fleet = parseFleet({ metadata: named(request, after.metadata) });
  fleet.deleting ||= Boolean(before.metadata.deletionTimestamp);
  fleet.hasLastApplied = textIn(before.metadata.annotations, LAST_APPLIED) !== undefined;
  const viaScale = request.subResource === 'scale';
  const writer = identifyWriter({
    user,
    viaScale,
    fieldManager: request.options?.fieldManager,
    before: before.metadata.managedFields ?? [],
    after: after.metadata.managedFields ?? [],
  });
  const write = {
    fleet,
    viaScale,
    user,
    writer,
    from: before.spec?.replicas ?? 0,
    to: after.spec?.replicas ?? 0,
  };
  const object = { kind: 'Fleet', name: fleet.name, namespace: fleet.namespace, uid: before.metadata.uid };
  return { object, subject: { rule: 'fleet', write } };
}

function named(request: Request, own: z.infer<typeof metadata>): Metadata {
  const name = request.name || own.name;
  if (!name) throw new InvalidReview('not a valid AdmissionReview: request.name is missing');
  return Object.assign(own, { name, namespace: request.namespace ?? own.namespace });
}

function parse<T>(schema: z.ZodType<T>, value: unknown, at: string[]): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const path = [...at, ...(issue?.path ?? [])].join('.') || 'the body';
  throw new InvalidReview(`not a valid AdmissionReview: ${path}: ${issue?.message ?? 'invalid'}`);
}
