// All that is checked before anything changes. Each throws one line that says why not.
import { gameServers } from '../agones/game-servers.js';
import { hasGames } from '../agones/games.js';
import { qualified, type Call, type Verb } from '../cluster/call.js';
import type { Api } from '../cluster/client.js';
import { Probes } from '../cluster/probes.js';
import { LiveReader } from '../cluster/reader.js';
import { RESOURCES } from '../cluster/resources.js';
import type { Deadline } from '../deadline.js';
import { isSuspended } from '../deployers/gitops.js';
import { deployments } from '../kubernetes/deployments.js';
import { namespaces } from '../kubernetes/namespaces.js';
import { apiServices } from '../kubernetes/services.js';
import { listed, unique } from '../output/text.js';
import type { Action, Target } from '../plan/action.js';
import { describeOwner, ownersOf } from '../plan/owners.js';
import { checkHelm } from './helm.js';
import type { Job } from './job.js';

export interface Allowances {
  endMatches?: boolean;
  ignoreGitops?: boolean;
}

export async function checkFirst(
  job: Job,
  { endMatches, ignoreGitops }: Allowances,
  api: Api,
  deadline: Deadline,
): Promise<void> {
  const manual = job.steps.find(({ needsPerson }) => needsPerson);
  if (manual)
    throw new Error(
      `a step takes your decision; see \`agones-guard plan ${job.namespace}\`: ${manual.text.join(' ')}`,
    );

  const live = new LiveReader(api);
  for (const owner of ignoreGitops ? [] : ownersOf(job.owned)) {
    if (await isSuspended(owner, live, deadline)) continue;
    throw new Error(
      `${describeOwner(owner)} would put everything back. Suspend it first, or pass --ignore-gitops if you have`,
    );
  }

  const actions = job.steps.flatMap((step) => step.actions);
  if (actions.some(({ type }) => type === 'uninstall')) await checkHelm();

  const servers = { resource: gameServers.resource, namespace: job.games.namespace };
  const calls = [
    ...actions.flatMap(callsFor),
    ...(hasGames(job.games) ? needs(servers, 'list', 'watch') : []),
    ...(hasGames(job.games) && endMatches ? needs(servers, 'patch', 'delete') : []),
  ];
  const distinct = [...new Map(calls.map((call) => [JSON.stringify(call), call])).values()];
  const probes = new Probes(api);
  const answers = await Promise.all(distinct.map((call) => probes.mayI(call)));
  const missing = distinct
    .filter((_, index) => !answers[index])
    .map(({ verb, resource }) => `${verb} ${qualified(resource)}`);
  if (missing.length > 0) throw new Error(`missing permission to ${listed(unique(missing))}`);
}

function needs({ resource, namespace, names }: Target, ...verbs: Verb[]): Call[] {
  // A Role in a namespace can grant rights on that Namespace itself.
  const scopeOf = (name?: string): string | undefined =>
    resource === namespaces.resource ? name : namespace;
  return verbs.flatMap((verb) =>
    (names && verb !== 'list' ? names : [undefined]).map((name) => ({
      verb,
      resource,
      name,
      namespace: scopeOf(name),
    })),
  );
}

function callsFor(action: Action): Call[] {
  switch (action.type) {
    case 'delete':
      return action.targets.flatMap((target) => needs(target, target.names ? 'get' : 'list', 'delete'));
    case 'stop-autoscalers':
      return needs(action.target, 'list', 'patch', 'delete');
    case 'uninstall': {
      const { namespace } = action.release;
      const { crds, clusterRoles, clusterRoleBindings, validating, mutating, secrets } = RESOURCES;
      return [
        ...needs({ resource: secrets, namespace }, 'list', 'update', 'delete'),
        ...needs({ resource: deployments.resource, namespace }, 'delete'),
        ...[crds, clusterRoles, clusterRoleBindings, validating, mutating, apiServices.resource].flatMap(
          (resource) => needs({ resource }, 'delete'),
        ),
      ];
    }
    case 'wait':
    case 'by-hand':
      return [];
    case 'shut-down-idle':
      return needs(action.target, 'delete');
    default:
      return needs(action.target, action.target.names ? 'get' : 'list', 'patch');
  }
}
