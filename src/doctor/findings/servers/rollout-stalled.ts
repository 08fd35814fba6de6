// A Fleet's new template gets no Ready servers, or idle servers of an old one stay.
import { fleets, gameServerSets } from '../../../agones/fleets.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { describeMatches } from '../../../agones/games.js';
import { changesBetween, type Template } from '../../../agones/templates.js';
import { describeOwner } from '../../../kubernetes/deploy-tools/ownership.js';
import { patchPaths, scale } from '../../../plan/kubectl/commands.js';
import { named, one } from '../../../plan/kubectl/target.js';
import { ageOf } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip, counted, listed, unique } from '../../../output/text.js';
import { changeCount } from '../../../plan/autoscalers/change-count.js';
import { flatEach, seeAbove, type Diagnosis, type DoctorRun } from '../../run.js';
import { fleetFull } from '../autoscaling/fleet-full.js';
import type { FleetDetail, SetDetail } from '../../evidence/fleets.js';
import {
  fleetServers,
  isFrozen,
  isIdle,
  isOlderThan,
  isReady,
  isUnready,
  objectOf,
  SLOW_MS,
  type FleetServers,
  type Rollout,
  type StartFailure,
} from '../../evidence/fleet-servers.js';
import { failureOf, lookForRefusal } from './servers-not-ready.js';

export const rolloutStalled: Diagnosis = {
  id: 'rollout-stalled',
  async find(run) {
    const all = await fleetServers(run);
    if (await isFrozen(run)) return [];
    return flatEach(all, async (each) => {
      const { rollout } = each;
      const stall = rollout && (await stallOf(run, each, rollout));
      if (!rollout || !stall) return [];
      const object = objectOf('Fleet', each.fleet);
      const full = stall.code === 'no-room' ? await run.causes(fleetFull) : [];
      const causedBy = full.find((finding) => finding.object === object);
      return [
        {
          severity: 'warning',
          object,
          causedBy,
          cause: `${stall.why.replace(/\.?$/, '.')} ${whatPlayersGet(each.fleet, rollout)}`,
          steps: causedBy ? [seeAbove(causedBy)] : stall.steps,
          alike: stall.code,
        },
      ];
    });
  },
};

async function stallOf(
  run: DoctorRun,
  each: FleetServers,
  rollout: Rollout,
): Promise<StartFailure | undefined> {
  const { fleet } = each;
  const { current, old, newServers, oldServers } = rollout;
  const [idle, matches] = [oldServers.filter(isReady), oldServers.filter(isMatch).length];
  const failure = idle.length > 0 ? await failureOf(run, each) : undefined;
  const serving = old.find(({ name }) => name === idle[0]?.set);
  if (failure) {
    const steps = [...failure.steps, goBack(fleet, serving)];
    return { ...failure, why: `Its new servers do not become Ready, because ${failure.why}`, steps };
  }

  const changes = [fleet, ...old, current ?? fleet].map(({ specChangedAt }) => specChangedAt);
  const moves = oldServers.some(({ leaving }) => leaving) || newServers.some(isUnready);
  const stays = idle.length > 0 && !moves && isOlderThan(SLOW_MS, Math.max(...changes));
  const noRoom = matches > fleet.replicas || (matches === fleet.replicas && stays);
  if (fleet.replicas > 0 && noRoom && newServers.length === 0) {
    const why = `Its new template gets no servers: ${describeMatches(matches)} on the old one fill its count of ${fleet.replicas}`;
    return { code: 'no-room', why, steps: makeRoom(each, matches) };
  }
  const since = `nothing has been scaled for ${ageOf(Math.max(...changes))}`;
  // The old servers are then all that players have.
  if (stays && !newServers.some(isReady)) {
    const why = `Its new template has no Ready server, and ${since}`;
    return { code: 'not-created', why, steps: [lookForRefusal(fleet), goBack(fleet, serving)] };
  }
  if (stays) {
    const why = `${counted(idle.length, 'idle server')} of an old template did not make way, and ${since}`;
    const text = [
      'Scale the old GameServerSets to 0. Their idle servers go, and their matches run to their end:',
    ];
    const commands = [scale(named(gameServerSets.resource, old, fleet.namespace), 0)];
    return { code: 'old-stay', why, steps: [{ text, commands }] };
  }
  if (matches > 0 && !oldServers.some(isIdle))
    run.note(
      `The rollout of Fleet ${fleet.namespace}/${fleet.name} waits only for ${describeMatches(matches)} to end.`,
      'rollout',
    );
  return undefined;
}

function whatPlayersGet(fleet: FleetDetail, { old, newServers, oldServers }: Rollout): string {
  const serving = old.filter(({ name }) =>
    oldServers.some((server) => server.set === name && isReady(server)),
  );
  const build = (templates: Template[]): string =>
    clip(listed(unique(templates.flatMap(({ images }) => images))), 200);
  const [was, now] = [build(serving.map(({ template }) => template)), build([fleet.template])];
  if (serving.length === 0) return `Players get no server until then. The new build is ${now}.`;
  if (newServers.some(isReady)) return `Players get either build: the old (${was}) or the new (${now}).`;
  return `Players still get the old build (${was}), not the new one (${now}).`;
}

function makeRoom({ fleet, autoscalers: [autoscaler, ...others] }: FleetServers, matches: number): Step[] {
  const [from, to] = [fleet.replicas, matches + fleet.replicas];
  if (autoscaler?.active) return changeCount({ fleet, autoscaler, others, from, to });
  const text = [
    'The count includes matches, so raise it above them. No match ends.',
    `Once they have ended you can go back to ${from}. If a deploy tool sets the count, change it there too:`,
  ];
  return [{ text, commands: [scale(one(fleets, fleet), to)] }];
}

function goBack(fleet: FleetDetail, set?: SetDetail): Step {
  const { owner, release, template } = fleet;
  const tool = owner ? describeOwner(owner) : release && `Helm release ${release.name}`;
  if (tool || !set)
    return say(
      `Or call the rollout off: put the old template back in ${tool ?? 'the Fleet'}. No match ends.`,
    );
  return {
    text: ["Or call the rollout off. This gives the Fleet's template its old values, and ends no match:"],
    commands: [patchPaths(one(fleets, fleet), changesBetween(template, set.template))],
  };
}
