// The order in which a namespace can go: owners, games, Agones itself, and then the namespace.
import type { Namespace, Rendering } from '../cluster/install-kinds.js';
import { accountName, type Identity } from '../cluster/metadata.js';
import { CONTROLLER_DEPLOYMENT } from '../names.js';
import { crdReleasedFrom, type Controller, type Installation } from '../rules/installation.js';
import { names, outagesIn } from '../rules/namespace-deletion.js';
import type { NamespaceDenial } from '../rules/namespace-facts.js';
import { helm, inNamespace, kubectl, remove, removeNamed, say, type Command, type Step } from './command.js';
import { gameSteps, hasGames, removeWebhooks } from './game-steps.js';
import { NO_HOOKS } from './reinstall.js';
import { clip, counted, fitted, someOf, unique } from './text.js';

/** One for the CRDs and one for the rest is the most that occurs. Others' objects are deleted by name. */
const MAX_RELEASES = 2;

/** `namesWidth` is the room on a line for a list of names. */
export function uninstallSteps(namespace: Namespace, denial: NamespaceDenial, namesWidth: number): Step[] {
  const { installation, facts, failures } = denial.survey;
  const onlyOwnRights = failures.every((failure) => failure.startsWith('missing permission'));
  if (!facts.controllers && !installation.hostsAgones && onlyOwnRights) {
    return [...gameSteps(denial, namespace.name), askTheGuard(namespace.name)];
  }
  // Half an uninstall, followed by a deletion that nothing checks, is the very accident to prevent.
  if (failures.length > 0 && (installation.hostsAgones || !facts.controllers)) {
    return [
      say(
        'No steps are safe to give without that read.',
        `Retry once it works, or run \`agones-guard plan ${namespace.name}\` as someone who may read that.`,
      ),
    ];
  }
  return [
    ...ownerSteps(namespace, denial, namesWidth),
    ...gameSteps(denial, installation.isLast ? undefined : namespace.name),
    ...(installation.isLast ? removeAgones(namespace.name, denial) : []),
    ...(installation.successor ? handOver(namespace.name, installation, installation.successor) : []),
    lastStep(namespace, denial),
    ...unlist(namespace.name, denial.survey),
  ];
}

const askTheGuard = (namespace: string): Step => ({
  text: [
    'Whether it also hosts Agones could not be read. The webhook reads with its own rights, so ask that:',
  ],
  commands: [remove('namespace', namespace, '--dry-run=server')],
});

/** Not before the drain: that upgrade deletes the account that running servers use. */
function unlist(namespace: string, { facts, installation }: NamespaceDenial['survey']): Step[] {
  const other = facts.controllers?.find(
    (each) => each.namespace !== namespace && (each.release ?? each.owner),
  );
  if (!other || installation.isLast) return [];
  const agones = other.release ? `Helm release ${other.release.name}` : "Agones's chart";
  return [
    say(`If ${agones} lists ${namespace} in gameservers.namespaces, take it off, or its next upgrade fails.`),
  ];
}

function lastStep({ name }: Namespace, { survey }: NamespaceDenial): Step {
  const lasting = outagesIn(
    survey.facts.apiServices.filter((api) => !survey.installation.apiServices.includes(api)),
  );
  const text =
    lasting.length > 0
      ? `Delete the namespace. It hangs until APIService ${someOf(lasting, 1)} is mended (see \`agones-guard doctor\`):`
      : 'Delete the namespace:';
  return { text: [text], commands: [remove('namespace', name)] };
}

const partsOf = ({ controller, webhooks, apiServices, crds }: Installation): Identity[] => [
  ...(controller ? [controller] : []),
  ...webhooks,
  ...apiServices,
  ...crds,
];

function ownerSteps(namespace: Namespace, { survey, inventory }: NamespaceDenial, width: number): Step[] {
  const crds = survey.installation.isLast ? survey.facts.crds : [];
  const games = [inventory.fleets?.items ?? [], inventory.autoscalers?.items ?? []];
  const found = new Set<string>();
  for (const objects of [partsOf(survey.installation), crds, [namespace], ...games]) {
    for (const { owner } of objects) if (owner) found.add(`${owner.kind} ${clip(owner.name, 127)}`);
  }
  const owners = [...found];
  if (owners.length === 0) return [];
  const effect = owners.length > 1 ? 'they put' : 'it puts';
  return [{ text: [`Suspend ${fitted(owners, width)} first, or ${effect} everything back.`], commands: [] }];
}

