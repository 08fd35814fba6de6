// Agones's controller and its webhook server share a ServiceAccount. Without its permissions neither starts.
import { attempt, isUnread } from '../../../kubernetes/client/unread.js';
import { groupBy } from '../../../collections.js';
import { clusterRoles } from '../../../agones/install/parts.js';
import type { Permission } from '../../../kubernetes/client/probes.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import type { Deployment } from '../../../kubernetes/kinds/deployments.js';
import { kubectl } from '../../../output/command.js';
import { listed } from '../../../output/text.js';
import { flatEach, knownCause, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep } from '../../evidence/releases.js';
import { infoAt } from '../../evidence/install.js';
import { installIncomplete } from './install-incomplete.js';

const needs = (group: string, resources: string[], verbs: string[]): Permission[] =>
  resources.flatMap((name) => {
    const [resource = '', subresource] = name.split('/');
    return verbs.map((verb) => ({ group, resource, subresource, verb }));
  });

/** The permissions that the controller needs to start and to run a game. Its ClusterRole grants more. */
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
  // If the role exists and nothing is allowed, its binding must have been deleted.
  const roles = await run.orNote(`whether ClusterRole ${account} exists`, attempt(run.all(clusterRoles)));
  const onlyUnbound =
    !allowed.includes(true) && !isUnread(roles) && roles.some(({ name }) => name === account);
  const binding = `${account}-access`;
  // A binding made by hand lacks a deploy tool's labels and annotations, so that tool would refuse to take it over.
  const byHand =
    onlyUnbound &&
    !controller.release &&
    !controller.owner &&
    !(await infoAt(run, RESOURCES.clusterRoleBindings, binding));
  const bind = kubectl(
    'create',
    'clusterrolebinding',
    binding,
    `--clusterrole=${account}`,
    `--user=${controller.account}`,
  );
  const step = byHand
    ? { text: ['Bind its ClusterRole again:'], commands: [bind] }
    : await reapplyStep(run, controller, 'To restore its RBAC,');
  return [
    {
      severity: 'error',
      object: `ServiceAccount/${controller.namespace}/${account}`,
      cause:
        `Agones's controller may not ${listed(lacks)}, probably because its ClusterRole${onlyUnbound ? 'Binding' : ' or binding'} was deleted. ` +
        (controller.available
          ? "Pods that restart cannot become ready without that, and Agones's webhook then has no endpoints."
          : "Its pods cannot become ready without that, which is why Agones's webhook has no endpoints."),
      steps: [
        {
          ...step,
          after: ['Its pods then start by themselves, within the 5 minutes of their crash back-off.'],
        },
      ],
      // Applying the install again repairs this finding and `install-incomplete` alike.
      causedBy: byHand ? undefined : await knownCause(run, installIncomplete),
    },
  ];
}
