// A Namespace may not be deleted while Agones's webhook configurations, APIServices, CRDs or GameServers
// depend on it.
import { z } from 'zod';
import { autoscalerRefs } from '../../agones/autoscalers.js';
import { allocationPolicies } from '../../agones/callers.js';
import { fleets } from '../../agones/fleets.js';
import { gameServers, gameServerSets } from '../../agones/game-servers.js';
import { ACCESS_KINDS, INSTALLATION_KINDS } from '../../agones/installation.js';
import { controllers, crds, webhookKinds } from '../../agones/parts.js';
import { namespaces, parseNamespace, type Namespace } from '../../kubernetes/namespaces.js';
import { apiServices } from '../../kubernetes/services.js';
import { NAMESPACE_WEBHOOK } from '../../names.js';
import { metadata, objectIn, withName } from '../request.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { gather, type NamespaceFacts } from './facts.js';

const schema = z.object({ metadata, status: z.object({ phase: z.string().optional() }).nullish() });

export const namespaceRule: Rule<Namespace, NamespaceFacts | undefined> = {
  name: 'namespace',
  covers: 'Namespace deletions',
  webhook: NAMESPACE_WEBHOOK,
  takes: [{ operation: 'DELETE', resource: namespaces.resource }],
  reads: {
    cached: [...INSTALLATION_KINDS, autoscalerRefs, allocationPolicies, fleets, ...ACCESS_KINDS],
    // Too many to cache, and they change too often.
    listed: [gameServers, gameServerSets],
    fetched: [...Object.values(webhookKinds), apiServices, crds, gameServers, namespaces, controllers],
  },
  event: 'Deletion',
  parse(request) {
    const old = objectIn(request, 'oldObject', schema);
    const own = withName(request, old.metadata);
    const subject = parseNamespace({ metadata: own });
    subject.deleting ||= old.status?.phase === 'Terminating';
    return { object: { apiVersion: 'v1', kind: 'Namespace', name: own.name, uid: own.uid }, subject };
  },
  gather,
  check,
  // A broken guard must never stand in the way of its own removal.
  mayFailClosed: ({ name }, ownNamespace) => name !== ownNamespace,
};
