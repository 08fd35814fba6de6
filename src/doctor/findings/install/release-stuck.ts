// Helm goes on after a denied deletion, and stops at a denied write, so a game's release can be left half changed.
import { autoscalers } from '../../../agones/autoscalers.js';
import { drainsOnDelete } from '../../../agones/drain-on-delete.js';
import { fleetKey, fleets } from '../../../agones/fleets.js';
import { namespacesOf } from '../../../agones/games.js';
import { FLEET_LABEL, gameServers } from '../../../agones/servers/game-servers.js';
import { labelled, type Kind } from '../../../kubernetes/client/kind.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { helmRevisions, type Declared, type ReleaseRecord } from '../../../kubernetes/deploy-tools/helm.js';
import {
  describeOwner,
  type HelmRelease,
  type ObjectInfo,
} from '../../../kubernetes/deploy-tools/ownership.js';
import { KEEP_REPLICAS } from '../../../names.js';
import { helm, inNamespace } from '../../../output/command.js';
import { ageOf } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip, fitted } from '../../../output/text.js';
import { annotate, awaitGone } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { callOff } from '../../../plan/reinstall.js';
import { flatEach, groupBy, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { recordIn, revisionsOf, rollbackOf, type Rollback } from '../../evidence/releases.js';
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

/** A release that needs repair. */
interface Stuck {
  run: DoctorRun;
  members: Member[];
  latest: ReleaseRecord;
  rollback: Rollback;
}

export const releaseStuck: Diagnosis = {
  id: 'release-stuck',
  async find(run) {
    const [all, servers, accounts] = await Promise.all([
      run.inScope(fleetDetails),
      run.allServers(),
      run.allowedList('whether a `helm uninstall` has stopped halfway', accountsLeft(run)),
    ]);
    const lone = servers.filter(({ set }) => !set).map((server) => ({ ...server, kind: 'GameServer' }));
    const members = [...all, ...lone, ...accounts].filter(({ release, deleting }) => release && !deleting);
    const releases = groupBy(members, ({ release }) => `${release?.namespace}/${release?.name}`).values();
    const wanted = [...releases].filter((own) => !run.fleet || own.some(({ name }) => name === run.fleet));
    return flatEach(wanted, (own) => check(run, own));
  },
};

/** Once its Fleets have gone, only Helm's record shows that a release had games. */
async function accountsLeft(run: DoctorRun): Promise<Member[]> {
  const uninstalls = await run.inScope(labelled(helmRevisions, 'owner=helm,status=uninstalling'));
  const records = await Promise.all(uninstalls.map((revision) => recordIn(run, revision)));
  const withGames = records.flatMap((record) => (record?.objects('Fleet').length ? record : []));
  return flatEach(Object.entries(ACCOUNTS), ([kind, resource]) => {
    const declared = withGames.flatMap((record) => record.objects(kind));
    return flatEach(declared, async ({ name, namespace }) => {
      const found = await infoAt(run, resource, name, namespace);
      return found ? [{ ...found, kind }] : [];
    });
  });
}

async function check(run: DoctorRun, members: Member[]): Promise<Found[]> {
  const { release, owner } = members[0] ?? {};
  // Argo CD keeps no release. These marks are left from before it took over.
  if (!release || owner?.kind === 'Argo CD Application') return [];
  const [revision] = await revisionsOf(run, release);
  const { status = '', createdAt = 0 } = revision ?? {};
  const isPending = status.startsWith('pending-');
  if (isPending && !isOlderThan(PENDING_MS, createdAt)) return [];
  const latest = await recordIn(run, revision);
  const rollback =
    (isPending || ['failed', 'uninstalling'].includes(status)) && (await rollbackOf(run, release));
  if (!latest || !rollback) {
    if (!owner) noteForgotten(run, members, latest);
    return [];
  }

  const stuck = { run, members, latest, rollback };
  const effect = {
    failed: `Only a part of its last change may have been applied. Helm says: ${clip(latest.description, 400)}`,
    uninstalling: `Its uninstall did not remove ${describe(members)}, but may have removed the rest. No upgrade works.`,
  }[status];
  const pending = `It has been so for ${ageOf(createdAt)}, and no upgrade works meanwhile.`;
  return [
    {
      severity: status === 'failed' ? 'warning' : 'error',
      object: `HelmRelease/${release.namespace}/${release.name}`,
      cause: `It is left \`${status}\`. ${effect ?? pending}`,
      steps: await (status === 'uninstalling' ? afterUninstall(stuck, release) : afterUpgrade(stuck)),
      alike: status,
    },
  ];
}

function describe(objects: Pick<Member, 'kind' | 'name'>[]): string {
  const names = objects.map(({ kind, name }) => `${kind} ${name}`);
  return fitted(names, 80);
}

function noteForgotten(run: DoctorRun, members: Member[], record?: ReleaseRecord): void {
  const known = record?.status === 'uninstalled' ? undefined : record;
  const forgotten = members.filter((each) => each.kind === 'Fleet' && !known?.object('Fleet', each));
  for (const { namespace, name, release } of forgotten)
    run.note(
      `Fleet ${namespace}/${name} still runs, but Helm release ${release?.name} no longer has it${record ? '' : ', unless Helm keeps its records outside Secrets'}. Put it back in the chart, or retire it with \`agones-guard teardown ${namespace} --fleet ${name}\`.`,
      'forgotten',
    );
}

async function afterUpgrade(stuck: Stuck): Promise<Step[]> {
  const flux = stuck.members[0]?.owner;
  // Flux would undo a rollback.
  const inGit = 'Revert the change in Git to go back, or fix it there to go on.';
  if (flux) return [say(inGit, `Then have ${describeOwner(flux)} reconcile.`)];
  const first =
    stuck.latest.status === 'failed' ? 'leave out the rollback, fix what Helm names' : 'go back all the same';
  return [...(await goBack(stuck)), say(`To go on instead, ${first}, and upgrade again.`)];
}

const RETIRE =
  'To go on instead, retire each Fleet with `agones-guard teardown --fleet`, and let any other match end.';

async function afterUninstall(stuck: Stuck, { name, namespace }: HelmRelease): Promise<Step[]> {
  const { members, latest, rollback } = stuck;
  const { owner, release } = members[0] ?? {};
  if (owner)
    return [callOff(owner, release, 'To go back,', rollback.command), say(RETIRE, 'Flux then goes on.')];
  const goBackFirst =
    'Go back first all the same, since matches may need what that restores. Then uninstall again.';
  if (members.some(({ kind }) => !(kind in ACCOUNTS)))
    return [...(await goBack(stuck)), say(RETIRE, goBackFirst)];

  const waits = latest.objects('Fleet').map((fleet) =>
    awaitGone({
      resource: gameServers.resource,
      namespace: fleet.namespace,
      labelSelector: `${FLEET_LABEL}=${fleet.name}`,
    }),
  );
  const uninstall = helm('uninstall', name, ...inNamespace(namespace), '--timeout=5m');
  return [
    {
      text: ['Its Fleets have gone. Wait for their matches to end, and repeat that if it times out:'],
      commands: waits,
    },
    { text: ['Finish the uninstall:'], commands: [uninstall] },
    { ...say('To have the release back instead, run only:'), drafts: [rollback.command] },
  ];
}

/** A rollback deletes what only the latest revision has. */
async function goBack(stuck: Stuck): Promise<Step[]> {
  const { run, members, latest, rollback } = stuck;
  const isAdded = (each: Member | Declared): boolean => !rollback.target.object(each.kind, each);
  const added = (await besideItsFleets(stuck, fleetDetails)).filter(
    (fleet) => latest.object('Fleet', fleet) && isAdded(fleet),
  );
  const games = [...added, ...members.filter((each) => each.kind === 'GameServer' && isAdded(each))];
  const drains = added.length === games.length && (await drainsOnDelete(added, run.live, run.deadline));
  const accounts = Object.keys(ACCOUNTS).flatMap((kind) => latest.objects(kind).filter(isAdded));
  const warning = `That deletes ${describe(accounts)}. If a match depends on that, let it end first, or it could never tell Agones.`;
  const text = [
    'To go back, check that no helm command is still running on it, and apply its last deployed revision again.',
    ...(accounts.length > 0 ? [warning] : []),
    games.length > 0 && !drains
      ? `This ends any match on ${describe(games)}, which that revision lacks:`
      : 'No match ends:',
  ];
  return [...(await keepCounts(stuck)), { text, commands: [rollback.command] }];
}

/** A rollback reaches the whole release, whatever `--namespace` and `--fleet` say. */
function besideItsFleets<T>({ run, latest, rollback }: Stuck, kind: Kind<T>): Promise<T[]> {
  const declared = [latest, rollback.target].flatMap((record) => record.objects('Fleet'));
  return flatEach(namespacesOf(declared), (namespace) => run.all(kind, namespace));
}

/** A rollback writes any count that either revision has. */
async function keepCounts(stuck: Stuck): Promise<Step[]> {
  const { run, latest, rollback } = stuck;
  const scalers = await besideItsFleets(stuck, autoscalers);
  const scaled = new Set(scalers.map(({ namespace, fleet }) => fleetKey(namespace, fleet)));
  const commands = (await besideItsFleets(stuck, fleetDetails))
    .filter(({ namespace, name, keepsCount }) => !keepsCount && scaled.has(fleetKey(namespace, name)))
    .filter((fleet) =>
      [latest, rollback.target].some((each) => each.object('Fleet', fleet)?.replicas !== undefined),
    )
    .map((fleet) => annotate(one(fleets, fleet), { [KEEP_REPLICAS]: 'true' }));
  // If that cannot be told, the annotation does no harm.
  const isGuarded = commands.length > 0 && (await run.detail('whether the guard is installed', guardOf(run)));
  const text = ["First have the guard keep the autoscaler's count, or it denies the rollback too:"];
  return isGuarded ? [{ text, commands }] : [];
}
