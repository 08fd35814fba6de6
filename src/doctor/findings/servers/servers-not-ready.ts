// A Fleet, or a GameServer outside any, whose servers do not become Ready.
import type { Fleet } from '../../../agones/fleets.js';
import { isMatch, type GameServer } from '../../../agones/servers/game-servers.js';
import { inNamespace, kubectl } from '../../../output/command.js';
import { ageOf } from '../../rendering/findings.js';
import type { Step } from '../../../output/message.js';
import { counted } from '../../../output/text.js';
import { flatEach, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import {
  fleetServers,
  isFrozen,
  isIdle,
  isOlderThan,
  isReady,
  isUnready,
  objectOf,
  setServers,
  SLOW_MS,
  type FleetServers,
  type StartFailure,
} from '../../evidence/fleet-servers.js';
import { sdkAccountMissing } from './sdk-account-missing.js';
import { sdkRole } from '../../evidence/accounts.js';
import { startFailure } from '../../evidence/start-failure.js';
import { webhookUnreachable } from '../install/webhook-unreachable.js';

export const serversNotReady: Diagnosis = {
  id: 'servers-not-ready',
  async find(run) {
    const [all, sets, servers] = await Promise.all([fleetServers(run), setServers(run), run.servers()]);
    if (await isFrozen(run)) return [];
    const inNoFleet = sets.filter(({ owner, isLeftOver }) => !isLeftOver && owner?.kind !== 'Fleet');
    const lone = servers.filter((server) => !server.set && !server.isDev && isUnready(server));
    return [
      ...(await flatEach(all, (each) => checkFleet(run, each))),
      ...(await flatEach(inNoFleet, (set) => checkOthers(run, objectOf('GameServerSet', set), set.servers))),
      ...(await flatEach(lone, (server) => checkOthers(run, objectOf('GameServer', server), [server]))),
    ];
  },
};

/** Of the servers that have the Fleet's present template. */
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

async function checkFleet(run: DoctorRun, each: FleetServers): Promise<Found[]> {
  const { fleet, servers, rollout } = each;
  // While old servers still serve, it is the rollout that has stalled.
  if (rollout?.oldServers.some(isReady)) return [];
  const failure = (await failureOf(run, each)) ?? notCreated(each);
  if (!failure) return [];
  const [ready, matches] = [servers.filter(isReady).length, servers.filter(isMatch).length];
  const counts = `It has ${ready} Ready of the ${Math.max(ready, fleet.replicas - matches)} that it wants`;
  return [await found(run, fleet, objectOf('Fleet', fleet), ready === 0, counts, failure)];
}

async function checkOthers(run: DoctorRun, object: string, servers: GameServer[]): Promise<Found[]> {
  const [unready, ready] = [servers.find(isUnready), servers.filter(isReady).length];
  if (!unready) return [];
  const label = object.replace('/', ' ');
  const failure = await startFailure(run, { label, servers, wanted: servers.filter(isIdle).length });
  const lead = unready.set ? `It has ${ready} Ready` : 'It is not Ready';
  return failure ? [await found(run, unready, object, ready === 0, lead, failure)] : [];
}

/** Agones replaces a server within this time of its going. */
const REPLACED_MS = 10_000;

function notCreated({ fleet, servers }: FleetServers): StartFailure | undefined {
  const count = Math.max(fleet.servers, servers.length);
  // Each match that ends changes the Fleet, so one that has nothing but old matches gets less time.
  const onlyMatches =
    servers.length > 0 && servers.every((each) => isMatch(each) && isOlderThan(SLOW_MS, each.createdAt));
  if (count >= fleet.replicas || !isOlderThan(onlyMatches ? REPLACED_MS : SLOW_MS, fleet.changedAt))
    return undefined;
  return {
    code: 'not-created',
    why: `only ${count} of its ${counted(fleet.replicas, 'GameServer')} have been created, and nothing has changed for ${ageOf(fleet.changedAt)}`,
    steps: [lookForRefusal(fleet)],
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

async function found(
  run: DoctorRun,
  { namespace, podAccount }: Fleet | GameServer,
  object: string,
  noneReady: boolean,
  lead: string,
  { code, why, steps }: StartFailure,
): Promise<Found> {
  const account = `ServiceAccount/${namespace}/${podAccount ?? (await sdkRole(run))}`;
  const [causedBy] =
    code === 'not-created'
      ? await run.causes(webhookUnreachable)
      : (await run.causes(sdkAccountMissing)).filter((finding) => finding.object === account);
  return {
    severity: noneReady ? 'error' : 'warning',
    object,
    cause: `${lead}, because ${why}`.replace(/\.?$/, '.'),
    steps: causedBy ? [seeAbove(causedBy)] : steps,
    causedBy,
    alike: code,
  };
}
