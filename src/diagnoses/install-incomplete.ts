// A part of Agones is missing or being deleted, or Helm has stopped halfway through removing it.
import { autoscalers } from '../agones/autoscalers.js';
import { allocationPolicies } from '../agones/callers.js';
import { fleets, gameServerSets } from '../agones/fleets.js';
import { gameServers } from '../agones/game-servers.js';
import { CONTROLLER_DEPLOYMENT, type WebhookConfiguration } from '../agones/parts.js';
import { qualified, unlessForbidden, type Resource } from '../cluster/call.js';
import { namesOf } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import type { ReleaseRecord } from '../deployers/helm.js';
import { waitUntil } from '../kubectl/commands.js';
import { named } from '../kubectl/target.js';
import { deployments } from '../kubernetes/deployments.js';
import { services } from '../kubernetes/services.js';
import { say, type Step } from '../output/message.js';
import { listed, unique } from '../output/text.js';
import { reapply } from '../plan/reinstall.js';
import { restart } from './backend.js';
import type { Diagnosis, DoctorRun } from './diagnosis.js';
import { fleetHistories } from './fleets.js';
import { installOf, type FoundInstall } from './install.js';

const CRDS = [
  ...[fleets, gameServerSets, gameServers, autoscalers, allocationPolicies].map(({ resource }) =>
    qualified(resource),
  ),
];
const EXTENSIONS = 'agones-extensions';

export const installIncomplete: Diagnosis = {
  id: 'install-incomplete',
  async find(run) {
    const install = await installOf(run);
    const { release, namespace, crds } = install;
    if (!install.alive && !(await hasLivingGames(run))) return [];

    const record = release && (await run.partOf(installIncomplete, run.record(release)));
    if (record && !record.hookEvents.includes('pre-delete') && record.objects('Deployment').length > 0) {
      run.notes.add(
        `Helm release ${release.name} has no pre-delete hook, so the guard cannot stop \`helm uninstall\`, only the deletion of its CRDs.`,
      );
    }
    const going = crds.filter(({ deleting }) => deleting);
    const missing = await missingParts(run, install, record);
    const faults = [
      ...(missing.length > 0 ? [`Agones lacks ${listed(missing)}.`] : []),
      ...(going.length > 0 ? [`CRD ${listed(namesOf(going))} is being deleted.`] : []),
      ...(record?.status === 'uninstalling'
        ? ['Its Helm release is left `uninstalling`, so no upgrade works.']
        : []),
    ];
    if (faults.length === 0) return [];

    const wait: Step = {
      text: [
        'That deletion cannot be undone, and an install before it has finished would be left without the CRD. Wait:',
      ],
      commands: [waitUntil(named(RESOURCES.crds, going), 'deleted')],
    };
    const lostAccount = missing.some((part) => part.startsWith('ServiceAccount'));
    const running = lostAccount
      ? (await run.all(deployments, namespace)).filter(
          ({ account }) => account === install.controller?.account,
        )
      : [];
    // With Helm's record gone, as with its namespace, there is no revision to go back to.
    const lostRelease = release && !record && !run.skipped.has(installIncomplete.id) && !install.owner;
    return [
      {
        severity: 'error',
        object: namespace
          ? `Namespace/${namespace}`
          : `CustomResourceDefinition/${qualified(gameServers.resource)}`,
        cause: faults.join(' '),
        steps: [
          ...(going.length > 0 ? [wait] : []),
          lostRelease
            ? say(
                `Helm has no record of release ${release.name}. Install it again under that name, in ${release.namespace}, with your values.`,
              )
            : reapply(install, 'To restore it,'),
          ...(lostAccount
            ? [
                {
                  text: ['Restart what ran as that account, for a new token:'],
                  commands: running.flatMap(restart),
                },
              ]
            : []),
        ],
      },
    ];
  },
};

async function hasLivingGames(run: DoctorRun): Promise<boolean> {
  const [all, servers] = await Promise.all([run.inScope(fleetHistories), run.someServers()]);
  return [...all, ...servers.items].some(({ deleting }) => !deleting);
}

/** A release that leaves a part out by its values does not lack it. */
async function missingParts(
  run: DoctorRun,
  install: FoundInstall,
  record?: ReleaseRecord,
): Promise<string[]> {
  const { namespace, controller, webhooks, allocation, crds } = install;
  const lacks = (kind: string, name: string, present: unknown): string[] =>
    present || record?.objects(kind).length === 0 ? [] : [`${kind} ${name}`];
  const has = async (resource: Resource, name: string, where?: string): Promise<boolean> =>
    (await run.get({ resource, metadataOnly: true, parse: () => true }, name, where)) ?? false;
  const serves = (type: WebhookConfiguration['type']): boolean =>
    webhooks.some((each) => each.type === type && each.seesGames && !each.deleting);
  const service = webhooks[0]?.services[0] ?? allocation?.service;
  const account = controller?.account.split(':').at(-1);
  const priority = controller?.priorityClass;

  const [extensions, hasService, hasAccount, hasPriority] = await Promise.all([
    namespace ? run.get(deployments, EXTENSIONS, namespace) : undefined,
    !service || has(services.resource, service.name, service.namespace),
    !account || has(RESOURCES.serviceAccounts, account, namespace),
    !priority || has(RESOURCES.priorityClasses, priority),
  ]);
  // Pods that run still have their copy, so nothing else shows this until one is replaced.
  const lostSecrets = unique([...(controller?.secrets ?? []), ...(extensions?.secrets ?? [])]).map(
    async (name) => {
      const present = await unlessForbidden(has(RESOURCES.secrets, name, namespace));
      if (present === undefined)
        run.notes.add(`You may not read Agones's Secret ${name}, so whether it exists is unknown.`);
      return present === false ? [`Secret ${name}`] : [];
    },
  );
  return [
    ...CRDS.filter((name) => !crds.some((crd) => crd.name === name)).map((name) => `CRD ${name}`),
    ...(controller ? [] : [`Deployment ${CONTROLLER_DEPLOYMENT}`]),
    ...lacks('Deployment', EXTENSIONS, extensions),
    ...lacks('Service', service?.name ?? '', hasService),
    ...lacks('MutatingWebhookConfiguration', 'agones-mutation-webhook', serves('mutating')),
    ...lacks('ValidatingWebhookConfiguration', 'agones-validation-webhook', serves('validating')),
    ...lacks('APIService', 'v1.allocation.agones.dev', allocation),
    ...(hasAccount ? [] : [`ServiceAccount ${account ?? ''}`]),
    ...(hasPriority ? [] : [`PriorityClass ${priority ?? ''}`]),
    ...(await Promise.all(lostSecrets)).flat(),
  ];
}
