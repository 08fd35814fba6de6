// Takes only the pod's name and UID from an eviction, since anything that reaches the guard's port can forge one.
import { z } from 'zod';
import { Unread } from '../../kubernetes/client/unread.js';
import { listOf, type AdmissionRequest } from '../request.js';
import type { Parsed } from '../rule.js';
import { unchecked } from '../verdict.js';

export interface Eviction {
  name: string;
  namespace: string;
  /** If set, the API server evicts the pod only if it has this UID. */
  uid?: string;
}

const schema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string().optional() }),
  deleteOptions: z
    .object({
      dryRun: listOf(z.string()).nullish(),
      preconditions: z.object({ uid: z.string().nullish() }).nullish(),
    })
    .nullish(),
});

export function parseEviction({ name = '', namespace = '', object }: AdmissionRequest): Parsed<Eviction> {
  const pod = { apiVersion: 'v1', kind: 'Pod', name, namespace };
  const malformed = (fault: string): Parsed<Eviction> => ({
    object: pod,
    subject: { name, namespace },
    earlyVerdict: {
      ...unchecked('the eviction', new Unread(`the Eviction is malformed: ${fault}`)),
      code: 'malformed',
    },
  });
  const { data, error } = schema.safeParse(object);
  if (!data)
    return malformed(`${error.issues[0]?.path.join('.') || 'its object'} is missing or has the wrong type`);
  // The API server refuses a mismatch too, but only after admission.
  if (
    !name ||
    !namespace ||
    data.metadata.name !== name ||
    (data.metadata.namespace || namespace) !== namespace
  )
    return malformed('it does not name the pod in its URL');

  const { dryRun, preconditions } = data.deleteOptions ?? {};
  return {
    object: pod,
    subject: { name, namespace, uid: preconditions?.uid ?? undefined },
    // `kubectl drain --dry-run=server` says so only here.
    dryRun: Boolean(dryRun?.length),
  };
}
