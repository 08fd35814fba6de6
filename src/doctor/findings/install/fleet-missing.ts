// A deployed Helm release has a Fleet that the cluster lacks, as after `kubectl delete fleet`. Helm does not notice.
import { groupBy } from '../../../collections.js';
import { fleetKey, fleets } from '../../../agones/fleets.js';
import {
  helmRecords,
  helmRevisions,
  type Declared,
  type Revision,
} from '../../../kubernetes/deploy-tools/helm.js';
import { releaseNamed, type HelmRelease } from '../../../kubernetes/deploy-tools/ownership.js';
import { ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { say, type Step } from '../../../output/message.js';
import { rollBack } from '../../../plan/reinstall.js';
import { objectOf } from '../../evidence/fleet-servers.js';
import { fleetDetails, type FleetDetail } from '../../evidence/fleets.js';
import { recordIn, rollbackOf } from '../../evidence/releases.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';

/** A release's record can take megabytes, so only this many are held at once. */
const RECORDS_AT_ONCE = 8;

export const fleetMissing: Diagnosis = {
  id: 'fleet-missing',
  async find(run) {
    const live = await run.inScope(fleetDetails);
    const question = 'whether a Helm release has lost a Fleet';
    const revisions = await run.orNote(question, ifPermitted(run.inScope(helmRevisions)));
    if (isUnread(revisions)) return [];
    const latestFirst = revisions.toSorted((a, b) => b.number - a.number);
    // A release whose latest revision has another status is being changed, or is reported by `release-stuck`.
    const deployed = [...groupBy(latestFirst, ({ namespace, release }) => `${namespace}/${release}`).values()]
      .map(([latest]) => latest)
      .filter(({ status }) => status === 'deployed');
    const found: Found[] = [];
    while (deployed.length > 0)
      found.push(...(await flatEach(deployed.splice(0, RECORDS_AT_ONCE), (each) => check(run, each, live))));
    return found;
  },
};

async function check(run: DoctorRun, revision: Revision, live: FleetDetail[]): Promise<Found[]> {
  const release = releaseNamed(revision.release, revision.namespace);
  if (!release) return [];
  // Other checks read the records of releases that have Fleets, and the run keeps those.
  const read = live.some((fleet) => fleet.release?.name === release.name)
    ? recordIn(run, revision)
    : run.live.get(helmRecords, run.deadline, revision.secret, revision.namespace);
  const record = await run.orSkip(fleetMissing, read);
  if (!record || isUnread(record)) return [];

  const present = new Set(live.map(({ namespace, name }) => fleetKey(namespace, name)));
  const absent = record
    .objects('Fleet')
    .filter(({ namespace, name }) => (run.scope ?? namespace) === namespace && (run.fleet ?? name) === name)
    .filter(({ namespace, name }) => !present.has(fleetKey(namespace, name)));
  return flatEach(absent, async (fleet): Promise<Found[]> => {
    // An install may have finished since the Fleets were listed.
    if (await run.live.get(fleets, run.deadline, fleet.name, fleet.namespace)) return [];
    return [
      {
        severity: 'error',
        object: objectOf('Fleet', fleet),
        cause: `Helm release ${release.name} is deployed with this Fleet, but the cluster does not have it, so players get no server from it.`,
        steps: [
          await wayBack(run, release, fleet),
          say(
            'If it is meant to be gone, take it out of the chart and upgrade instead, or uninstall the release.',
          ),
        ],
        alike: `${release.namespace}/${release.name}`,
      },
    ];
  });
}

async function wayBack(run: DoctorRun, release: HelmRelease, fleet: Declared): Promise<Step> {
  // Flux may keep the record in a namespace of its own, where `helm rollback` would put such a Fleet.
  const isStoredElsewhere = !fleet.hasNamespace && fleet.namespace !== release.namespace;
  const rollback = isStoredElsewhere ? undefined : await rollbackOf(run, release);
  return rollback
    ? rollBack('To bring it back,', release, rollback)
    : say('To bring it back, have the tool that deploys the release upgrade it again.');
}
