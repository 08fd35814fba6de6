// Agones's CRDs may not be deleted, nor `helm uninstall` begin, while any GameServer exists. The rest of an
// install comes back with a re-apply, and upgrades delete parts of it for good reasons, so that is never judged.
import { autoscalerRefs } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { gameServers, gameServerSets } from '../../agones/game-servers.js';
import { ACCESS_KINDS, INSTALLATION_KINDS } from '../../agones/installation.js';
import { crds } from '../../agones/parts.js';
import { RESOURCES } from '../../cluster/resources.js';
import { namespaces } from '../../kubernetes/namespaces.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { gather, type UninstallFacts } from './facts.js';
import { parseRemoval, type Removal } from './removal.js';

export const uninstallRule: Rule<Removal, UninstallFacts> = {
  name: 'uninstall',
  covers: 'uninstalling Agones',
  webhook: 'uninstall.agones-guard.internal',
  optIn: true,
  takes: [
    { operation: 'DELETE', resource: RESOURCES.crds },
    { operation: 'CREATE', resource: RESOURCES.serviceAccounts },
  ],
  reads: {
    cached: [...INSTALLATION_KINDS, autoscalerRefs, fleets, ...ACCESS_KINDS],
    listed: [gameServers, gameServerSets],
    fetched: [crds, namespaces],
  },
  event: 'Uninstall',
  parse: parseRemoval,
  gather,
  check,
};
