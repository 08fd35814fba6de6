// A Fleet that gives players no server, for a reason that no other finding on the Fleet names.
import { unique } from '../../../collections.js';
import { describeMatches } from '../../../agones/games.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { inNamespace, kubectl } from '../../../output/command.js';
import { say } from '../../../output/message.js';
import { counted, someOf } from '../../../output/text.js';
import { changePolicy } from '../../../plan/autoscalers/change-count.js';
import { hasNoController, isReady, isUnready, objectOf } from '../../evidence/fleet-servers.js';
import { replaceIdle } from '../../evidence/shut-down.js';
import { ageOf, type Finding } from '../../rendering/findings.js';
import { flatEach, knownCause, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { fleetsNotServing, hasLasted, unchangedSince, type FleetState } from '../../serving/fleet-states.js';
import { autoscalerFailing } from '../autoscaling/autoscaler-failing.js';
import { bufferUnusable } from '../autoscaling/buffer-unusable.js';
import { fleetFull } from '../autoscaling/fleet-full.js';
import { controllerDown } from '../install/controller-down.js';
import { installIncomplete } from '../install/install-incomplete.js';
import { gameExited } from './game-exited.js';
import { rolloutStalled } from './rollout-stalled.js';
import { serversNotReady } from './servers-not-ready.js';

/** The checks that name a cause on the Fleet itself. */
export const FLEET_CHECKS = [serversNotReady, fleetFull, bufferUnusable, rolloutStalled];

export const fleetNotServing: Diagnosis = {
  id: 'fleet-not-serving',
  async find(run) {
    const all = await fleetsNotServing(run);
    if (all.length === 0) return [];
    const named = await flatEach(FLEET_CHECKS, (check) => run.findings(check));
    const explained = new Set(named.map(({ object }) => object));
    return flatEach(all, async (each): Promise<Found[]> => {
      const object = objectOf('Fleet', each.fleet);
      const found = explained.has(object) ? undefined : await explain(run, each);
      return found ? [{ severity: 'error', object, ...found }] : [];
    });
  },
};

type Explanation = Omit<Found, 'severity' | 'object'>;

const LEAD = 'Players get no server from it';

async function explain(run: DoctorRun, each: FleetState): Promise<Explanation | undefined> {
  const causedBy = await causeElsewhere(run, each);
  if (causedBy)
    return {
      cause: `${LEAD}, because of ${causedBy.id}.`,
      steps: [seeAbove(causedBy)],
      causedBy,
      needsRepair: true,
    };
  // Agones does not replace a server that it counts as Ready, so waiting would not help here.
  if (each.servers.some(isReady) && !each.servers.some(isUnready)) return readyButUnusable(each);
  return hasLasted(each) ? describeWhatIsSeen(each) : undefined;
}

async function causeElsewhere(run: DoctorRun, each: FleetState): Promise<Finding | undefined> {
  const { fleet, servers, autoscalers, unreachable } = each;
  if (await hasNoController(run))
    return (await knownCause(run, controllerDown)) ?? knownCause(run, installIncomplete);
  if (servers.some(isUnready)) return undefined;
  const candidates = servers.some(isReady) ? servers.filter(isReady) : servers;
  const exited = candidates.filter(({ name }) => unreachable.get(name) === 'game-exited');
  if (exited.length > 0)
    return knownCause(
      run,
      gameExited,
      exited.map((server) => objectOf('GameServer', server)),
    );
  if (servers.some(isReady)) return undefined;
  if (servers.filter(isMatch).length < fleet.replicas) return undefined;
  return knownCause(
    run,
    autoscalerFailing,
    autoscalers.map((autoscaler) => objectOf('FleetAutoscaler', autoscaler)),
  );
}

function readyButUnusable({ servers, unreachable }: FleetState): Explanation {
  const ready = servers.filter(isReady);
  const lost = ready.filter(({ name }) => unreachable.get(name) === 'node-not-ready');
  const why =
    lost.length > 0
      ? `Agones still hands out ${someOf(namesOf(lost), 3)}, but Node ${someOf(unique(lost.map(({ node = '' }) => node)), 3)} is not Ready`
      : `${someOf(namesOf(ready), 3)} returned to Ready with the labels of its allocationOverflow, so a selector for the template's labels finds none`;
  return { cause: `${LEAD}: ${why}.`, steps: replaceIdle(ready), alike: lost.length > 0 ? 'node' : 'marked' };
}

function describeWhatIsSeen(each: FleetState): Explanation {
  const { fleet, servers, autoscalers } = each;
  const [autoscaler] = autoscalers;
  const matches = servers.filter(isMatch).length;
  const others = servers.filter((server) => !isMatch(server));
  const states = unique(others.map(({ state, leaving }) => (leaving ? 'being deleted' : state || 'new')));
  const seen = [
    `${LEAD}, and nothing has changed for ${ageOf(unchangedSince(each))}.`,
    `It wants ${counted(fleet.replicas, 'server')}, and has ${describeMatches(matches)}.`,
    ...(others.length > 0 ? [`Its other servers are ${states.join(' or ')}.`] : []),
  ];
  if (autoscaler && matches >= fleet.replicas) {
    const stance = autoscaler.active ? `asks for ${autoscaler.desired}` : 'is not scaling';
    return {
      cause: [...seen, `FleetAutoscaler ${autoscaler.name} ${stance}.`].join(' '),
      steps: [changePolicy(autoscaler, 'The Fleet needs a count above its matches. On')],
      alike: 'autoscaler',
    };
  }
  const events = kubectl('get', 'events', ...inNamespace(fleet.namespace), '--field-selector=type=Warning');
  return {
    cause: seen.join(' '),
    steps: [
      {
        text: ['The cause is unknown. Look for a warning about the Fleet or its servers:'],
        commands: [events],
      },
      say("If there is none, read the log of Agones's controller."),
    ],
    alike: 'unknown',
  };
}
