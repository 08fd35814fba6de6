import { z } from 'zod';
import {
  fleets,
  gameServerSets,
  parseFleet,
  parseSet,
  type Fleet,
  type GameServerSet,
} from '../../agones/fleets.js';
import { gameServers, parseGameServer, type GameServer } from '../../agones/servers/game-servers.js';
import { HOOK_ACCOUNT } from '../../agones/install/parts.js';
import { accountName, overrideIn, type Override } from '../../kubernetes/client/metadata.js';
import { one, type Target } from '../../plan/kubectl/target.js';
import { ALLOW_DELETION } from '../../names.js';
import { isServiceAccount } from '../exempt.js';
import { namedObjectIn, ownedMetadata, userOf, type AdmissionRequest } from '../request.js';
import { allow, type ObjectRef, type Verdict } from '../rule.js';

type Game =
  | { kind: 'Fleet'; object: Fleet }
  | { kind: 'GameServerSet'; object: GameServerSet }
  | { kind: 'GameServer'; object: GameServer };

export type GameDeletion = Game & { target: Target; override: Override; user: string; orphans: boolean };

const count = z.int().optional();
const schema = z.object({
  metadata: ownedMetadata.optional(),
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

export function parseDeletion(
  request: AdmissionRequest,
): { object: ObjectRef; subject: GameDeletion } | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  if (!old) return undefined;
  const { resource } = request.resource;
  const game: Game =
    resource === fleets.resource.plural
      ? { kind: 'Fleet', object: parseFleet(old) }
      : resource === gameServerSets.resource.plural
        ? { kind: 'GameServerSet', object: parseSet(old) }
        : { kind: 'GameServer', object: parseGameServer({ ...old, spec: null }) };
  const { kind, object } = game;
  const { propagationPolicy, orphanDependents } = request.options ?? {};
  return {
    object: {
      apiVersion: 'agones.dev/v1',
      kind,
      name: object.name,
      namespace: object.namespace,
      uid: object.uid,
    },
    subject: {
      ...game,
      target: one({ Fleet: fleets, GameServerSet: gameServerSets, GameServer: gameServers }[kind], object),
      override: overrideIn(old.metadata, ALLOW_DELETION),
      user: userOf(request),
      orphans: propagationPolicy === 'Orphan' || orphanDependents === true,
    },
  };
}

/** The Fleet that would have to be retired: itself, or one that would scale this set up again. */
export function fleetToRetire({ kind, object }: GameDeletion): string | undefined {
  if (kind === 'Fleet') return object.name;
  return kind === 'GameServerSet' && object.replicas > 0 ? object.fleet : undefined;
}

const CASCADES = [
  'system:kube-controller-manager',
  accountName('kube-system', 'generic-garbage-collector'),
  accountName('kube-system', 'namespace-controller'),
];

export const NO_MATCH = allow('no-match', 'no match would go with it');

/** The verdict, where the request alone shows that it passes. */
export function exemption({ kind, object, user, orphans }: GameDeletion): Verdict | undefined {
  if (object.deleting) return allow('being-deleted', `the ${kind} is already being deleted`);
  if (CASCADES.includes(user))
    return allow('by-kubernetes', 'the writer is the garbage collector or the namespace controller');
  if (kind !== 'GameServer')
    return orphans ? allow('orphans', 'the deletion orphans its dependents') : undefined;
  // Deploy tools run as ServiceAccounts too, and prune what has left their manifests.
  const isDeployed = !object.set && (object.owner ?? object.release) !== undefined;
  if (isServiceAccount(user) && !user.endsWith(`:${HOOK_ACCOUNT}`) && !isDeployed)
    return allow('by-backend', 'a ServiceAccount deletes a GameServer, as backends do to end a match');
  return object.inUse ? undefined : NO_MATCH;
}
