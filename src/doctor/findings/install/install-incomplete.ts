// A part of Agones is missing or being deleted, or Helm has stopped halfway through removing it.
import { autoscalers } from '../../../agones/autoscalers.js';
import { allocationPolicies } from '../../../agones/callers.js';
import { fleets, gameServerSets } from '../../../agones/fleets.js';
import { gameServers } from '../../../agones/servers/game-servers.js';
import type { Installation } from '../../../agones/install/installation.js';
import { CONTROLLER_DEPLOYMENT, type Crd, type WebhookConfiguration } from '../../../agones/install/parts.js';
import { qualified, type Resource } from '../../../kubernetes/client/call.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { ifPermitted, isUnread, seenIn, type Read } from '../../../kubernetes/client/unread.js';
import type { ReleaseRecord } from '../../../kubernetes/deploy-tools/helm.js';
import { waitUntil } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { deployments, type Deployment } from '../../../kubernetes/kinds/deployments.js';
import { services } from '../../../kubernetes/kinds/services.js';
import { say, type Step } from '../../../output/message.js';
import { listed, unique } from '../../../output/text.js';
import { callOff, reapply } from '../../../plan/reinstall.js';
import { restart } from '../../evidence/backend.js';
import { flatEach, type Diagnosis, type DoctorRun } from '../../run.js';
import { recordOf, rollbackCommand } from '../../evidence/releases.js';
import { deployerOf, homeOf, installOf, isAlive } from '../../evidence/install.js';

const CRDS = [fleets, gameServerSets, gameServers, autoscalers, allocationPolicies].map(({ resource }) =>
  qualified(resource),
);
const EXTENSIONS = 'agones-extensions';

type Part = [kind: string, name: string];

export const installIncomplete: Diagnosis = {
  id: 'install-incomplete',
  async find(run) {
    const install = await installOf(run);
    if (!(await isAlive(run, install)) && !(await hasLivingGames(run))) return [];
    const { release } = deployerOf(install);
    const namespace = homeOf(install) ?? release?.namespace;

    const read = release && (await run.partOf(installIncomplete, recordOf(run, release)));
    const record = isUnread(read) ? undefined : read;
    if (
      release &&
      record &&
      !record.hookEvents.includes('pre-delete') &&
      record.objects('Deployment').length > 0
    ) {
      run.note(
        `Helm release ${release.name} has no pre-delete hook, so the guard cannot stop \`helm uninstall\`, only the deletion of its CRDs.`,
        'no-hook',
      );
    }
    const going = install.all.crds.filter(({ deleting }) => deleting);
    const missing = await missingParts(run, install, namespace, record);
    const faults = [
      ...(missing.length > 0 ? [`Agones lacks ${listed(missing.map((part) => part.join(' ')))}.`] : []),
      ...(going.length > 0 ? [`CRD ${listed(namesOf(going))} is being deleted.`] : []),
      ...(record?.status === 'uninstalling'
        ? ['Its Helm release is left `uninstalling`, so no upgrade works.']
        : []),
    ];
    if (faults.length === 0) return [];

    const lostAccount = missing.some(([kind]) => kind === 'ServiceAccount');
    return [
      {
        severity: 'error',
        object: namespace
          ? `Namespace/${namespace}`
          : `CustomResourceDefinition/${qualified(gameServers.resource)}`,
        cause: faults.join(' '),
        steps: [
          ...(going.length > 0 ? [awaitDeletion(going)] : []),
          await restoreInstall(run, install, read),
          ...(lostAccount ? [await renewTokens(run, install.controller)] : []),
        ],
      },
    ];
  },
};

const awaitDeletion = (going: Crd[]): Step => ({
  text: [
    'That deletion cannot be undone, and an install before it has finished would be left without the CRD. Wait:',
  ],
  commands: [waitUntil(named(RESOURCES.crds, going), 'deleted')],
});

async function restoreInstall(
  run: DoctorRun,
  install: Installation,
  record: Read<ReleaseRecord | undefined>,
): Promise<Step> {
  const { release, owner } = deployerOf(install);
  const rollback = await rollbackCommand(run, release);
  if (owner && !isUnread(record) && record?.status === 'uninstalling')
    return callOff(owner, release, 'To restore it,', rollback);
  // With Helm's record gone, as with its namespace, there is no revision to go back to.
  if (release && !record && !owner)
    return say(
      `Helm has no record of release ${release.name}. Install it again under that name, in ${release.namespace}, with your values.`,
    );
  return reapply({ release, owner }, 'To restore it,', rollback);
}

async function renewTokens(run: DoctorRun, controller?: Deployment): Promise<Step> {
  const all = await run.all(deployments, controller?.namespace);
  return {
    text: ['Restart what ran as that account, for a new token:'],
    commands: all.filter(({ account }) => account === controller?.account).flatMap(restart),
  };
}

async function hasLivingGames(run: DoctorRun): Promise<boolean> {
  const [all, servers] = await Promise.all([run.fleets(), run.someServers()]);
  return [...all, ...servers.items].some(({ deleting }) => !deleting);
}

async function missingParts(
  run: DoctorRun,
  { controller, webhooks, apiServices, all }: Installation,
  namespace?: string,
  record?: ReleaseRecord,
): Promise<Part[]> {
  // A release that leaves a part out by its values does not lack it.
  const lacks = (kind: string, name: string, present: unknown): Part[] =>
    present || record?.objects(kind).length === 0 ? [] : [[kind, name]];
  const absent = async (kind: string, resource: Resource, name?: string, where?: string): Promise<Part[]> =>
    !name || (await run.get({ resource, metadataOnly: true, parse: () => true }, name, where))
      ? []
      : [[kind, name]];
  const serves = (type: WebhookConfiguration['type']): boolean =>
    all.webhooks.some((each) => each.type === type && each.seesGames && !each.deleting);
  const service = webhooks[0]?.services[0] ?? apiServices[0]?.service;

  const [extensions, hasService, account, priority] = await Promise.all([
    namespace ? run.get(deployments, EXTENSIONS, namespace) : undefined,
    !service || run.get(services, service.name, service.namespace),
    absent('ServiceAccount', RESOURCES.serviceAccounts, controller?.account.split(':').at(-1), namespace),
    absent('PriorityClass', RESOURCES.priorityClasses, controller?.priorityClass),
  ]);
  // Pods that run still have their copy, so nothing else shows this until one is replaced.
  const mounted = unique([...(controller?.secrets ?? []), ...(extensions?.secrets ?? [])]);
  const secrets = await flatEach(mounted, async (name) => {
    const read = await ifPermitted(absent('Secret', RESOURCES.secrets, name, namespace));
    return seenIn(await run.detail(`whether Agones's Secret ${name} exists`, read));
  });
  return [
    ...CRDS.filter((name) => !all.crds.some((crd) => crd.name === name)).map((name): Part => ['CRD', name]),
    ...(controller ? [] : [['Deployment', CONTROLLER_DEPLOYMENT] as Part]),
    ...lacks('Deployment', EXTENSIONS, extensions),
    ...lacks('Service', service?.name ?? '', hasService),
    ...lacks('MutatingWebhookConfiguration', 'agones-mutation-webhook', serves('mutating')),
    ...lacks('ValidatingWebhookConfiguration', 'agones-validation-webhook', serves('validating')),
    ...lacks('APIService', 'v1.allocation.agones.dev', apiServices[0]),
    ...account,
    ...priority,
    ...secrets,
  ];
}
