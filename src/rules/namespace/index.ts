// A Namespace may not be deleted while Agones's webhook configurations, APIServices, CRDs or GameServers
// depend on it.
import { z } from 'zod';
import { autoscalers } from '../../agones/autoscalers.js';
import { allocationPolicies } from '../../agones/callers.js';
import { DRAIN_ON_DELETE_KINDS } from '../../agones/drain-on-delete.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { INSTALLATION_KINDS, ROLE_AND_PRIORITY_KINDS } from '../../agones/install/installation.js';
import { controllers, crds, webhookKinds } from '../../agones/install/parts.js';
import { one } from '../../plan/kubectl/target.js';
import {
  namespaces,
  parseNamespace,
  PERMANENT_NAMESPACES,
  type Namespace,
} from '../../kubernetes/kinds/namespaces.js';
import { claims } from '../../kubernetes/kinds/claims.js';
import { apiServices } from '../../kubernetes/kinds/services.js';
import { NAMESPACE_WEBHOOK } from '../../names.js';
import { metadata, objectIn, withName, type AdmissionRequest } from '../request.js';
import { deletionsOf, handler, type Parsed, type Rule } from '../rule.js';
import { check } from './check.js';
import { gather } from './facts.js';

const schema = z.object({ metadata, status: z.object({ phase: z.string().optional() }).nullish() });

export const namespaceRule: Rule = {
  name: 'namespace',
  covers: 'Namespace deletions',
  webhooks: [NAMESPACE_WEBHOOK],
  reads: {
    cached: [
      ...INSTALLATION_KINDS,
      autoscalers,
      allocationPolicies,
      fleets,
      gameServerSets,
      ...ROLE_AND_PRIORITY_KINDS,
    ],
    // Too many to cache, and they change too often.
    listed: [gameServers, namespaces],
    fetched: [
      ...Object.values(webhookKinds),
      apiServices,
      crds,
      gameServers,
      controllers,
      claims,
      ...DRAIN_ON_DELETE_KINDS,
    ],
  },
  event: 'Deletion',
  handlers: () => [
    handler(deletionsOf(namespaces.resource), parse, async (namespace, { cluster, deadline }) =>
      check(namespace, await gather(namespace, cluster, deadline)),
    ),
  ],
};

function parse(request: AdmissionRequest): Parsed<Namespace> {
  const old = objectIn(request, 'oldObject', schema);
  // The API server sets `request.namespace` for a Namespace too, although it is an object of the whole cluster.
  const subject = parseNamespace({ metadata: { ...withName(request, old.metadata), namespace: undefined } });
  subject.deleting ||= old.status?.phase === 'Terminating';
  const { name, uid, deleting } = subject;
  const isAlwaysAllowed = deleting || PERMANENT_NAMESPACES.includes(name) || subject.override.set;
  return {
    object: { apiVersion: 'v1', kind: 'Namespace', name, uid },
    subject,
    overrideTarget: isAlwaysAllowed ? undefined : one(namespaces, subject),
  };
}
