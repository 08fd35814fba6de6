// How to remove an install of Agones, or to pass its shared objects to a second install.
import { unique } from '../collections.js';
import { webhookTargets } from './actions/abandon-games.js';
import { deleteObjects, rightsTo, type Action } from './actions/action.js';
import {
  crdReleasedFrom,
  partsOf,
  renderingIn,
  type Installation,
  type RolesAndPriorities,
} from '../agones/install/installation.js';
import { CONTROLLER_DEPLOYMENT, type Crd, type Rendering } from '../agones/install/parts.js';
import { accountName, namesOf } from '../kubernetes/client/metadata.js';
import { RESOURCES } from '../kubernetes/client/resources.js';
import { marksOf, type HelmRelease, type ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { annotate, remove } from './kubectl/commands.js';
import { describeTarget, isEmpty, named } from './kubectl/target.js';
import type { Deployment } from '../kubernetes/kinds/deployments.js';
import { helm, inNamespace } from '../output/command.js';
import { counted, fitted } from '../output/text.js';
import { stageOf, type Plan } from './plan.js';
import { NO_HOOKS } from './reinstall.js';

/** An install has at most one release for its CRDs and one for the rest. A further release's objects go by name. */
const MAX_RELEASES = 2;

/** `drained`: an earlier step waits for the matches. `hasHook`: the release is known to have its pre-delete hook. */
export function uninstallPlan(
  namespace: string,
  install: Installation,
  roles: RolesAndPriorities,
  { drained, hasHook }: { drained: boolean; hasHook?: boolean },
): Plan {
  const { controller, webhooks, all } = install;
  const account = controller?.account ?? accountName(namespace, CONTROLLER_DEPLOYMENT);
  const releases = releasesOf(namespace, install);

  // If the controller's Deployment has gone, Helm's record may have gone too, and Helm would remove nothing.
  const goesWithHelm = ({ release }: ObjectInfo): boolean =>
    controller !== undefined && release?.namespace === namespace && releases.includes(release.name);
  const leftByHelm = <T extends ObjectInfo>(objects: T[]): T[] =>
    objects.filter((object) => !object.deleting && !goesWithHelm(object));
  const byHelm = controller !== undefined && goesWithHelm(controller);
  // A CRD with Helm's keep policy may stay, unless it would still block the deletion of the namespace.
  const mustDeleteKeptCrds =
    (controller && !byHelm) ||
    install.crds.some((crd) => crd.hasKeepPolicy && crd.conversionNamespace === namespace);
  const crds = all.crds.filter(
    (crd) => !crd.deleting && (crd.hasKeepPolicy ? mustDeleteKeptCrds : !goesWithHelm(crd)),
  );
  const rendering = renderingIn(install);

  const actions = [
    ...releases.map((name) => uninstallRelease({ name, namespace }, !byHelm)),
    ...deleteObjects(named(RESOURCES.apiServices, leftByHelm(install.apiServices))),
    ...webhookTargets(leftByHelm(webhooks)).flatMap((target) => deleteObjects(target)),
    ...deleteObjects(named(RESOURCES.crds, crds)),
    ...deleteObjects(
      named(
        RESOURCES.clusterRoleBindings,
        leftByHelm(roles.bindings).filter((b) => b.inAgonesChart || b.onlyUser === account),
      ),
      named(RESOURCES.clusterRoles, leftByHelm(roles.clusterRoles)),
      named(
        RESOURCES.priorityClasses,
        leftByHelm(roles.priorityClasses).filter(({ name }) => name === controller?.priorityClass),
      ),
    ),
    ...(rendering && !byHelm ? removeFromOtherNamespaces(rendering, account) : []),
  ];
  const text = drained
    ? 'Only once the wait has succeeded, uninstall Agones.'
    : 'Uninstall Agones. It has no games now. This ends any match that has started since.';
  const mayLackHook = releases.length > 0 && !hasHook;
  const noHookWarning =
    'The guard cannot stop this if the release has no hook (cleanupOnDelete=false), and any match left is then cut off.';
  const ifNoRelease = `If Helm answers "release: not found" and no game is left, delete Deployment ${CONTROLLER_DEPLOYMENT}, and run your first command again.`;
  const after = mayLackHook && controller ? [ifNoRelease] : [];
  return stageOf(mayLackHook ? [text, noHookWarning] : [text], actions, { byObject: !byHelm, after });
}

function uninstallRelease(release: HelmRelease, mayBeGone: boolean): Action {
  const { name, namespace } = release;
  const { crds, clusterRoles, clusterRoleBindings, validating, mutating, apiServices } = RESOURCES;
  const flags = [...inNamespace(namespace), ...(mayBeGone ? ['--ignore-not-found'] : []), '--timeout=5m'];
  return {
    type: 'uninstall-release',
    release,
    // The printed command runs the chart's hook, so that the guard can deny it if a match has started.
    commands: [helm('uninstall', name, ...flags)],
    description: [`Uninstall Helm release ${name}, without its hooks`],
    rights: [
      ...rightsTo({ resource: RESOURCES.secrets, namespace }, 'list', 'update', 'delete'),
      ...rightsTo({ resource: RESOURCES.deployments, namespace }, 'delete'),
      ...[crds, clusterRoles, clusterRoleBindings, validating, mutating, apiServices].flatMap((resource) =>
        rightsTo({ resource }, 'delete'),
      ),
    ],
    needsNoGames: true,
  };
}

/** Agones's PodDisruptionBudgets. Its chart names a namespace only for the first, so the others can be in any. */
const BUDGETS = [
  'gameserver-safe-to-evict-false',
  'controller-pdb',
  'extensions-pdb',
  'ping-pdb',
  'allocator-pdb',
];

/** Deletes the chart's objects in kube-system and in the games' namespaces. Left there, they fail a later install. */
function removeFromOtherNamespaces({ release, chart }: Rendering, account: string): Action[] {
  const labelSelector = `chart=${chart},release=${release}`;
  const { serviceAccounts, roleBindings, disruptionBudgets } = RESOURCES;
  const reader = `${account.split(':').at(-1) ?? ''}-auth-reader`;
  const budgets = BUDGETS.map((name) => ({
    resource: disruptionBudgets,
    fieldSelector: `metadata.name=agones-${name}`,
  }));
  return [
    ...deleteObjects({ resource: serviceAccounts, labelSelector }, { resource: roleBindings, labelSelector }),
    ...deleteObjects(...budgets),
    ...deleteObjects(named(roleBindings, [{ name: reader }], 'kube-system')),
  ];
}

/** Removes Agones's objects from a namespace that is kept, unless `helm uninstall` has removed them. */
export function agonesObjectsPlan(namespace: string, install: Installation): Plan {
  const { controller, hostsAgones, isOnlyInstall } = install;
  const byHelm = isOnlyInstall && releasesOf(namespace, install).includes(controller?.release?.name ?? '');
  if (!hostsAgones || byHelm) return [];
  const rendering = renderingIn(install);
  const { deployments, services, secrets, serviceAccounts } = RESOURCES;
  const targets = rendering
    ? [deployments, services, secrets, serviceAccounts].map((resource) => ({
        resource,
        namespace,
        labelSelector: `app=${rendering.app},release=${rendering.release}`,
      }))
    : [named(deployments, [{ name: CONTROLLER_DEPLOYMENT }, { name: 'agones-extensions' }], namespace)];
  return stageOf(["Remove Agones's own parts from the namespace."], deleteObjects(...targets));
}

/** The Helm releases in the namespace, except those that Flux manages. */
function releasesOf(namespace: string, install: Installation): string[] {
  const objects = [...partsOf(install), ...install.all.crds];
  const of = (some: ObjectInfo[]): string[] =>
    some.flatMap(({ release }) => (release?.namespace === namespace ? release.name : []));
  const ofFlux = of(objects.filter(({ owner }) => owner?.kind === 'Flux HelmRelease'));
  return unique(of(objects.filter(({ deleting }) => !deleting)))
    .filter((name) => !ofFlux.includes(name))
    .slice(0, MAX_RELEASES);
}

/** Passes the shared parts to a second install. Uninstalling this one would delete the CRDs, and every game. */
export function handOverPlan(namespace: string, install: Installation, successor: Deployment): Plan {
  const other = `the install in ${successor.namespace}`;
  const released = install.crds.filter((crd) => crdReleasedFrom(crd, namespace));
  const converted = namesOf(install.crds.filter((crd) => crd.conversionNamespace === namespace));
  const callers = [named(RESOURCES.apiServices, install.apiServices), ...webhookTargets(install.webhooks)];
  const plan: Plan = [];

  if (released.length > 0) {
    const text = [
      `${counted(released.length, 'CRD')} must first pass to ${other}. Leave this namespace's Helm release`,
      'installed: removing it would delete the CRDs, and every game with them.',
    ];
    plan.push(...stageOf(text, [handOverCrds(released, successor)]));
  }
  if (converted.length > 0) {
    const text = [
      `The conversion webhook of ${fitted(converted, 60)} must first pass to ${other}:`,
      'apply or upgrade that install again, so that the webhook points there.',
      NO_HOOKS,
    ];
    plan.push({ text, commands: [], needsPerson: true });
  }
  if (!callers.every(isEmpty)) {
    const text = [
      `Webhooks or APIServices still call this namespace. If ${other} relies on them, they must first pass to it:`,
      `apply or upgrade that install again, and run your command again. ${NO_HOOKS}`,
      'Otherwise remove them:',
    ];
    plan.push({ text, commands: callers.flatMap((target) => remove(target)), needsPerson: true });
  }
  return plan;
}

function handOverCrds(crds: Crd[], { namespace, release }: Deployment): Action {
  const target = named(RESOURCES.crds, crds);
  return {
    type: 'hand-over-crds',
    crds,
    to: release,
    commands: [annotate(target, marksOf(release))],
    description: [`Pass ${describeTarget(target)} to the install in ${namespace}`],
    rights: rightsTo(target, 'get', 'patch'),
  };
}
