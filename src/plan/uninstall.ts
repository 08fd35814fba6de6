// The steps that remove an install of Agones, or pass its shared parts to another.
import { crdReleasedFrom, type Access, type Controller, type Installation } from '../agones/installation.js';
import { CONTROLLER_DEPLOYMENT, renderingOf, type Rendering } from '../agones/parts.js';
import { accountName, namesOf } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import type { ObjectInfo } from '../deployers/ownership.js';
import { apiServices } from '../kubernetes/services.js';
import { counted, fitted, unique } from '../output/text.js';
import { named, remove, say, type Action, type Step } from './action.js';
import { removeWebhooks } from './games.js';
import { NO_HOOKS } from './reinstall.js';

/** One for the CRDs and one for the rest is the most that occurs. Others' objects are deleted by name. */
const MAX_RELEASES = 2;

export const partsOf = ({ controller, webhooks, apiServices, crds }: Installation): ObjectInfo[] => [
  ...(controller ? [controller] : []),
  ...webhooks,
  ...apiServices,
  ...crds,
];

/** `drained` says that a step before this one has told the reader what going on too early ends. */
export function uninstallSteps(
  namespace: string,
  install: Installation,
  access: Access,
  drained: boolean,
): Step[] {
  const { controller, webhooks, all } = install;
  const account = controller?.account ?? accountName(namespace, CONTROLLER_DEPLOYMENT);
  const releases = releasesOf(namespace, [...partsOf(install), ...all.crds]);

  // With its Deployment gone, the release's record may be gone too, and Helm would then remove nothing.
  const goesWithHelm = ({ release }: ObjectInfo): boolean =>
    controller !== undefined && release?.namespace === namespace && releases.includes(release.name);
  const left = <T extends ObjectInfo>(objects: T[]): T[] =>
    objects.filter((object) => !object.deleting && !goesWithHelm(object));
  const byHelm = controller !== undefined && goesWithHelm(controller);
  // A CRD that Helm keeps may stay, unless something is left that makes it a blocker.
  const stillHosts =
    (controller && !byHelm) ||
    install.crds.some((crd) => crd.hasKeepPolicy && crd.conversionNamespace === namespace);
  const crds = all.crds.filter(
    (crd) => !crd.deleting && (crd.hasKeepPolicy ? stillHosts : !goesWithHelm(crd)),
  );
  const rendering =
    (controller && renderingOf(controller)) ??
    [...webhooks, ...all.crds].find((part) => part.rendering)?.rendering;

  const actions = [
    ...releases.map((name): Action => ({ type: 'uninstall', release: { name, namespace } })),
    ...remove(named(apiServices.resource, left(install.apiServices))),
    ...removeWebhooks(left(webhooks)),
    ...remove(named(RESOURCES.crds, crds)),
    ...remove(
      named(
        RESOURCES.clusterRoleBindings,
        left(access.bindings).filter((b) => b.inAgonesChart || b.onlyUser === account),
      ),
      named(RESOURCES.clusterRoles, left(access.clusterRoles)),
      named(
        RESOURCES.priorityClasses,
        left(access.priorityClasses).filter(({ name }) => name === controller?.priorityClass),
      ),
    ),
    ...(rendering && !byHelm ? removeElsewhere(rendering, account) : []),
  ];
  if (actions.length === 0) return [];

  const late = drained ? '' : ' It has no games now. This ends any match that has started since.';
  const lost = '(If Helm has lost the release, delete Deployment agones-controller and retry.)';
  return [
    { text: [`Uninstall Agones.${late}`, ...(releases.length > 0 && controller ? [lost] : [])], actions },
  ];
}

/** install.yaml gives the last two no namespace, so they land in that of whoever applied it. */
const BUDGETS = ['gameserver-safe-to-evict-false', 'controller-pdb', 'extensions-pdb'];

/** What the chart puts in kube-system and in each namespace with games. Helm will not install over them. */
function removeElsewhere({ release, version }: Rendering, account: string): Action[] {
  const labelSelector = `chart=agones-${version},release=${release}`;
  const { serviceAccounts, roleBindings, disruptionBudgets } = RESOURCES;
  return [
    ...remove({ resource: serviceAccounts, labelSelector }, { resource: roleBindings, labelSelector }),
    ...BUDGETS.flatMap((name) =>
      remove({ resource: disruptionBudgets, fieldSelector: `metadata.name=agones-${name}` }),
    ),
    ...remove(
      named(roleBindings, [{ name: `${account.split(':').at(-1) ?? ''}-auth-reader` }], 'kube-system'),
    ),
  ];
}

/** The Helm releases in the namespace, except those that Flux manages. */
function releasesOf(namespace: string, objects: ObjectInfo[]): string[] {
  const of = (some: ObjectInfo[]): string[] =>
    some.flatMap(({ release }) => (release?.namespace === namespace ? release.name : []));
  const ofFlux = of(objects.filter(({ owner }) => owner?.kind === 'Flux HelmRelease'));
  return unique(of(objects.filter(({ deleting }) => !deleting)))
    .filter((name) => !ofFlux.includes(name))
    .slice(0, MAX_RELEASES);
}

/** Beside a second install. Uninstalling a release here would delete the CRDs, and every game with them. */
export function handOverSteps(namespace: string, install: Installation, successor: Controller): Step[] {
  const other = `the install in ${successor.namespace}`;
  const released = install.crds.filter((crd) => crdReleasedFrom(crd, namespace));
  const converted = namesOf(install.crds.filter((crd) => crd.conversionNamespace === namespace));
  const callers = [
    ...remove(named(apiServices.resource, install.apiServices)),
    ...removeWebhooks(install.webhooks),
  ];
  const steps: Step[] = [];

  if (released.length > 0) {
    const annotations = {
      'meta.helm.sh/release-name': successor.release?.name ?? null,
      'meta.helm.sh/release-namespace': successor.release?.namespace ?? null,
    };
    steps.push({
      text: [
        `${counted(released.length, 'CRD')} must first pass to ${other}. Leave this namespace's Helm release`,
        'installed: removing it would delete the CRDs, and every game with them.',
      ],
      actions: [{ type: 'annotate', target: named(RESOURCES.crds, released), annotations }],
    });
  }
  if (converted.length > 0) {
    steps.push({
      needsPerson: true,
      ...say(
        `The conversion webhook of ${fitted(converted, 60)} must first pass to ${other}:`,
        'apply or upgrade that install again, so that the webhook points there.',
        NO_HOOKS,
      ),
    });
  }
  if (callers.length > 0) {
    steps.push({
      text: [
        `These still call this namespace. If ${other} relies on them, they must first pass to it:`,
        `apply or upgrade that install again, and retry for new steps. ${NO_HOOKS}`,
        'Otherwise remove them:',
      ],
      actions: callers,
      needsPerson: true,
    });
  }
  return steps;
}
