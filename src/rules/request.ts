// The request in an AdmissionReview, and the checked reading of the objects in it.
import { z } from 'zod';
import type { ManagedFields, Metadata, StringMap } from '../kubernetes/client/metadata.js';
import { HttpError } from '../errors.js';
import { clip } from '../output/text.js';

/** Four times the longest name in Kubernetes. Names go into URLs, log lines and Events. */
const MAX_NAME = 1024;
const shortText = z.string().max(MAX_NAME);

const isOptionalText = (value: unknown): boolean => value === undefined || typeof value === 'string';
/** A stored entry of managedFields takes over 80 bytes, so an object holds under 20,000. */
const MAX_MANAGERS = 50_000;
const isManagedEntry = (entry: Record<string, unknown> | null): boolean =>
  typeof entry === 'object' &&
  entry !== null &&
  !Array.isArray(entry) &&
  isOptionalText(entry.manager) &&
  isOptionalText(entry.operation);
// z.custom, since z.record and z.array copy a collection and record each fault. A million faults would fill the heap.
const stringMap = z.custom<StringMap>(
  (value) => typeof value === 'object' && !Array.isArray(value),
  'expected an object',
);
const managedFields = z.custom<ManagedFields[]>(
  (value) => Array.isArray(value) && value.length <= MAX_MANAGERS && value.every(isManagedEntry),
  `expected a list of at most ${MAX_MANAGERS} managed fields`,
);

export const metadata = z.object({
  name: shortText.optional(),
  generateName: shortText.optional(),
  namespace: shortText.optional(),
  uid: shortText.optional(),
  deletionTimestamp: z.string().nullish(),
  labels: stringMap.nullish(),
  annotations: stringMap.nullish(),
  managedFields: managedFields.nullish(),
});

/** Checks each entry without copying it. */
export const listOf = <T>(entry: z.ZodType<T>): z.ZodType<T[]> =>
  z.custom<T[]>((value) => Array.isArray(value) && value.every((each) => z.validate(entry, each)));

export const ownedMetadata = metadata.extend({
  ownerReferences: listOf(z.object({ kind: z.string(), name: z.string(), uid: z.string() })).nullish(),
});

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
      .object({
        fieldManager: z.string().optional(),
        gracePeriodSeconds: z.number().nullish(),
        propagationPolicy: z.string().nullish(),
        orphanDependents: z.boolean().nullish(),
        preconditions: z.object({ uid: shortText.nullish() }).nullish(),
      })
      .nullish(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});

export type AdmissionRequest = z.infer<typeof envelope>['request'];

export const requestIn = (body: unknown): AdmissionRequest => parse(envelope, body, []).request;

/** Kubernetes sets no limit on a user's name, so a long one is cut short, and not refused. */
export const userOf = ({ userInfo }: AdmissionRequest): string => clip(userInfo?.username ?? '', MAX_NAME);

/** A DELETE has no `object`, and a CREATE no `oldObject`. */
export const objectIn = <T>(
  request: AdmissionRequest,
  key: 'object' | 'oldObject',
  schema: z.ZodType<T>,
): T => parse(schema, request[key], ['request', key]);

/** Fills in the name and namespace. In a `deletecollection`, the request has no name, and only the object has. */
export function withName(request: AdmissionRequest, own: z.infer<typeof metadata>): Metadata {
  const name = request.name || own.name;
  if (!name) throw invalid('request.name is missing');
  return Object.assign(own, { name, namespace: request.namespace ?? own.namespace });
}

/** For a rule that lets a request pass if it lacks its object or its name. */
export function namedObjectIn<T extends { metadata?: z.infer<typeof metadata> }>(
  request: AdmissionRequest,
  key: 'object' | 'oldObject',
  schema: z.ZodType<T>,
): (T & { metadata: Metadata }) | undefined {
  const object = objectIn(request, key, schema.nullish());
  if (!object || !(request.name || object.metadata?.name)) return undefined;
  return Object.assign(object, { metadata: withName(request, object.metadata ?? {}) });
}

const invalid = (fault: string): HttpError => new HttpError(400, `not a valid AdmissionReview: ${fault}`);

function parse<T>(schema: z.ZodType<T>, value: unknown, at: string[]): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw invalid(`${[...at, ...(issue?.path ?? [])].join('.') || 'the body'}: ${issue?.message ?? 'invalid'}`);
}
