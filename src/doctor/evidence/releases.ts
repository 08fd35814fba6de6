// What Helm has recorded of a release, and the rollback that restores it.
import { groupBy } from '../../collections.js';
import { autoscalers } from '../../agones/autoscalers.js';
import { drainsOnDelete } from '../../agones/drain-on-delete.js';
import { fleetKey, fleets, mayHostWorld, type Fleet } from '../../agones/fleets.js';
import { namespacesOf } from '../../agones/games.js';
import { CONTROLLER_DEPLOYMENT } from '../../agones/install/parts.js';
import { NEEDED_BY_PODS } from '../../agones/match-needs.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { placeOf, readOwner } from '../../kubernetes/deploy-tools/gitops.js';
import {
  helmRecords,
  helmRevisions,
  type Declared,
  type ReleaseRecord,
  type Revision,
} from '../../kubernetes/deploy-tools/helm.js';
import type { Deployer, GitOpsOwner, HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { KEEP_REPLICAS } from '../../names.js';
import { guard, helm, inNamespace, type Command } from '../../output/command.js';
import type { Step } from '../../output/message.js';
import { fitted } from '../../output/text.js';
import { annotate, remove } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { reapply } from '../../plan/reinstall.js';
import { flatEach, type DoctorRun } from '../run.js';
import { fleetDetails, setDetails } from './fleets.js';
import { guardOf } from './guard.js';
import { infoAt } from './install.js';

/** The latest first. */
export async function revisionsOf(run: DoctorRun, release: HelmRelease): Promise<Revision[]> {
  for (const namespace of [
    ...(release.flux ? await fluxStorage(run, release.flux) : []),
    release.namespace,
  ]) {
    const byRelease = await run.once(revisionsOf, namespace, async () => {
      const all = (await run.all(helmRevisions, namespace)).toSorted((a, b) => b.number - a.number);
      return groupBy(all, (each) => each.release ?? '');
    });
    const revisions = byRelease.get(release.name);
    if (revisions) return revisions;
  }
  return [];
}

type RawHelmRelease = RawObject & { spec?: { storageNamespace?: string } };

const fluxStorage = (run: DoctorRun, flux: GitOpsOwner): Promise<string[]> =>
  run.once(fluxStorage, flux.name, async () => {
    const chosen = await readOwner(
      flux,
      run.live,
      run.deadline,
      (raw: RawHelmRelease) => raw.spec?.storageNamespace,
    );
    return [...(isUnread(chosen) ? [] : chosen), placeOf(flux).namespace].flatMap((each) => each || []);
  });

export const recordIn = async (run: DoctorRun, revision?: Revision): Promise<ReleaseRecord | undefined> =>
  revision && run.get(helmRecords, revision.secret, revision.namespace);

export const recordOf = async (run: DoctorRun, release: HelmRelease): Promise<ReleaseRecord | undefined> =>
  recordIn(run, (await revisionsOf(run, release))[0]);

/** The Fleets that a revision has, and that are in the cluster, whatever `--namespace` and `--fleet` say. */
export async function liveFleets(run: DoctorRun, record: ReleaseRecord): Promise<Fleet[]> {
  const all = await listInFleetNamespaces(run, record, fleetDetails);
  return all.filter((fleet) => record.object('Fleet', fleet) && !fleet.deleting);
}

const listInFleetNamespaces = <T>(run: DoctorRun, record: ReleaseRecord, kind: Kind<T>): Promise<T[]> =>
  flatEach(namespacesOf(record.objects('Fleet')), (namespace) => run.all(kind, namespace));

/** Scales the Fleet to 0, waits for its matches, and only then deletes it. */
export const retire = ({ namespace, name }: Fleet): Command => guard('teardown', namespace, '--fleet', name);

export const describeObjects = (objects: Pick<Declared, 'kind' | 'name'>[]): string =>
  fitted(
    objects.map(({ kind, name }) => `${kind} ${name}`),
    130,
  );

/** An uninstall or a failed rollback takes the status `deployed` away. Undefined if every revision failed. */
export const lastGood = (revisions: Revision[]): Revision | undefined =>
  revisions.find(({ status }) => status === 'deployed') ??
  revisions.find(({ status }) => status !== 'failed' && !status.startsWith('pending-'));

/** The commands that restore a release and end no match. The step's first line goes on from a lead, such as "To go back,". */
export async function rollbackOf(
  run: DoctorRun,
  release: HelmRelease,
  to?: Revision,
): Promise<Step | undefined> {
  const revisions = await revisionsOf(run, release);
  const revision = to ?? lastGood(revisions) ?? revisions[0];
  const [target, latest] = await Promise.all([recordIn(run, revision), recordIn(run, revisions[0])]);
  if (!revision || !target || !latest) return undefined;
  const { name } = release;
  const { namespace, number, status } = revision;
  // Helm would put such a Fleet where Flux keeps the record. With no record, Flux installs over what is there.
  if (namespace !== release.namespace && target.objects('Fleet').some(({ hasNamespace }) => !hasNamespace))
    return {
      text: [
        `delete Helm's records of release ${name}, with its history and values, so that Flux installs it anew:`,
      ],
      commands: remove({
        resource: helmRecords.resource,
        namespace,
        labelSelector: `owner=helm,name=${name}`,
      }),
    };

  // The API server refuses a server-side apply of the CRDs of Agones 1.60, so a failed one is not tried again.
  const method = ['failed', 'superseded'].includes(status) ? '--server-side=false' : '--force-conflicts';
  const rollback = helm(
    'rollback',
    name,
    String(number),
    ...inNamespace(namespace),
    ...(target.serverSide ? [method] : []),
  );
  const preparations = [
    ...(await protectAdded(run, latest, target)),
    await keepCounts(run, latest, target),
  ].filter(({ commands }) => commands.length > 0);
  const hasAgones = target.objects('Deployment').some((each) => each.name === CONTROLLER_DEPLOYMENT);
  const repeat = [
    ...(revision === revisions[0] || target.serverSide
      ? []
      : ['Helm 3 stops once at an object that only the older revision has.']),
    ...(hasAgones && target.objects('Fleet').length > 0
      ? ["Agones's webhook refuses Fleets until it has restarted."]
      : []),
  ];
  return {
    text: [
      `apply revision ${number} of Helm release ${name} again. No match ends.`,
      ...preparations.flatMap(({ text }) => text),
    ],
    commands: [...preparations.flatMap(({ commands }) => commands), rollback],
    after: repeat.length > 0 ? [`If a command fails, repeat it. ${repeat.join(' ')}`] : [],
  };
}

/** A rollback deletes what only the latest revision has. That could end a match or lose a save, or be denied. */
async function protectAdded(run: DoctorRun, latest: ReleaseRecord, target: ReleaseRecord): Promise<Step[]> {
  const added = (await liveFleets(run, latest)).filter((fleet) => !target.object('Fleet', fleet));
  const [worlds, others] = [added.filter(mayHostWorld), added.filter((fleet) => !mayHostWorld(fleet))];
  const sets = await listInFleetNamespaces(run, latest, setDetails);
  const drains = await drainsOnDelete(others, run.live, run.deadline, sets);
  const kept = await flatEach(
    Object.entries({ ...NEEDED_BY_PODS, GameServer: gameServers.resource }),
    ([kind, resource]) =>
      flatEach(latest.objects(kind), async (each) =>
        !target.object(kind, each) && (await infoAt(run, resource, each.name, each.namespace))
          ? [{ ...each, resource }]
          : [],
      ),
  );
  const all = [
    ...kept,
    ...(drains ? [] : others).map((fleet) => ({ ...fleet, kind: 'Fleet', resource: fleets.resource })),
  ];
  return [
    {
      text: [
        'That revision lacks a Fleet that saves to a claim, so `teardown` first scales it to 0, waits, and deletes it.',
      ],
      commands: worlds.map(retire),
    },
    {
      text: [
        `That revision lacks ${describeObjects(all)}. The annotation resource-policy keeps Helm from deleting what matches may need.`,
      ],
      commands: all.map((each) => annotate(one(each, each), { 'helm.sh/resource-policy': 'keep' })),
    },
  ];
}

/** A rollback writes any count that either revision has, which the guard denies on an autoscaled Fleet. */
async function keepCounts(run: DoctorRun, latest: ReleaseRecord, target: ReleaseRecord): Promise<Step> {
  const scalers = await listInFleetNamespaces(run, target, autoscalers);
  const scaled = new Set(scalers.map(({ namespace, fleet }) => fleetKey(namespace, fleet)));
  const commands = (await liveFleets(run, target))
    .filter(({ namespace, name, keepsCount }) => !keepsCount && scaled.has(fleetKey(namespace, name)))
    .filter((fleet) => [latest, target].some((each) => each.object('Fleet', fleet)?.replicas !== undefined))
    .map((fleet) => annotate(one(fleets, fleet), { [KEEP_REPLICAS]: 'true' }));
  // If it is unknown whether the guard is installed, the annotation does no harm.
  const isGuarded =
    commands.length > 0 && (await run.orNote('whether the guard is installed', attempt(guardOf(run))));
  const text = [
    "The annotation keep-replicas has the guard keep the autoscaler's count, or it would deny the rollback.",
  ];
  return { text, commands: isGuarded ? commands : [] };
}

export async function rollbackIfKnown(run: DoctorRun, release?: HelmRelease): Promise<Step | undefined> {
  const rollback =
    release && (await run.orNote('which revision to roll back to', attempt(rollbackOf(run, release))));
  return isUnread(rollback) ? undefined : rollback;
}

/** How to bring back the parts of an install that have been deleted. */
export const reapplyStep = async (run: DoctorRun, deployer: Deployer, lead: string): Promise<Step> =>
  reapply(deployer, lead, deployer.owner ? undefined : await rollbackIfKnown(run, deployer.release));
