import { z } from 'zod';
import { keepChoiceIn, parseFleet, type Fleet } from '../../agones/fleets.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { DRAINED_FROM } from '../../names.js';
import { metadata, objectIn, userOf, withName, type AdmissionRequest } from '../request.js';
import type { ObjectRef } from '../verdict.js';
import { identifyWriter, type Writer } from '../../agones/replica-writers.js';

export interface ReplicaWrite {
  /** As this write leaves it. Through `scale`, it lacks the Fleet's annotations and deletionTimestamp. */
  fleet: Fleet;
  viaScale: boolean;
  from: number;
  to: number;
  user: string;
  writer: Writer;
  /** The keep-replicas annotation, before and after this write. */
  keep: { stored?: boolean; written?: boolean };
  /** `teardown` is scaling the Fleet to 0. */
  isTeardown: boolean;
  /** Whether the written object has these fields, which a JSON patch must know. */
  has: { spec: boolean; annotations: boolean };
}

// A Fleet or its Scale. Both leave out a count of 0.
const scalable = z.object({ metadata, spec: z.object({ replicas: z.int().nullish() }).nullish() });

export function parseWrite(request: AdmissionRequest): { object: ObjectRef; subject: ReplicaWrite } {
  const before = objectIn(request, 'oldObject', scalable);
  const after = objectIn(request, 'object', scalable);
  const fleet = parseFleet({ metadata: withName(request, after.metadata) });
  fleet.deleting ||= Boolean(before.metadata.deletionTimestamp);
  const [user, viaScale] = [userOf(request), request.subResource === 'scale'];
  const writer = identifyWriter({
    user,
    viaScale,
    fieldManager: request.options?.fieldManager,
    after: after.metadata.managedFields ?? [],
  });
  const { name, namespace } = fleet;
  return {
    object: { apiVersion: 'agones.dev/v1', kind: 'Fleet', name, namespace, uid: before.metadata.uid },
    subject: {
      fleet,
      viaScale,
      user,
      writer,
      from: before.spec?.replicas ?? 0,
      to: after.spec?.replicas ?? 0,
      keep: {
        stored: keepChoiceIn(before.metadata.annotations),
        written: keepChoiceIn(after.metadata.annotations),
      },
      isTeardown:
        !after.spec?.replicas &&
        stringAt(after.metadata.annotations, DRAINED_FROM) === String(before.spec?.replicas),
      has: { spec: Boolean(after.spec), annotations: Boolean(after.metadata.annotations) },
    },
  };
}
