// Matches that outlive their Fleet or its count, and what ends them sooner.
import { fleets } from '../../agones/fleets.js';
import { describeMatches } from '../../agones/games.js';
import { gameServers, isMatch, SET_LABEL } from '../../agones/servers/game-servers.js';
import { describeStillAllocated, stillAllocated } from '../../agones/servers/still-allocated.js';
import { ALLOW_DELETION, MATCH_POLICY } from '../../names.js';
import type { Step } from '../../output/message.js';
import { remove, removeWith, setOverride } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { RECENT_MS } from '../evidence/events.js';
import { isIdle, oldestMatch, setServers, type SetServers } from '../evidence/fleet-servers.js';
import type { FleetDetail } from '../evidence/fleets.js';
import type { DoctorRun } from '../run.js';

/** Agones takes away a set's idle servers within this time of its being scaled to 0. */
const SCALE_DOWN_MS = 5000;

export async function noteDraining(run: DoctorRun): Promise<void> {
  const terminating = (await run.fleets()).filter(({ deleting }) => deleting);
  for (const each of await setServers(run)) {
    const { namespace, name, set, servers, isLeftOver } = each;
    if (isLeftOver && servers.some(isMatch)) {
      const waiting = terminating.find((fleet) => fleet.namespace === namespace && fleet.name === set?.fleet);
      noteLeftOver(run, each, waiting);
    }
    if (set?.replicas !== 0 || servers.some(isIdle)) continue;
    const busy = stillAllocated(servers, Math.max(set.specChangedAt + SCALE_DOWN_MS, Date.now() - RECENT_MS));
    if (busy.length > 0)
      run.note(
        `GameServerSet ${namespace}/${name} is scaled to 0, but ${describeStillAllocated(busy).join(' ')}`,
        'busy',
      );
  }
}

function noteLeftOver(
  run: DoctorRun,
  { namespace, name, set, servers, isHeld }: SetServers,
  waiting?: FleetDetail,
): void {
  const matches = servers.filter(isMatch);
  const { fleet } = servers[0];
  const owner = fleet ? `Fleet ${namespace}/${fleet}` : `GameServerSet ${namespace}/${name}`;
  const text = [
    `${owner} ${waiting ? 'stays in Terminating behind' : 'was deleted, and still has'} ${describeMatches(matches.length)}.`,
    `The oldest began ${oldestMatch(matches)} ago.`,
  ];
  if (set?.released) text.push(`GameServerSet ${name} goes when the last has ended.`);
  if (isHeld)
    text.push(
      `Only the admission policy ${MATCH_POLICY} holds its servers, so taking the policy away ends their matches.`,
    );
  // The Fleet's label would also fit a new Fleet of the same name.
  const target = { resource: gameServers.resource, namespace, labelSelector: `${SET_LABEL}=${name}` };
  const end: Step = {
    text: [`Only if you cannot wait, delete their servers. This ends ${describeMatches(matches.length)}:`],
    commands: [setOverride(target, ALLOW_DELETION), ...remove(target)],
  };
  const letGo = (stuck: FleetDetail): Step => ({
    text: ['To let the Fleet go at once, which frees its name and ends no match:'],
    commands: removeWith(['--cascade=background'], one(fleets, stuck)),
  });
  run.note(text.join(' '), waiting ? undefined : 'left-over', [...(waiting ? [letGo(waiting)] : []), end]);
}
