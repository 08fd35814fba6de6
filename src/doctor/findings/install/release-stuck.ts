// Helm goes on after a denied deletion, and stops at a denied write, so a game's release can be left half changed.
import { fleets } from '../../../agones/fleets.js';
import { gameServers } from '../../../agones/servers/game-servers.js';
import { labelled } from '../../../kubernetes/client/kind.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { helmRevisions, type ReleaseRecord } from '../../../kubernetes/deploy-tools/helm.js';
import {
  describeOwner,
  type HelmRelease,
  type ObjectInfo,
} from '../../../kubernetes/deploy-tools/ownership.js';
import { KEEP_REPLICAS } from '../../../names.js';
import { helm, inNamespace } from '../../../output/command.js';
import { duration } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip, fitted } from '../../../output/text.js';
import { annotate, waitUntil } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { callOff } from '../../../plan/reinstall.js';
import { flatEach, groupBy, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import {
  countInManifest,
  recordIn,
  revisionsOf,
  rollbackOf,
  type Rollback,
} from '../../evidence/releases.js';
import { fleetDetails } from '../../evidence/fleets.js';
import { isOlderThan } from '../../evidence/fleet-servers.js';
import { guardOf } from '../../evidence/guard.js';
import { infoAt } from '../../evidence/install.js';

/** Twice Helm's default timeout. */
const PENDING_MS = 10 * 60_000;

/** What matches run as. The guard denies their deletion, and lets that of the Fleet pass. */
const ACCOUNTS = { ServiceAccount: RESOURCES.serviceAccounts, RoleBinding: RESOURCES.roleBindings };

/** An object of a release that is in the cluster. */
type Member = ObjectInfo & { kind: string };

const isGame = ({ kind }: Member): boolean => !(kind in ACCOUNTS);
const describe = (some: Pick<Member, 'kind' | 'name'>[]): string =>
  fitted(
    some.map(({ kind, name }) => `${kind} ${name}`),
    80,
  );

export const releaseStuck: Diagnosis = {
  id: 'release-stuck',
  async find(run) {
    const [all, servers, accounts] = await Promise.all([
      run.inScope(fleetDetails),
      run.allServers(),
      run.detailList('whether a `helm uninstall` has stopped halfway', accountsLeft(run)),
    ]);
    const members: Member[] = [
      ...all.map((fleet) => ({ ...fleet, kind: 'Fleet' })),
      ...servers
        .filter(({ set, release }) => release && !set)
        .map((server) => ({ ...server, kind: 'GameServer' })),
      ...accounts,
    ].filter(({ release, deleting }) => release && !deleting);
    const releases = [
      ...groupBy(members, ({ release }) => `${release?.namespace}/${release?.name}`).values(),
    ];
    const wanted = releases.filter((own) => !run.fleet || own.some(({ name }) => name === run.fleet));
    return flatEach(wanted, (own) => check(run, own));
  },
};

const uninstalls = labelled(helmRevisions, 'owner=helm,status=uninstalling');

/** Once its Fleets have gone, only Helm's record shows that a release had games. */
const accountsLeft = async (run: DoctorRun): Promise<Member[]> =>
  flatEach(await run.inScope(uninstalls), async (revision) => {
    const record = await recordIn(run, revision);
    return flatEach(
      record?.objects('Fleet').length ? accountsIn(record) : [],
      async ({ kind, resource, name, namespace }) => {
        const found = await infoAt(run, resource, name, namespace);
        return found ? [{ ...found, kind }] : [];
      },
    );
  });

const accountsIn = (record: ReleaseRecord) =>
  Object.entries(ACCOUNTS).flatMap(([kind, resource]) =>
    record
      .objects(kind)
      .map(({ metadata: { name, namespace } }) => ({
        kind,
        resource,
        name,
        namespace: namespace || record.namespace,
      })),
  );

async function check(run: DoctorRun, members: Member[]): Promise<Found[]> {
  const { release, owner } = members[0] ?? {};
  // Argo CD keeps no release. These marks are left from before it took over.
  if (!release || owner?.kind === 'Argo CD Application') return [];
  const [latest] = await revisionsOf(run, release);
  const [record, status] = [await recordIn(run, latest), latest?.status ?? ''];
  const isPending = status.startsWith('pending-');
  const isStuck = isPending
    ? isOlderThan(PENDING_MS, latest?.createdAt ?? 0)
    : ['failed', 'uninstalling'].includes(status);
  if (!isStuck && !isPending && !owner) noteForgotten(run, release, members, record);
  const rollback = isStuck && (await rollbackOf(run, release));
  if (!latest || !record || !rollback) return [];

  const found = (severity: Found['severity'], effect: string, steps: Step[]): Found[] => [
    {
      severity,
      object: `HelmRelease/${release.namespace}/${release.name}`,
      cause: `It is left \`${status}\`. ${effect}`,
      steps,
      alike: status,
    },
  ];
  if (status === 'uninstalling') {
    const effect = `Its uninstall did not remove ${describe(members)}, but may have removed the rest, such as an autoscaler. No upgrade works.`;
    if (!owner && !members.some(isGame))
      return found('error', effect, finishUninstall(release, record, rollback));
    const back = owner
      ? [callOff(owner, release, 'To go back,', rollback.command)]
      : await goBack(run, members, record, rollback);
    const onward = say(
      `To go on instead, ${owner ? '' : 'go back all the same, since matches may need what that restores. Then '}retire each Fleet with`,
      `\`agones-guard teardown --fleet\`, and let any other match end. ${owner ? 'Flux then finishes its uninstall.' : 'Then uninstall again.'}`,
    );
    return found('error', effect, [...back, onward]);
  }
  const onward = `To go on instead, ${isPending ? 'go back all the same' : 'leave out the rollback, fix what Helm names'}, and upgrade again.`;
  // Flux would undo a rollback.
  const steps = owner
    ? [
        say(
          `Revert the change in Git to go back, or fix it there to go on. Then have ${describeOwner(owner)} reconcile.`,
        ),
      ]
    : [...(await goBack(run, members, record, rollback)), say(onward)];
  return isPending
    ? found(
        'error',
        `It has been so for ${duration(Date.now() - latest.createdAt)}, and no upgrade works meanwhile.`,
        steps,
      )
    : found(
        'warning',
        `Only a part of its last change may have been applied. Helm says: ${clip(record.description, 400)}`,
        steps,
      );
}

function noteForgotten(
  run: DoctorRun,
  release: HelmRelease,
  members: Member[],
  record?: ReleaseRecord,
): void {
  const known = record?.status === 'uninstalled' ? undefined : record;
  for (const { namespace, name } of members.filter(
    (each) => each.kind === 'Fleet' && !known?.object('Fleet', each),
  ))
    run.note(
      `Fleet ${namespace}/${name} still runs, but Helm release ${release.name} no longer has it${record ? '' : ', unless Helm keeps its records outside Secrets'}. Put it back in the chart, or retire it with \`agones-guard teardown ${namespace} --fleet ${name}\`.`,
      'forgotten',
    );
}

/** A rollback deletes what only the latest revision has, and writes any count that either has. */
async function goBack(
  run: DoctorRun,
  members: Member[],
  latest: ReleaseRecord,
  { command, target }: Rollback,
): Promise<Step[]> {
  const games = members.filter((each) => isGame(each) && !target.object(each.kind, each));
  const accounts = accountsIn(latest).filter((each) => !target.object(each.kind, each));
  const scalers = await run.autoscalers();
  const contested = (await run.fleets()).filter(
    (fleet) =>
      !fleet.keepsCount &&
      scalers.some((each) => each.fleet === fleet.name && each.namespace === fleet.namespace) &&
      [latest, target].some((record) => countInManifest(record.object('Fleet', fleet)) !== undefined),
  );
  // Without the guard, the annotation does no harm.
  const keeps = contested.length > 0 && (await run.detail('whether the guard is installed', guardOf(run)));
  const keep: Step = {
    text: [
      "First have the guard keep the autoscaler's count, or it denies the rollback, as it does an upgrade:",
    ],
    commands: contested.map((fleet) => annotate(one(fleets, fleet), { [KEEP_REPLICAS]: 'true' })),
  };
  const text = [
    'To go back, check that no helm command is still running on it, and apply its last deployed revision again.',
    ...(accounts.length > 0
      ? [
          `That deletes ${describe(accounts)}. If a match depends on that, let it end first, or it could never tell Agones.`,
        ]
      : []),
    games.length > 0
      ? `This ends any match on ${fitted(namesOf(games), 80)}, which that revision lacks, unless the guard's match rule enforces:`
      : 'No match ends:',
  ];
  return [...(keeps ? [keep] : []), { text, commands: [command] }];
}

/** Its Fleets have gone, and their matches still need the accounts. */
function finishUninstall(release: HelmRelease, record: ReleaseRecord, rollback: Rollback): Step[] {
  const waits = record.objects('Fleet').map(({ metadata: { name, namespace } }) => {
    const servers = {
      ...gameServers,
      namespace: namespace || record.namespace,
      labelSelector: `agones.dev/fleet=${name}`,
    };
    return waitUntil(servers, 'deleted', 30);
  });
  return [
    {
      text: ['Wait for the matches of its deleted Fleets to end. If this times out, repeat it:'],
      commands: waits,
    },
    {
      text: ['Finish the uninstall:'],
      commands: [helm('uninstall', release.name, ...inNamespace(release.namespace), '--timeout=5m')],
    },
    { ...say('To have the release back instead, run only:'), drafts: [rollback.command] },
  ];
}
