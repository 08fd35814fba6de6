// The three denials that keep a world's save to one game: of deleting its Fleet, of deleting its claim, and of creating
// a second game on it. They have the same steps, and the same override.
import { autoscalers, namesFleet } from '../agones/autoscalers.js';
import { fleets, gameServerSets, type Fleet } from '../agones/fleets.js';
import { gameServers } from '../agones/servers/game-servers.js';
import type { World } from '../agones/worlds.js';
import { claims } from '../kubernetes/kinds/claims.js';
import { fits, say, type Message, type Step } from '../output/message.js';
import { drainSteps } from '../plan/drain.js';
import { awaitGone } from '../plan/kubectl/commands.js';
import { named, one } from '../plan/kubectl/target.js';
import { ownerAdvice } from '../plan/owners.js';
import { exemptionOrUnchecked, overrideMistakeIn, readExemptions } from './live-exemptions.js';
import { deletionOverridden, overrideStep } from './override.js';
import type { Context } from './rule.js';
import { deniedDeletion, type Verdict } from './verdict.js';
import { revertAdvice } from './way-back.js';

export const TWO_GAMES = 'can start two games on one save';

export interface WorldRequest {
  code: string;
  user: string;
  /** These two complete the sentence "To <action> anyway, which <effect>, set the override". */
  action: string;
  effect: string;
  /** The lines that the denial starts with. */
  refusal: (world: World) => Pick<Message, 'problem' | 'outcome' | 'warnings'>;
  lastStep: Step;
}

export function describeGame({ fleet, set, server }: World): string {
  if (fleet) return `Fleet ${fleet.name}`;
  return set ? `GameServerSet ${set.name}` : `GameServer ${server.name}`;
}

/** Undefined if there is no world. */
export async function judgeWorlds(
  worlds: World[],
  request: WorldRequest,
  context: Context,
): Promise<Verdict | undefined> {
  const { code, user, action, effect } = request;
  if (worlds.length === 0) return undefined;
  const world = worlds.find(({ claim, server }) => !claim.override.set && !server.override.set);
  if (!world) return deletionOverridden('claim or its GameServer', effect);

  const { claim } = world;
  const [exemptions, steps] = await Promise.all([
    readExemptions(user, claim.namespace, context),
    stopSteps(world, context),
  ]);
  const { problem, ...refusal } = request.refusal(world);
  const denial: Message = {
    ...refusal,
    problem: [...problem, ...overrideMistakeIn(exemptions, claim.override)],
    lead: `To stop ${describeGame(world)} once its match has ended, and then go on:`,
    steps: [...steps, request.lastStep],
    override: overrideStep(action, `which ${effect}`, one(claims, claim)),
  };
  const reason = `a match on ${describeGame(world)} saves to PersistentVolumeClaim ${claim.name}`;
  const advice = [...revertAdvice(user), 'To go on, stop the game and wait for its match to end.'].join(' ');
  const shown = [denial, { ...denial, lead: undefined }].find(fits) ?? {
    ...denial,
    steps: [...ownerSteps(world), say(stopInWords(world)), say(...request.lastStep.text)],
  };
  const exemption = exemptionOrUnchecked(exemptions, effect);
  // A damaged save cannot be had back, so an exemption that could not be read lets nothing pass.
  if (exemption?.unread) return { ...exemption, denial: shown };
  return exemption ?? deniedDeletion(code, reason, shown, advice);
}

const ownerSteps = ({ fleet, set }: Partial<World>): Step[] => ownerAdvice([fleet ?? set ?? []].flat());

/** For when the commands are too long or too many for a denial. */
function stopInWords({ fleet, set }: World): string {
  if (!fleet) return set ? 'Scale it to 0, and wait for its match to end.' : 'Wait for its match to end.';
  return `Remove any autoscaler, scale the Fleet to 0, and wait until it has no server. Or run \`agones-guard teardown ${fleet.namespace} --fleet ${fleet.name}\`, which also deletes the Fleet.`;
}

const IF_TIMED_OUT = 'stop the game as you normally would, and repeat it';

/** Scales the game to 0, and waits. */
export async function stopSteps({ fleet, set, server }: Partial<World>, context: Context): Promise<Step[]> {
  const scalers = fleet ? await autoscalersOf(fleet, context) : [];
  return [
    ...ownerSteps({ fleet, set }),
    ...drainSteps({
      what: 'the Fleet',
      byDeletion: false,
      fleets: fleet && { ...one(fleets, fleet), namespaces: [fleet.namespace] },
      autoscalers: scalers.length > 0 ? named(autoscalers.resource, scalers, fleet?.namespace) : undefined,
      sets: set && !fleet ? [one(gameServerSets, set)] : [],
      idle: [],
      waits: server && !fleet ? [awaitGone(one(gameServers, server))] : [],
      ifTimedOut: IF_TIMED_OUT,
    }),
  ];
}

/**
 * If the autoscalers cannot be read, the steps still do no harm: the `fleet` rule denies the scaling, and
 * says what to do.
 */
async function autoscalersOf(fleet: Fleet, { cluster, deadline }: Context): Promise<{ name: string }[]> {
  const all = await cluster.cached.all(autoscalers, deadline).catch(() => []);
  return all.filter((each) => each.namespace === fleet.namespace && namesFleet(each, fleet.name));
}
