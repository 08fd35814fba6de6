// A part of Agones is missing or being deleted, or an uninstall has stopped halfway.
import { unique } from '../../../collections.js';
import { autoscalers } from '../../../agones/autoscalers.js';
import { allocationPolicies } from '../../../agones/callers.js';
import { fleets, gameServerSets } from '../../../agones/fleets.js';
import { gameServers } from '../../../agones/servers/game-servers.js';
import { renderingIn, type Installation } from '../../../agones/install/installation.js';
import {
  ALLOCATOR_DEPLOYMENT,
  allocatorServices,
  CONTROLLER_DEPLOYMENT,
  pendingHookJobs,
} from '../../../agones/install/parts.js';
import { qualified, type Resource } from '../../../kubernetes/client/call.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { ifPermitted, isUnread, type Read } from '../../../kubernetes/client/unread.js';
import type { ReleaseRecord } from '../../../kubernetes/deploy-tools/helm.js';
import { remove, waitUntil } from '../../../plan/kubectl/commands.js';
import { named, one } from '../../../plan/kubectl/target.js';
import { deployments, type Deployment } from '../../../kubernetes/kinds/deployments.js';
import { namespaces } from '../../../kubernetes/kinds/namespaces.js';
import { kubectl } from '../../../output/command.js';
import type { Step } from '../../../output/message.js';
import { clip, listed } from '../../../output/text.js';
import { callOff, installAgain, reapply } from '../../../plan/reinstall.js';
import { restartStep, restorable } from '../../evidence/backend.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { recordOf, rollbackIfKnown } from '../../evidence/releases.js';
import { deployerOf, agonesNamespaceOf, infoAt, installOf, isActive } from '../../evidence/install.js';

const CRDS = [fleets, gameServerSets, gameServers, autoscalers, allocationPolicies].map(({ resource }) =>
  qualified(resource),
);
const EXTENSIONS = 'agones-extensions';
const LEAD = 'To restore it,';

type Damage = [faults: string[], steps: Step[]];

export const installIncomplete: Diagnosis = {
  id: 'install-incomplete',
  async find(run): Promise<Found[]> {
    const install = await installOf(run);
    const home = agonesNamespaceOf(install);
    if (!(await isActive(run, home)) && !(await hasUndeletedGames(run))) return [];
    const namespace = home ?? deployerOf(install).release?.namespace;
    const [faults, steps] =
      namespace && !(await isActive(run, namespace))
        ? await namespaceDeleted(run, install, namespace)
        : await partsDeleted(run, install, namespace);

    const going = install.all.crds.filter(({ deleting }) => deleting);
    if (going.length > 0) {
      faults.push(`CRD ${listed(namesOf(going))} is being deleted.`);
      steps.unshift({
        text: [
          'That deletion cannot be undone, and an install before it has finished would be left without the CRD. Wait:',
        ],
        commands: [waitUntil(named(RESOURCES.crds, going), 'deleted')],
      });
    }
    const object = namespace
      ? `Namespace/${namespace}`
      : `CustomResourceDefinition/${qualified(gameServers.resource)}`;
    return faults.length > 0 ? [{ severity: 'error', object, cause: faults.join(' '), steps }] : [];
  },
};

async function hasUndeletedGames(run: DoctorRun): Promise<boolean> {
  const [all, servers] = await Promise.all([run.fleets(), run.allServers()]);
  return [...all, ...servers].some(({ deleting }) => !deleting);
}

/** Agones cannot be installed again until its namespace has gone, and its dead APIService blocks that deletion. */
async function namespaceDeleted(run: DoctorRun, install: Installation, name: string): Promise<Damage> {
  const hasGames = (await run.allServers()).some(({ namespace }) => namespace === name);
  const free: Step = {
    text: ["First delete Agones's APIService, which keeps the namespace from going. That ends no match:"],
    commands: [
      ...remove(named(RESOURCES.apiServices, install.apiServices)),
      waitUntil(one(namespaces, { name }), 'deleted'),
    ],
    after: hasGames
      ? ['Before that wait, release its own GameServers, as finalizers-orphaned says below.']
      : [],
  };
  const create = { text: ['Create the namespace again:'], commands: [kubectl('create', 'namespace', name)] };
  const isThere = await run.get(namespaces, name);
  return [
    [
      `Agones's namespace ${isThere ? 'is being' : 'has been'} deleted, and its controller with it. Matches in other namespaces go on.`,
    ],
    [...(isThere ? [free] : []), create, installAgain(deployerOf(install), renderingIn(install))],
  ];
}

