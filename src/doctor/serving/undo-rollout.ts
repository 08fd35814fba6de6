// How to undo a rollout whose new template does not work.
import { fleets } from '../../agones/fleets.js';
import { isMatch } from '../../agones/servers/game-servers.js';
import { changesBetween } from '../../agones/templates.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { describeOwner, type HelmRelease } from '../../kubernetes/deploy-tools/ownership.js';
import { say, type Step } from '../../output/message.js';
import { clip, listed } from '../../output/text.js';
import { patchPaths } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { rollBack } from '../../plan/reinstall.js';
import { isReady, type FleetServers, type Rollout } from '../evidence/fleet-servers.js';
import { revisionsOf, rollbackOf } from '../evidence/releases.js';
import type { DoctorRun } from '../run.js';

export async function undoRollout(run: DoctorRun, { fleet }: FleetServers, rollout: Rollout): Promise<Step> {
  const { owner, release, template } = fleet;
  const working = rollout.oldServers.filter((server) => isReady(server) || isMatch(server));
  const set = rollout.old.find(({ name }) => working.some((server) => server.set === name));
  if (set && !owner && !release)
    return {
      text: ["Or undo the rollout. This gives the Fleet's template its old values, and ends no match:"],
      commands: [patchPaths(one(fleets, fleet), changesBetween(template, set.template))],
    };
  const rollback = release && !owner ? await attempt(helmRollback(run, release)) : undefined;
  if (rollback && !isUnread(rollback)) return rollback;
  const place = owner
    ? `Git, for ${describeOwner(owner)}`
    : release && `the chart of Helm release ${release.name}`;
  const images = set ? `, with ${clip(listed(set.template.images), 200)},` : '';
  return say(
    `Or undo the rollout: put the old template${images} back in ${place ?? 'the Fleet'}. No match ends.`,
  );
}

/** Goes back one revision. A release whose last change did not finish is reported by `release-stuck`. */
async function helmRollback(run: DoctorRun, release: HelmRelease): Promise<Step | undefined> {
  const [last, earlier] = await revisionsOf(run, release);
  if (last?.status !== 'deployed' || earlier?.status !== 'superseded') return undefined;
  const rollback = await rollbackOf(run, release, earlier);
  return rollback && rollBack('Or, to undo the rollout,', release, rollback);
}
