// A Fleet's new template gets no Ready servers, or idle servers of an old one stay.
import { canTakePlayers } from '../../serving/availability.js';
import { unique } from '../../../collections.js';
import { fleets, gameServerSets } from '../../../agones/fleets.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { describeMatches } from '../../../agones/games.js';
import type { Template } from '../../../agones/templates.js';
import { scale } from '../../../plan/kubectl/commands.js';
import { named, one } from '../../../plan/kubectl/target.js';
import { ageOf, type Finding } from '../../rendering/findings.js';
import type { Step } from '../../../output/message.js';
import { clip, counted, listed } from '../../../output/text.js';
import { changeCount } from '../../../plan/autoscalers/change-count.js';
import { flatEach, seeAbove, type Diagnosis, type DoctorRun } from '../../run.js';
import { bufferUnusable } from '../autoscaling/buffer-unusable.js';
import { fleetFull } from '../autoscaling/fleet-full.js';
import {
  hasNoController,
  isIdle,
  isOlderThan,
  isReady,
  isUnproven,
  isUnready,
  objectOf,
  NORMAL_START_MS,
  type FleetServers,
  type Rollout,
  type StartFailure,
} from '../../evidence/fleet-servers.js';
import { undoRollout } from '../../serving/undo-rollout.js';
import { fleetStates, type FleetState } from '../../serving/fleet-states.js';
import { failureOf, lookForRefusal, missingAccountOf } from './servers-not-ready.js';

export const rolloutStalled: Diagnosis = {
  id: 'rollout-stalled',
  async find(run) {
    const all = await fleetStates(run);
    if (await hasNoController(run)) return [];
    return flatEach(all, async (each) => {
      const { rollout, availability } = each;
      const stall = rollout && (await stallOf(run, each, rollout));
      if (!rollout || !stall) return [];
      return [
        {
          severity: availability.state === 'not-serving' ? 'error' : 'warning',
          object: objectOf('Fleet', each.fleet),
          causedBy: stall.causedBy,
          cause: `${stall.why.replace(/\.?$/, '.')} ${whatPlayersGet(each, rollout)}`,
          steps: stall.causedBy ? [seeAbove(stall.causedBy)] : stall.steps,
          alike: stall.code,
          needsRepair: stall.needsRepair,
        },
      ];
    });
  },
};

type Stall = StartFailure & { causedBy?: Finding };

async function stallOf(run: DoctorRun, each: FleetState, rollout: Rollout): Promise<Stall | undefined> {
  const { fleet } = each;
  const { current, old, newServers, oldServers } = rollout;
  const failure = await failureOf(run, each);
  // Once the new template has had a working server, `servers-not-ready` reports the failure of its others.
  if (failure && !isUnproven(rollout)) return undefined;
  if (failure)
    return {
      ...failure,
      why: `Its new servers do not become Ready, because ${failure.why}`,
      steps: [...failure.steps, await undoRollout(run, each, rollout)],
      causedBy: await missingAccountOf(run, fleet),
    };

  const [idle, matches] = [oldServers.filter(isReady), oldServers.filter(isMatch).length];
  const scaledAt = Math.max(...[fleet, ...old, current ?? fleet].map(({ specChangedAt }) => specChangedAt));
  const isMoving = oldServers.some(({ leaving }) => leaving) || newServers.some(isUnready);
  const idleStay = idle.length > 0 && !isMoving && isOlderThan(NORMAL_START_MS, scaledAt);
  const noRoom = matches > fleet.replicas || (matches === fleet.replicas && idleStay);
  if (fleet.replicas > 0 && noRoom && newServers.length === 0) {
    const why = `Its new template gets no servers: ${describeMatches(matches)} on the old one fill its count of ${fleet.replicas}`;
    const ofAutoscalers = await flatEach([fleetFull, bufferUnusable], (check) => run.findings(check));
    const causedBy = ofAutoscalers.find(({ object }) => object === objectOf('Fleet', fleet));
    return { code: 'no-room', why, steps: makeRoom(each, matches), causedBy };
  }
  const since = `nothing has been scaled for ${ageOf(scaledAt)}`;
  // The old servers are then all that players have, so they must not be scaled away.
  if (idleStay && !newServers.some(isReady)) {
    const why = `Its new template has no Ready server, and ${since}`;
    const steps = [lookForRefusal(fleet), await undoRollout(run, each, rollout)];
    return { code: 'not-created', why, steps, needsRepair: true };
  }
  if (idleStay) {
    const why = `${counted(idle.length, 'idle server')} of an old template did not make way, and ${since}`;
    const text = [
      'Scale the old GameServerSets to 0. Their idle servers go, and their matches run to their end:',
    ];
    const commands = [scale(named(gameServerSets.resource, old, fleet.namespace), 0)];
    return { code: 'old-stay', why, steps: [{ text, commands }] };
  }
  const isStarting = newServers.some(isUnready) && !newServers.some(isReady);
  if (matches > 0 && !oldServers.some(isIdle) && !isStarting && each.availability.state !== 'not-serving')
    run.note(
      `The rollout of Fleet ${fleet.namespace}/${fleet.name} waits only for ${describeMatches(matches)} to end.`,
      'rollout',
    );
  return undefined;
}

function whatPlayersGet(each: FleetState, { old, newServers, oldServers }: Rollout): string {
  const imagesOf = (templates: Template[]): string =>
    clip(listed(unique(templates.flatMap(({ images }) => images))), 200);
  const now = imagesOf([each.fleet.template]);
  if (each.availability.state !== 'serving') return `Players get no server from it. The new build is ${now}.`;
  const open = oldServers.filter((server) => canTakePlayers(server, each));
  if (open.length === 0) return `Players get the new build (${now}).`;
  const openSets = old.filter(({ name }) => open.some(({ set }) => set === name));
  const was = imagesOf(openSets.map(({ template }) => template));
  if (newServers.some((server) => canTakePlayers(server, each)))
    return `Players get either build: the old (${was}) or the new (${now}).`;
  if (was === now) return 'Players still get servers of the old template.';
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
