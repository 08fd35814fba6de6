import { z } from 'zod';
import { parseFleet, type Fleet } from '../../agones/fleets.js';
import { parseGameServer, parseSet } from '../../agones/game-servers.js';
import { HOOK_ACCOUNT } from '../../agones/parts.js';
import { accountName, overrideIn, type Override } from '../../cluster/metadata.js';
import { ALLOW_DELETION } from '../../names.js';
import { metadata, namedObjectIn, userOf, type AdmissionRequest } from '../request.js';
import type { ObjectRef } from '../rule.js';

export interface GameDeletion {
  kind: 'Fleet' | 'GameServerSet' | 'GameServer';
  /** As a Fleet. A set has the same status, and a server in a match counts as one. */
  object: Fleet;
  override: Override;
  user: string;
  orphans: boolean;
  /** For a set that its Fleet would scale up again, that Fleet. */
  keptBy?: string;
}

const count = z.int().optional();
const owner = z.object({ kind: z.string(), name: z.string(), uid: z.string() });
const schema = z.object({
  metadata: metadata
    .extend({
      ownerReferences: z
        .custom<z.infer<typeof owner>[]>(
          (value) => Array.isArray(value) && value.every((each) => z.validate(owner, each)),
        )
        .nullish(),
    })
    .optional(),
  spec: z.object({ replicas: count }).nullish(),
  status: z
    .object({
      state: z.string().optional(),
      replicas: count,
      allocatedReplicas: count,
      reservedReplicas: count,
    })
    .optional(),
});

const KINDS = { fleets: 'Fleet', gameserversets: 'GameServerSet', gameservers: 'GameServer' } as const;

export function parseDeletion(
  request: AdmissionRequest,
): { object: ObjectRef; subject: GameDeletion } | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  if (!old) return undefined;
  const kind = KINDS[request.resource.resource as keyof typeof KINDS];
  const object = parseFleet(old);
  if (kind === 'GameServer') object.matches = Number(parseGameServer({ ...old, spec: null }).inUse);
  const { propagationPolicy, orphanDependents } = request.options ?? {};
  return {
    object: {
      apiVersion: 'agones.dev/v1',
      kind,
      name: object.name,
      namespace: object.namespace,
      uid: old.metadata.uid,
    },
    subject: {
      kind,
      object,
      override: overrideIn(old.metadata, ALLOW_DELETION),
      user: userOf(request),
      orphans: propagationPolicy === 'Orphan' || orphanDependents === true,
      keptBy: kind === 'GameServerSet' && old.spec?.replicas ? parseSet(old).fleet : undefined,
    },
  };
}

const CASCADES = [
  'system:kube-controller-manager',
  accountName('kube-system', 'generic-garbage-collector'),
  accountName('kube-system', 'namespace-controller'),
];

/** Why it passes, where the request alone shows that. */
export function exemption({ kind, object, user, orphans }: GameDeletion): string | undefined {
  if (object.deleting) return `the ${kind} is already being deleted`;
  if (CASCADES.includes(user)) return 'the writer is the garbage collector or the namespace controller';
  if (kind !== 'GameServer') return orphans ? 'the deletion orphans its dependents' : undefined;
  if (user.startsWith('system:serviceaccount:') && !user.endsWith(`:${HOOK_ACCOUNT}`))
    return 'a ServiceAccount deletes a GameServer, as backends do to end a match';
  return object.matches === 0 ? 'no match would go with it' : undefined;
}
