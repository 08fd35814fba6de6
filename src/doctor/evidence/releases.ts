// What Helm has recorded of a release, and the rollback that restores it.
import type { RawObject } from '../../kubernetes/client/kind.js';
import { isUnread } from '../../kubernetes/client/unread.js';
import { placeOf, readOwner } from '../../kubernetes/deploy-tools/gitops.js';
import {
  helmRecords,
  helmRevisions,
  type ReleaseRecord,
  type Revision,
} from '../../kubernetes/deploy-tools/helm.js';
import type { Deployer, GitOpsOwner, HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace, type Command } from '../../output/command.js';
import type { Step } from '../../output/message.js';
import { remove } from '../../plan/kubectl/commands.js';
import { reapply } from '../../plan/reinstall.js';
import { groupBy, type DoctorRun } from '../run.js';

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

export interface Rollback {
  command: Command;
  /** What it applies. */
  target: ReleaseRecord;
}

/** After a failed upgrade an older revision is still `deployed`. Otherwise the latest is the one to apply again. */
export async function rollbackOf(run: DoctorRun, release: HelmRelease): Promise<Rollback | undefined> {
  const revisions = await revisionsOf(run, release);
  const revision = revisions.find(({ status }) => status === 'deployed') ?? revisions[0];
  const target = await recordIn(run, revision);
  if (!revision || !target) return undefined;
  const { namespace } = revision;
  // Helm would put such a Fleet where Flux keeps the record. With no record, Flux installs over what is there.
  if (namespace !== release.namespace && target.objects('Fleet').some(({ hasNamespace }) => !hasNamespace)) {
    const labelSelector = `owner=helm,name=${release.name}`;
    return { command: remove({ resource: helmRecords.resource, namespace, labelSelector }).flat(), target };
  }
  // What the API server refused to apply, as it does the CRDs of Agones 1.60, it would refuse again.
  const method = target.status === 'failed' ? '--server-side=false' : '--force-conflicts';
  const flags = [...inNamespace(namespace), ...(target.serverSide ? [method] : [])];
  return { command: helm('rollback', release.name, String(revision.number), ...flags), target };
}

export async function rollbackCommand(run: DoctorRun, release?: HelmRelease): Promise<Command | undefined> {
  const rollback = release && (await run.detail('which revision to roll back to', rollbackOf(run, release)));
  return isUnread(rollback) ? undefined : rollback?.command;
}

/** How to bring back the parts of an install that have been deleted. */
export const reapplyStep = async (run: DoctorRun, deployer: Deployer, lead: string): Promise<Step> =>
  reapply(deployer, lead, deployer.owner ? undefined : await rollbackCommand(run, deployer.release));
