// An eviction names a pod, and nothing more of it is believed: any pod that reaches the port can send one.
import { z } from 'zod';
import { Unread } from '../../kubernetes/client/unread.js';
import { listOf, type AdmissionRequest } from '../request.js';
import type { Parsed } from '../rule.js';
import { unchecked } from '../verdict.js';

export interface Eviction {
  name: string;
  namespace: string;
  /** The API server evicts no other pod than this. */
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
    passes: {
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
