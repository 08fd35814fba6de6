// Agones's controller and its webhook server share a ServiceAccount. Without its permissions neither starts.
import { clusterRoles } from '../../../agones/install/parts.js';
import type { Permission } from '../../../kubernetes/client/probes.js';
import { seenIn } from '../../../kubernetes/client/unread.js';
import type { Deployment } from '../../../kubernetes/kinds/deployments.js';
import { kubectl, pipe } from '../../../output/command.js';
import type { Step } from '../../../output/message.js';
import { listed } from '../../../output/text.js';
import { flatEach, groupBy, prefaced, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep } from '../../evidence/releases.js';
import { installIncomplete } from './install-incomplete.js';

const needs = (group: string, resources: string[], verbs: string[]): Permission[] =>
  resources.flatMap((name) => {
    const [resource = '', subresource] = name.split('/');
    return verbs.map((verb) => ({ group, resource, subresource, verb }));
  });

/** Not all that its ClusterRole grants: just what it cannot start, or run a game, without. */
const NEEDED = [
  ...needs('apiextensions.k8s.io', ['customresourcedefinitions'], ['get']),
  ...needs('', ['nodes', 'secrets'], ['list', 'watch']),
  ...needs('', ['pods'], ['list', 'watch', 'create', 'update', 'delete']),
  ...needs('agones.dev', ['gameservers', 'gameserversets'], ['list', 'watch', 'create', 'update', 'delete']),
  ...needs('agones.dev', ['fleets'], ['get', 'list', 'watch', 'update']),
  ...needs('agones.dev', ['fleets/status', 'gameserversets/status'], ['update']),
  ...needs('autoscaling.agones.dev', ['fleetautoscalers'], ['list', 'watch']),
  ...needs('autoscaling.agones.dev', ['fleetautoscalers/status'], ['update']),
  ...needs('multicluster.agones.dev', ['gameserverallocationpolicies'], ['list', 'watch']),
  ...needs('coordination.k8s.io', ['leases'], ['get', 'create', 'update']),
];

export const controllerRbacMissing: Diagnosis = {
  id: 'controller-rbac-missing',
  find: async (run) => flatEach(await run.controllers(), (controller) => check(run, controller)),
};

async function check(run: DoctorRun, controller: Deployment): Promise<Found[]> {
  const allowed = await Promise.all(
    NEEDED.map((permission) => run.probes.mayAccount(controller.account, permission)),
  );
  const missing = groupBy(
    NEEDED.filter((_, index) => !allowed[index]),
    ({ resource, subresource }) => (subresource ? `${resource}/${subresource}` : resource),
  );
  if (missing.size === 0) return [];

  const account = controller.account.split(':').at(-1) ?? '';
  const lacks = [...missing].map(
    ([resource, permissions]) => `${permissions.map(({ verb }) => verb).join('/')} ${resource}`,
  );
  // With the role still there and nothing allowed, it is the binding that has gone.
  const roles = seenIn(await run.detail(`whether ClusterRole ${account} exists`, run.all(clusterRoles)));
  const onlyUnbound = !allowed.includes(true) && roles.some(({ name }) => name === account);
  return [
    {
      severity: 'error',
      object: `ServiceAccount/${controller.namespace}/${account}`,
      cause:
        `Agones's controller may not ${listed(lacks)}, as after a deleted ClusterRole${onlyUnbound ? 'Binding' : ' or binding'}. ` +
        (controller.available
          ? "Pods that restart cannot become ready without that, and Agones's webhook then has no endpoints."
          : "Its pods cannot become ready without that, which is why Agones's webhook has no endpoints."),
      steps: prefaced(
        'Once this is done, its pods start by themselves, within the 5 minutes of their crash back-off.',
        [await repair(run, controller, onlyUnbound ? account : undefined)],
      ),
      // The same step restores both.
      causedBy: onlyUnbound ? undefined : (await run.causes(installIncomplete))[0],
    },
  ];
}

async function repair(run: DoctorRun, controller: Deployment, role?: string): Promise<Step> {
  if (!role) return reapplyStep(run, controller, 'To restore its RBAC,');
  const { account } = controller;
  const binding = kubectl(
    'create',
    'clusterrolebinding',
    `${role}-access`,
    `--clusterrole=${role}`,
    `--user=${account}`,
    '--dry-run=client',
    '-o',
    'json',
  );
  return {
    text: ['Bind its ClusterRole again:'],
    commands: [pipe(binding, kubectl('auth', 'reconcile', '-f', '-'))],
  };
}
