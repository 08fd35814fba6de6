// A Fleet, or a GameServer outside any, whose servers do not become Ready.
import type { Fleet } from '../../../agones/fleets.js';
import { isMatch, type GameServer } from '../../../agones/servers/game-servers.js';
import { inNamespace, kubectl } from '../../../output/command.js';
import { ageOf, type Finding } from '../../rendering/findings.js';
import type { Step } from '../../../output/message.js';
import { counted } from '../../../output/text.js';
import { flatEach, knownCause, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import {
  hasNoController,
  isIdle,
  isOlderThan,
  isReady,
  isUnproven,
  isUnready,
  objectOf,
  setServers,
  NORMAL_START_MS,
  type FleetServers,
  type StartFailure,
} from '../../evidence/fleet-servers.js';
import { sdkAccountMissing } from './sdk-account-missing.js';
import { sdkRole } from '../../evidence/accounts.js';
import { startFailure } from '../../evidence/start-failure.js';
import { fleetStates, type FleetState } from '../../serving/fleet-states.js';
import { webhookUnreachable } from '../install/webhook-unreachable.js';

export const serversNotReady: Diagnosis = {
  id: 'servers-not-ready',
  async find(run) {
    const [all, sets, servers] = await Promise.all([fleetStates(run), setServers(run), run.servers()]);
    if (await hasNoController(run)) return [];
    const inNoFleet = sets.filter(({ owner, isLeftOver }) => !isLeftOver && owner?.kind !== 'Fleet');
    const lone = servers.filter((server) => !server.set && !server.isDev && isUnready(server));
    return [
      ...(await flatEach(all, (each) => checkFleet(run, each))),
      ...(await flatEach(inNoFleet, (set) => checkOthers(run, objectOf('GameServerSet', set), set.servers))),
      ...(await flatEach(lone, (server) => checkOthers(run, objectOf('GameServer', server), [server]))),
    ];
  },
};

/** Why the servers of the Fleet's current template do not start, if they do not. */
export const failureOf = (run: DoctorRun, each: FleetServers): Promise<StartFailure | undefined> =>
  run.once(each, 'failure', async () => {
    const { fleet, servers, rollout } = each;
    const current = rollout?.newServers ?? servers;
    return startFailure(run, {
      label: `Fleet ${fleet.namespace}/${fleet.name}`,
      servers: current,
      wanted: (rollout?.current ?? fleet).replicas - current.filter(isMatch).length,
    });
  });

async function checkFleet(run: DoctorRun, each: FleetState): Promise<Found[]> {
  const { fleet, servers, rollout, availability } = each;
  const startFails = await failureOf(run, each);
  // `rollout-stalled` reports a new template that has never worked, whether or not old servers are left.
  if (rollout && isUnproven(rollout) && (startFails ?? rollout.oldServers.some(isReady))) return [];
  const failure = startFails ?? notCreated(each);
  if (!failure) return [];
  const [ready, matches] = [servers.filter(isReady).length, servers.filter(isMatch).length];
  const counts = `It has ${ready} Ready of the ${Math.max(ready, fleet.replicas - matches)} that it wants`;
  return [
    await describe(
      run,
      fleet,
      objectOf('Fleet', fleet),
      availability.state === 'not-serving',
      counts,
      failure,
    ),
  ];
}

async function checkOthers(run: DoctorRun, object: string, servers: GameServer[]): Promise<Found[]> {
  const [unready, ready] = [servers.find(isUnready), servers.filter(isReady).length];
  if (!unready) return [];
  const label = object.replace('/', ' ');
  const failure = await startFailure(run, { label, servers, wanted: servers.filter(isIdle).length });
  const lead = unready.set ? `It has ${ready} Ready` : 'It is not Ready';
  return failure ? [await describe(run, unready, object, ready === 0, lead, failure)] : [];
}

/** Agones replaces a server within this time of its going. */
const REPLACED_MS = 10_000;

function notCreated({ fleet, servers }: FleetServers): StartFailure | undefined {
  const count = Math.max(fleet.servers, servers.length);
  // Each match that ends changes the Fleet, so a Fleet with nothing but matches might never be quiet for the longer time.
  const onlyMatches =
    servers.length > 0 &&
    servers.every((each) => isMatch(each) && isOlderThan(NORMAL_START_MS, each.createdAt));
  if (count >= fleet.replicas || !isOlderThan(onlyMatches ? REPLACED_MS : NORMAL_START_MS, fleet.changedAt))
    return undefined;
  return {
    code: 'not-created',
    why: `only ${count} of its ${counted(fleet.replicas, 'GameServer')} have been created, and nothing has changed for ${ageOf(fleet.changedAt)}`,
    steps: [lookForRefusal(fleet)],
    needsRepair: true,
  };
}

/** Agones leaves no Event when a GameServer or its set is refused. */
export const lookForRefusal = ({ namespace }: Fleet): Step => ({
  text: [
    "A quota, or an admission webhook or policy, may refuse them. Only the log of Agones's controller says.",
    "This shows the namespace's quotas:",
  ],
  commands: [kubectl('get', 'resourcequotas', ...inNamespace(namespace))],
});

/** The finding about the ServiceAccount that the game's pods run as, if there is one. */
export async function missingAccountOf(
  run: DoctorRun,
  { namespace, podAccount }: Fleet | GameServer,
): Promise<Finding | undefined> {
  const account = `ServiceAccount/${namespace}/${podAccount ?? (await sdkRole(run))}`;
  return knownCause(run, sdkAccountMissing, [account]);
}

async function describe(
  run: DoctorRun,
  game: Fleet | GameServer,
  object: string,
  givesNoServer: boolean,
  lead: string,
  { code, why, steps, needsRepair }: StartFailure,
): Promise<Found> {
  const causedBy =
    code === 'not-created' ? await knownCause(run, webhookUnreachable) : await missingAccountOf(run, game);
  return {
    severity: givesNoServer ? 'error' : 'warning',
    object,
    cause: `${lead}, because ${why}`.replace(/\.?$/, '.'),
    steps: causedBy ? [seeAbove(causedBy)] : steps,
    causedBy,
    alike: code,
    needsRepair,
  };
}
