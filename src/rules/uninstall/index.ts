// Agones's CRDs may not be deleted, nor `helm uninstall` begin, while any GameServer exists. The rest of an
// install comes back with a re-apply, and upgrades delete parts of it for good reasons, so that is never judged.
import { autoscalers } from '../../agones/autoscalers.js';
import { DRAIN_ON_DELETE_KINDS } from '../../agones/drain-on-delete.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { INSTALLATION_KINDS, ROLE_AND_PRIORITY_KINDS } from '../../agones/install/installation.js';
import { crds } from '../../agones/install/parts.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { claims } from '../../kubernetes/kinds/claims.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { handler, type Handler, type Rule } from '../rule.js';
import { check } from './check.js';
import { gather } from './facts.js';
import { parseRemoval } from './removal.js';

const OPERATIONS: Handler['operations'] = [
  { operation: 'DELETE', resource: RESOURCES.crds },
  { operation: 'CREATE', resource: RESOURCES.serviceAccounts },
  { operation: 'CREATE', resource: RESOURCES.jobs },
];

export const uninstallRule: Rule = {
  name: 'uninstall',
  covers: 'uninstalling Agones',
  webhooks: ['uninstall.agones-guard.internal'],
  reads: {
    cached: [...INSTALLATION_KINDS, autoscalers, fleets, gameServerSets, ...ROLE_AND_PRIORITY_KINDS],
    listed: [gameServers, namespaces],
    fetched: [crds, gameServers, claims, ...DRAIN_ON_DELETE_KINDS],
  },
  event: 'Uninstall',
  handlers: () => [
    handler(OPERATIONS, parseRemoval, async (removal, { cluster, deadline }) =>
      check(removal, await gather(removal, cluster, deadline)),
    ),
  ],
};
