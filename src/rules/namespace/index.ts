// A Namespace may not be deleted while Agones's webhook configurations, APIServices, CRDs or GameServers
// depend on it.
import { z } from 'zod';
import { autoscalers } from '../../agones/autoscalers.js';
import { allocationPolicies } from '../../agones/callers.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { INSTALLATION_KINDS, ROLE_AND_PRIORITY_KINDS } from '../../agones/install/installation.js';
import { controllers, crds, webhookKinds } from '../../agones/install/parts.js';
import { one } from '../../plan/kubectl/target.js';
import { namespaces, parseNamespace, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { apiServices } from '../../kubernetes/kinds/services.js';
import { ALLOW_DELETION, NAMESPACE_WEBHOOK } from '../../names.js';
import { say } from '../../output/message.js';
import { metadata, objectIn, withName } from '../request.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { gather, seemsToHaveMatch, type NamespaceFacts } from './facts.js';
import { WHEN_IDLE } from './when-idle.js';

const schema = z.object({ metadata, status: z.object({ phase: z.string().optional() }).nullish() });

export const namespaceRule: Rule<Namespace, NamespaceFacts | undefined> = {
  name: 'namespace',
  covers: 'Namespace deletions',
  webhooks: [NAMESPACE_WEBHOOK],
  takes: [{ operation: 'DELETE', resource: namespaces.resource }],
  reads: {
    cached: [...INSTALLATION_KINDS, autoscalers, allocationPolicies, fleets, ...ROLE_AND_PRIORITY_KINDS],
    // Too many to cache, and they change too often.
    listed: [gameServers, gameServerSets],
    fetched: [...Object.values(webhookKinds), apiServices, crds, gameServers, namespaces, controllers],
  },
  event: 'Deletion',
  parse(request) {
    const old = objectIn(request, 'oldObject', schema);
    // A request about a Namespace gives it as its own namespace too.
    const own = { ...withName(request, old.metadata), namespace: undefined };
    const subject = parseNamespace({ metadata: own });
    subject.deleting ||= old.status?.phase === 'Terminating';
    return { object: { apiVersion: 'v1', kind: 'Namespace', name: own.name, uid: own.uid }, subject };
  },
  gather,
  check,
  fix: ({ object }) =>
    object
      ? say(
          `Run \`agones-guard teardown ${object.name}\` instead, or set ${ALLOW_DELETION}=${WHEN_IDLE} on it.`,
        )
      : say('Remove the games first, with `agones-guard teardown`.'),
  atStake: (namespace, cached) =>
    seemsToHaveMatch(namespace, cached) ? one(namespaces, namespace) : undefined,
  // A broken guard must never stand in the way of its own removal.
  mayFailClosed: ({ name }, ownNamespace) => name !== ownNamespace,
};
