// Helm goes on after a denied deletion, and stops at a denied write, so a game's release can be left half changed.
import { ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { groupBy } from '../../../collections.js';
import { mayHostWorld } from '../../../agones/fleets.js';
import { CONTROLLER_DEPLOYMENT } from '../../../agones/install/parts.js';
import { NEEDED_BY_PODS } from '../../../agones/match-needs.js';
import { FLEET_LABEL, gameServers } from '../../../agones/servers/game-servers.js';
import { labelled } from '../../../kubernetes/client/kind.js';
import { helmRevisions, type Declared, type ReleaseRecord } from '../../../kubernetes/deploy-tools/helm.js';
import {
  describeOwner,
  type GitOpsOwner,
  type HelmRelease,
  type ObjectInfo,
} from '../../../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace } from '../../../output/command.js';
import { ageOf } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip } from '../../../output/text.js';
import { awaitGone } from '../../../plan/kubectl/commands.js';
import { callOff, rollBack } from '../../../plan/reinstall.js';
import { flatEach, knownCause, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import {
  describeObjects,
  lastGood,
  liveFleets,
  recordIn,
  retire,
  revisionsOf,
  rollbackOf,
} from '../../evidence/releases.js';
import { fleetDetails } from '../../evidence/fleets.js';
import { isOlderThan } from '../../evidence/fleet-servers.js';
import { infoAt } from '../../evidence/install.js';
import { installIncomplete } from './install-incomplete.js';

/** Twice Helm's default timeout. */
const PENDING_MS = 10 * 60_000;

/** An object of a release that is in the cluster. */
type Member = ObjectInfo & { kind: string };

export const releaseStuck: Diagnosis = {
  id: 'release-stuck',
  async find(run) {
    const [all, servers, left] = await Promise.all([
      run.inScope(fleetDetails),
      run.allServers(),
      run.orNote('whether a `helm uninstall` has stopped halfway', ifPermitted(leftByUninstalls(run))),
    ]);
    const lone = servers.filter(({ set }) => !set).map((server) => ({ ...server, kind: 'GameServer' }));
    const members = [...all, ...lone, ...(isUnread(left) ? [] : left)].filter(
      ({ release, deleting }) => release && !deleting,
    );
    const releases = groupBy(members, ({ release }) => `${release?.namespace}/${release?.name}`).values();
    const wanted = [...releases].filter((own) => !run.fleet || own.some(({ name }) => name === run.fleet));
    return flatEach(wanted, (own) => check(run, own));
  },
};

/** Once its Fleets have gone, only Helm's record shows that a release had games. */
async function leftByUninstalls(run: DoctorRun): Promise<Member[]> {
  const uninstalls = await run.inScope(labelled(helmRevisions, 'owner=helm,status=uninstalling'));
  const withGames = await flatEach(uninstalls, async (revision) => {
    // A revision keeps this status after a rollback has replaced it.
    const [latest] = await revisionsOf(run, { name: revision.release ?? '', namespace: revision.namespace });
    const record = latest?.secret === revision.secret ? await recordIn(run, revision) : undefined;
    return record?.objects('Fleet').length ? [record] : [];
  });
  return flatEach(Object.entries(NEEDED_BY_PODS), ([kind, resource]) => {
    const declared = withGames.flatMap((record) => record.objects(kind));
    return flatEach(declared, async ({ name, namespace }) => {
      const found = await infoAt(run, resource, name, namespace);
      return found ? [{ ...found, kind }] : [];
    });
  });
}

async function check(run: DoctorRun, members: Member[]): Promise<Found[]> {
  const { release, owner } = members[0] ?? {};
  // Argo CD keeps no release. Helm's annotations are left from before it took over.
  if (!release || owner?.kind === 'Argo CD Application') return [];
  const [revision] = await revisionsOf(run, release);
  const { status = '', createdAt = 0 } = revision ?? {};
  const isPending = status.startsWith('pending-');
  if (isPending && !isOlderThan(PENDING_MS, createdAt)) return [];
  const latest = await recordIn(run, revision);
  if (!latest || !(isPending || ['failed', 'uninstalling'].includes(status))) {
    if (!owner) noteFleetsLeftBehind(run, members, latest);
    return [];
  }

  const effect = {
    failed: `Only a part of its last change may have been applied. Helm says: ${clip(latest.description, 400)}`,
    uninstalling: `Its uninstall did not remove ${describeObjects(members)}, but may have removed the rest. Until it is repaired, Helm can neither upgrade nor install it.`,
  }[status];
  const pending = `It has had that status for ${ageOf(createdAt)}, and no upgrade works meanwhile. Check that no helm command is still running on it.`;
  // A release that holds both Agones and games gets one repair.
  const hasAgones = latest.objects('Deployment').some(({ name }) => name === CONTROLLER_DEPLOYMENT);
  const causedBy = hasAgones ? await knownCause(run, installIncomplete) : undefined;
  const repair = status === 'uninstalling' ? afterUninstall : afterUpgrade;
  return [
    {
      severity: status === 'failed' ? 'warning' : 'error',
      object: `HelmRelease/${release.namespace}/${release.name}`,
      cause: `Helm has left it in the status \`${status}\`. ${effect ?? pending}`,
      steps: causedBy ? [seeAbove(causedBy)] : await repair(run, release, latest, owner),
      causedBy,
      alike: status,
    },
  ];
}

function noteFleetsLeftBehind(run: DoctorRun, members: Member[], record?: ReleaseRecord): void {
  const known = record?.status === 'uninstalled' ? undefined : record;
  const forgotten = members.filter((each) => each.kind === 'Fleet' && !known?.object('Fleet', each));
  for (const { namespace, name, release } of forgotten)
    run.note(
      `Fleet ${namespace}/${name} still runs, but Helm release ${release?.name} no longer has it${record ? '' : ', unless Helm keeps its records outside Secrets'}. Put it back in the chart, or retire it with \`agones-guard teardown ${namespace} --fleet ${name}\`.`,
      'forgotten',
    );
}

async function afterUpgrade(
  run: DoctorRun,
  release: HelmRelease,
  latest: ReleaseRecord,
  flux?: GitOpsOwner,
): Promise<Step[]> {
  // Flux would undo a rollback.
  const inGit = 'Revert the change in Git to go back, or fix it there to go on.';
  if (flux) return [say(inGit, `Then have ${describeOwner(flux)} reconcile.`)];
  const good = await recordIn(run, lastGood(await revisionsOf(run, release)));
  const isFailed = latest.status === 'failed';
  if (!good && isFailed)
    return [
      say('No revision has worked, so there is none to go back to. Fix what Helm names, and upgrade again.'),
    ];
  const back = rollBack('To go back,', release, await rollbackOf(run, release));
  if (!good || !isFailed)
    return [back, say('To go on with the change, you need that rollback first too. Then upgrade again.')];

  const dropped = (kind: string): Declared[] =>
    good.objects(kind).filter((each) => !latest.object(kind, each));
  const needed = Object.keys(NEEDED_BY_PODS).flatMap(dropped);
  // An upgrade creates the new Fleets before it deletes the old ones, so only a Fleet that saves to a claim must go first.
  const canStay = (await liveFleets(run, good)).filter((fleet) => !mayHostWorld(fleet));
  const leaving = dropped('Fleet').filter((each) => !canStay.some((fleet) => isSame(fleet, each)));
  const last = [
    `${leaving.length > 0 ? 'Then fix' : 'Fix'} anything else that Helm names, and upgrade again.`,
    ...(needed.length > 0 ? [`That fails for as long as a match needs ${describeObjects(needed)}.`] : []),
  ];
  return [
    back,
    {
      ...(await goOnWithoutRollback(run, 'To go on instead, skip the rollback.', good, leaving)),
      after: last,
    },
  ];
}

async function afterUninstall(
  run: DoctorRun,
  release: HelmRelease,
  latest: ReleaseRecord,
  flux?: GitOpsOwner,
): Promise<Step[]> {
  const rollback = await rollbackOf(run, release);
  const finish = await goOnWithoutRollback(
    run,
    'To finish the uninstall instead, skip the rollback.',
    latest,
    latest.objects('Fleet'),
  );
  if (flux)
    return [callOff(flux, release, 'To go back,', rollback), { ...finish, after: ['Flux then goes on.'] }];
  finish.text.push('Once no match is left, uninstall again.');
  finish.drafts?.push(helm('uninstall', release.name, ...inNamespace(release.namespace), '--timeout=5m'));
  return [rollBack('To go back,', release, rollback), finish];
}

const isSame = (a: Pick<Declared, 'name' | 'namespace'>, b: typeof a): boolean =>
  a.name === b.name && a.namespace === b.namespace;

/** Lets the matches of these Fleets end. The commands are drafts, so that nobody pastes them after the rollback. */
async function goOnWithoutRollback(
  run: DoctorRun,
  lead: string,
  record: ReleaseRecord,
  leaving: Declared[],
): Promise<Step> {
  const left = (await liveFleets(run, record)).filter((fleet) => leaving.some((each) => isSame(fleet, each)));
  const gone = leaving.filter((each) => !left.some((fleet) => isSame(fleet, each)));
  const waits = gone.map(({ namespace, name }) =>
    awaitGone({ resource: gameServers.resource, namespace, labelSelector: `${FLEET_LABEL}=${name}` }),
  );
  const text = [
    lead,
    ...(left.length > 0
      ? ['Have `teardown` scale each Fleet to 0 and wait for its matches. Do not delete a Fleet first.']
      : []),
    ...(gone.length > 0
      ? ['Wait for the matches of each deleted Fleet to end, and repeat the wait if it times out.']
      : []),
  ];
  return { text, commands: [], drafts: [...left.map(retire), ...waits] };
}
