// Agones's CRDs may not be deleted, nor `helm uninstall` begin, while any GameServer exists. The rest of an
// install comes back with a re-apply, and upgrades delete parts of it for good reasons, so that is never judged.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets, gameServerSets, playedFleets } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { INSTALLATION_KINDS, ROLE_AND_PRIORITY_KINDS } from '../../agones/install/installation.js';
import { crds } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { one } from '../../plan/kubectl/target.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { say } from '../../output/message.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { gather, type Exemption, type UninstallFacts } from './facts.js';
import { parseRemoval, type Removal } from './removal.js';

export const uninstallRule: Rule<Removal, UninstallFacts | Exemption> = {
  name: 'uninstall',
  covers: 'uninstalling Agones',
  webhooks: ['uninstall.agones-guard.internal'],
  optIn: true,
  takes: [
    { operation: 'DELETE', resource: RESOURCES.crds },
    { operation: 'CREATE', resource: RESOURCES.serviceAccounts },
  ],
  reads: {
    cached: [...INSTALLATION_KINDS, autoscalers, fleets, ...ROLE_AND_PRIORITY_KINDS],
    listed: [gameServers, gameServerSets],
    fetched: [crds, namespaces],
  },
  event: 'Uninstall',
  parse: parseRemoval,
  gather,
  check,
  fix: () => say('Remove the games first, with `agones-guard teardown`.'),
  atStake: ({ of, object, override }, cached) =>
    of === 'crd' && !object.deleting && !override.set && playedFleets(cached)?.length
      ? one(crds, object)
      : undefined,
};