function removeAgones(namespace: string, denial: NamespaceDenial): Step[] {
  const { survey, inventory } = denial;
  const { controller, webhooks, apiServices } = survey.installation;
  const account = controller?.account ?? accountName(namespace, CONTROLLER_DEPLOYMENT);
  const releases = releasesOf(namespace, [...partsOf(survey.installation), ...survey.facts.crds]);

  // With its Deployment gone, the release's record may be gone too, and Helm would then remove nothing.
  const goesWithHelm = ({ release }: Identity): boolean =>
    controller !== undefined && release?.namespace === namespace && releases.includes(release.name);
  const left = <T extends Identity>(objects: T[]): T[] =>
    objects.filter((object) => !object.deleting && !goesWithHelm(object));
  // A CRD that Helm keeps may stay, unless something is left that makes it a blocker.
  const stillHosts =
    (controller && !goesWithHelm(controller)) ||
    survey.installation.crds.some((crd) => crd.kept && crd.conversionNamespace === namespace);
  const crds = survey.facts.crds.filter(
    (crd) => !crd.deleting && (crd.kept ? stillHosts : !goesWithHelm(crd)),
  );

  const named = (type: string, objects: Identity[]): string[] =>
    names(objects).map((name) => `${type}/${name}`);
  const access = [
    ...named(
      'clusterrolebinding',
      left(inventory.bindings).filter((b) => b.inAgonesChart || b.onlyUser === account),
    ),
    ...named('clusterrole', left(inventory.clusterRoles)),
    ...named(
      'priorityclass',
      left(inventory.priorityClasses).filter(({ name }) => name === controller?.priorityClass),
    ),
  ];
  const rendering = [controller, ...webhooks, ...survey.facts.crds].find(
    (part) => part?.rendering,
  )?.rendering;
  const byName = [
    ...removeNamed('apiservice', names(left(apiServices))),
    ...removeWebhooks(left(webhooks)),
    ...removeNamed('crd', names(crds)),
    ...(access.length > 0 ? [remove(...access)] : []),
    ...(rendering && !(controller && goesWithHelm(controller)) ? removeElsewhere(rendering, account) : []),
  ];
  // The chart's pre-delete hook stalls when its pod cannot run, and leaves its own RBAC behind.
  const uninstalls = releases.map((name) =>
    helm('uninstall', name, '--namespace', namespace, '--no-hooks', '--ignore-not-found'),
  );
  const commands = [...uninstalls, ...byName];
  if (commands.length === 0) return [];

  // With games, the drain has said what going on too early ends.
  const late = hasGames(denial) ? '' : ' It has no games now. This ends any match that has started since.';
  const lost = '(If Helm has lost the release, delete Deployment agones-controller and retry.)';
  return [
    { text: [`Uninstall Agones.${late}`, ...(uninstalls.length > 0 && controller ? [lost] : [])], commands },
  ];
}

/** What the chart puts in kube-system and in each namespace with games. Helm will not install over them. */
const removeElsewhere = ({ release, version }: Rendering, account: string): Command[] => [
  remove(
    'serviceaccounts,rolebindings',
    ...inNamespace(),
    `--selector=chart=agones-${version},release=${release}`,
  ),
  remove(
    'poddisruptionbudgets',
    ...inNamespace(),
    '--field-selector=metadata.name=agones-gameserver-safe-to-evict-false',
  ),
  remove(`rolebinding/${account.split(':').at(-1) ?? ''}-auth-reader`, ...inNamespace('kube-system')),
];

/** The Helm releases in the namespace, except those that Flux keeps. */
function releasesOf(namespace: string, objects: Identity[]): string[] {
  const of = (some: Identity[]): string[] =>
    some.flatMap(({ release }) => (release?.namespace === namespace ? release.name : []));
  const keptByFlux = of(objects.filter(({ owner }) => owner?.kind === 'Flux HelmRelease'));
  return unique(of(objects.filter(({ deleting }) => !deleting)))
    .filter((name) => !keptByFlux.includes(name))
    .slice(0, MAX_RELEASES);
}

/** Beside a second install. Uninstalling a release here would delete the CRDs, and every game with them. */
function handOver(
  namespace: string,
  { crds, webhooks, apiServices }: Installation,
  successor: Controller,
): Step[] {
  const other = `the install in ${successor.namespace}`;
  const released = names(crds.filter((crd) => crdReleasedFrom(crd, namespace)));
  const converted = names(crds.filter((crd) => crd.conversionNamespace === namespace));
  const steps: Step[] = [];

  if (released.length > 0) {
    const { release } = successor;
    const annotations = release
      ? [`meta.helm.sh/release-name=${release.name}`, `meta.helm.sh/release-namespace=${release.namespace}`]
      : ['meta.helm.sh/release-name-', 'meta.helm.sh/release-namespace-'];
    steps.push({
      text: [
        `${counted(released.length, 'CRD')} must first pass to ${other}. Leave this namespace's Helm release`,
        'installed: removing it would delete the CRDs, and every game with them.',
      ],
      commands: [kubectl('annotate', 'crd', ...released, ...annotations, '--overwrite')],
    });
  }
  if (converted.length > 0) {
    const text = [
      `The conversion webhook of ${fitted(converted, 60)} must first pass to ${other}:`,
      'apply or upgrade that install again, so that the webhook points there.',
      NO_HOOKS,
    ];
    steps.push({ text, commands: [] });
  }
  if (webhooks.length + apiServices.length > 0) {
    steps.push({
      text: [
        `These still call this namespace. If ${other} relies on them, they must first pass to it:`,
        `apply or upgrade that install again, and retry for new steps. ${NO_HOOKS}`,
        'Otherwise remove them:',
      ],
      commands: [...removeNamed('apiservice', names(apiServices)), ...removeWebhooks(webhooks)],
    });
  }
  return steps;
}