async function partsDeleted(run: DoctorRun, install: Installation, namespace?: string): Promise<Damage> {
  const deployer = deployerOf(install);
  const { release, owner } = deployer;
  const read = release && (await run.orSkip(installIncomplete, recordOf(run, release)));
  const record = isUnread(read) ? undefined : read;
  if (release && record?.objects('Deployment').length && !record.hookEvents.includes('pre-delete'))
    run.note(
      `Helm release ${release.name} has no pre-delete hook, so the guard cannot stop \`helm uninstall\`, only the deletion of its CRDs.`,
      'no-hook',
    );
  const [missing, hookJobs] = await Promise.all([
    missingParts(run, install, namespace, read),
    namespace
      ? run.orNote(
          "whether Agones's pre-delete hook is waiting",
          ifPermitted(run.all(pendingHookJobs, namespace)),
        )
      : [],
  ]);
  // Only a Job that was seen is reported. A note says if the Jobs are unread.
  const jobs = isUnread(hookJobs) ? [] : hookJobs;
  const uninstalling = record?.status === 'uninstalling';
  const faults = [
    ...(missing.length > 0 ? [`Agones lacks ${listed(missing)}.`] : []),
    ...(missing.length > 0 && record?.status === 'failed'
      ? [`Helm says: ${clip(record.description, 400)}`]
      : []),
    ...(uninstalling ? ['Its Helm release is left `uninstalling`, so no upgrade works.'] : []),
    ...jobs.map(({ name }) => `Its pre-delete hook, Job ${name}, deletes every game as soon as it can run.`),
  ];

  const rollback = isUnread(read) ? undefined : await rollbackIfKnown(run, release);
  const steps = [
    ...(jobs.length > 0
      ? [{ text: ['Delete that Job:'], commands: remove(named(RESOURCES.jobs, jobs, namespace)) }]
      : []),
    owner && (uninstalling || jobs.length > 0)
      ? callOff(owner, record && release, LEAD, rollback)
      : read
        ? reapply(deployer, LEAD, rollback)
        : installAgain(deployer, renderingIn(install)),
  ];
  if (!missing.some((part) => part.startsWith('ServiceAccount '))) return [faults, steps];
  const users = (await run.all(deployments, namespace)).filter(
    ({ account }) => account === install.controller?.account,
  );
  const restarted = await Promise.all(users.map((each) => restorable(run, each)));
  return [
    faults,
    [
      ...steps,
      restartStep(
        'Restart the Deployments that run as that account, so that they get a new token',
        restarted,
      ),
    ],
  ];
}

/** Each as "Kind name". */
async function missingParts(
  run: DoctorRun,
  { controller, webhooks, apiServices, all }: Installation,
  namespace?: string,
  record?: Read<ReleaseRecord>,
): Promise<string[]> {
  const service = webhooks[0]?.services[0] ?? apiServices[0]?.service;
  const own = namespace ? await run.all(deployments, namespace) : [];
  const hasAllocatorService = namespace && (await run.all(allocatorServices, namespace)).length > 0;
  const deployment = (name: string): Deployment | undefined => own.find((each) => each.name === name);
  const [extensions, allocator] = [deployment(EXTENSIONS), deployment(ALLOCATOR_DEPLOYMENT)];
  const account = controller?.account.split(':').at(-1);
  const serves = (type: string): boolean =>
    all.webhooks.some((each) => each.type === type && each.seesGames && !each.deleting);

  // A release's values may leave a part out on purpose. Only the Deployments are in every release.
  const mayBeLeftOut = (kind: string): boolean =>
    isUnread(record) ? kind !== 'Deployment' : record?.objects(kind).length === 0;
  const lacks = (kind: string, name: string, present: unknown): string[] =>
    present || mayBeLeftOut(kind) ? [] : [`${kind} ${name}`];
  const absent = async (kind: string, resource: Resource, name?: string): Promise<string[]> =>
    !name || (await infoAt(run, resource, name, resource.clusterWide ? undefined : namespace))
      ? []
      : [`${kind} ${name}`];
  // Running pods keep their copy of a deleted Secret, so nothing else shows its loss until a pod is replaced.
  const mounted = unique([controller, extensions, allocator].flatMap((each) => each?.secrets ?? []));
  const secret = async (name: string): Promise<string[]> => {
    const read = ifPermitted(absent('Secret', RESOURCES.secrets, name));
    const missing = await run.orNote(`whether Agones's Secret ${name} exists`, read);
    return isUnread(missing) ? [] : missing;
  };
  return [
    ...CRDS.filter((name) => !all.crds.some((crd) => crd.name === name)).map((name) => `CRD ${name}`),
    ...(controller ? [] : [`Deployment ${CONTROLLER_DEPLOYMENT}`]),
    ...lacks('Deployment', EXTENSIONS, extensions),
    // The allocator is optional, so its Deployment counts as missing only if its Service exists, and the reverse.
    ...lacks('Deployment', ALLOCATOR_DEPLOYMENT, allocator ?? !hasAllocatorService),
    ...lacks('Service', ALLOCATOR_DEPLOYMENT, hasAllocatorService || !allocator),
    ...(await absent('Service', RESOURCES.services, service?.name)),
    ...lacks('MutatingWebhookConfiguration', 'agones-mutation-webhook', serves('mutating')),
    ...lacks('ValidatingWebhookConfiguration', 'agones-validation-webhook', serves('validating')),
    ...lacks('APIService', 'v1.allocation.agones.dev', apiServices[0]),
    ...(await absent('ServiceAccount', RESOURCES.serviceAccounts, account)),
    ...(await absent('PriorityClass', RESOURCES.priorityClasses, controller?.priorityClass)),
    ...(await flatEach(mounted, secret)),
  ];
}
