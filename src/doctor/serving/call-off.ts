// How to call off a rollout whose new template does not work.
import { fleets } from '../../agones/fleets.js';
import { isMatch } from '../../agones/servers/game-servers.js';
import { changesBetween } from '../../agones/templates.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { describeOwner, type HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import { clip, listed } from '../../output/text.js';
import { patchPaths } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { isReady, type FleetServers, type Rollout } from '../evidence/fleet-servers.js';
import { recordIn, revisionsOf } from '../evidence/releases.js';
import type { DoctorRun } from '../run.js';

export async function callOff(run: DoctorRun, { fleet }: FleetServers, rollout: Rollout): Promise<Step> {
  const { owner, release, template } = fleet;
  const working = rollout.oldServers.filter((server) => isReady(server) || isMatch(server));
  const set = rollout.old.find(({ name }) => working.some((server) => server.set === name));
  if (set && !owner && !release)
    return {
      text: ["Or call the rollout off. This gives the Fleet's template its old values, and ends no match:"],
      commands: [patchPaths(one(fleets, fleet), changesBetween(template, set.template))],
    };
  const rollback = release && !owner ? await attempt(helmRollback(run, release)) : undefined;
  if (rollback && !isUnread(rollback)) return rollback;
  const place = owner
    ? `Git, for ${describeOwner(owner)}`
    : release && `the chart of Helm release ${release.name}`;
  const images = set ? `, with ${clip(listed(set.template.images), 200)},` : '';
  return say(
    `Or call the rollout off: put the old template${images} back in ${place ?? 'the Fleet'}. No match ends.`,
  );
}

/** Deleting any of these could end a match, or lose what it has saved. */
const NEEDED_BY_MATCHES = ['Fleet', 'GameServer', 'ServiceAccount', 'RoleBinding', 'PersistentVolumeClaim'];

/** Undefined unless going back one revision deletes nothing that a match needs, and overwrites no autoscaler's count. */
async function helmRollback(run: DoctorRun, release: HelmRelease): Promise<Step | undefined> {
  const [last, earlier] = await revisionsOf(run, release);
  const [latest, target] = await Promise.all([recordIn(run, last), recordIn(run, earlier)]);
  if (last?.status !== 'deployed' || earlier?.status !== 'superseded' || !latest || !target) return undefined;
  const deletes = NEEDED_BY_MATCHES.flatMap((kind) => latest.objects(kind)).some(
    (object) => !target.object(object.kind, object),
  );
  const setsCount = [latest, target].some((each) =>
    each.objects('Fleet').some((f) => f.replicas !== undefined),
  );
  const isAutoscaled = latest.objects('FleetAutoscaler').length + (await run.autoscalers()).length > 0;
  if (deletes || (setsCount && isAutoscaled)) return undefined;
  const flags = [...inNamespace(release.namespace), ...(target.serverSide ? ['--force-conflicts'] : [])];
  return {
    text: [
      `Or call the rollout off. This takes Helm release ${release.name} back one revision, and ends no match:`,
    ],
    commands: [helm('rollback', release.name, String(earlier.number), ...flags)],
  };
}
