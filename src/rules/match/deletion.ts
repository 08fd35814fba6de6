// What the deletions of a Fleet, a GameServerSet and a GameServer have in common.
import { z } from 'zod';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { one, type Target } from '../../plan/kubectl/target.js';
import { exemptionForGames } from '../exempt.js';
import { namedObjectIn, ownedMetadata, userOf, type AdmissionRequest } from '../request.js';
import type { Parsed, RuleSettings } from '../rule.js';
import { allow } from '../verdict.js';
import { gameSpec } from './game-spec.js';

export interface Deletion<T> {
  object: T;
  kind: string;
  target: Target;
  user: string;
  /** It leaves the object's dependents in place. */
  orphans: boolean;
}

export const NO_MATCH = allow('no-match', 'no match would go with it');
export const ORPHANS = allow('orphans', 'the deletion orphans its dependents');

const count = z.int().optional();
const schema = z.object({
  metadata: ownedMetadata.optional(),
  spec: gameSpec.nullish(),
  status: z
    .object({
      state: z.string().optional(),
      replicas: count,
      allocatedReplicas: count,
      reservedReplicas: count,
    })
    .optional(),
});

export function parseDeletion<T extends ObjectInfo>(
  kind: string,
  type: Kind<T>,
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<Deletion<T>> | undefined {
  const old: RawObject | undefined = namedObjectIn(request, 'oldObject', schema);
  const object = old && type.parse(old);
  if (!object) return undefined;
  const { name, namespace, uid } = object;
  const { propagationPolicy, orphanDependents } = request.options ?? {};
  const user = userOf(request);
  return {
    object: { apiVersion: 'agones.dev/v1', kind, name, namespace, uid },
    subject: {
      object,
      kind,
      target: one(type, object),
      user,
      orphans: propagationPolicy === 'Orphan' || orphanDependents === true,
    },
    earlyVerdict: object.deleting
      ? allow('being-deleted', `the ${kind} is already being deleted`)
      : exemptionForGames(user, settings),
  };
}
