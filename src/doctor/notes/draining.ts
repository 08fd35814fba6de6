// Matches that outlive their Fleet or its count, and the sets that they leave behind.
import { groupBy } from '../../collections.js';
import { fleets, gameServerSets, RELEASE } from '../../agones/fleets.js';
import { describeMatches } from '../../agones/games.js';
import { gameServers, isMatch } from '../../agones/servers/game-servers.js';
import { describeStillAllocated, stillAllocated } from '../../agones/servers/still-allocated.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { policyBindings } from '../../kubernetes/guard/policies.js';
import { MATCH_POLICY, RELEASE_WEBHOOK } from '../../names.js';
import type { Step } from '../../output/message.js';
import { fitted } from '../../output/text.js';
import { patch, remove, removeWith } from '../../plan/kubectl/commands.js';
import { named, one } from '../../plan/kubectl/target.js';
import { RECENT_MS } from '../evidence/events.js';
import { isIdle, oldestMatch, setServers, type SetServers } from '../evidence/fleet-servers.js';
import { setDetails } from '../evidence/fleets.js';
import { guardOf } from '../evidence/guard.js';
import type { DoctorRun } from '../run.js';

/** Agones takes away a set's idle servers within this time of its being scaled to 0. */
const SCALE_DOWN_MS = 5000;

export async function noteDraining(run: DoctorRun): Promise<void> {
  const all = await setServers(run);
  for (const each of all) noteStillAllocated(run, each);
  const leftOver = all.filter(({ isLeftOver, servers }) => isLeftOver && servers.some(isMatch));
  for (const [owner, sets] of groupBy(leftOver, describeOwner)) await noteDeleted(run, owner, sets);
  await noteEmptySets(run, all);
}

function noteStillAllocated(run: DoctorRun, { namespace, name, set, servers }: SetServers): void {
  if (set?.replicas !== 0 || servers.some(isIdle)) return;
  const busy = stillAllocated(servers, Math.max(set.specChangedAt + SCALE_DOWN_MS, Date.now() - RECENT_MS));
  if (busy.length > 0)
    run.note(
      `GameServerSet ${namespace}/${name} is scaled to 0, but ${describeStillAllocated(busy).join(' ')}`,
      'busy',
    );
}

const describeOwner = ({ namespace, name, servers: [{ fleet }] }: SetServers): string =>
  fleet ? `Fleet ${namespace}/${fleet}` : `GameServerSet ${namespace}/${name}`;

async function noteDeleted(
  run: DoctorRun,
  owner: string,
  sets: [SetServers, ...SetServers[]],
): Promise<void> {
  const [{ namespace }] = sets;
  const matches = sets.flatMap(({ servers }) => servers.filter(isMatch));
  const terminating = (await run.fleets()).find(
    (fleet) =>
      fleet.deleting && fleet.namespace === namespace && sets.some(({ set }) => set?.fleet === fleet.name),
  );
  const text = [
    `${owner} ${terminating ? 'stays in Terminating behind' : 'was deleted, and still has'} ${describeMatches(matches.length)}.`,
    `The oldest began ${oldestMatch(matches)} ago.`,
  ];
  const steps: Step[] = [];

  const unreleased = sets.flatMap(({ set, isHeld }) => (set?.fleet && !isHeld ? set : []));
  if (unreleased.length > 0) {
    text.push(
      `The guard has not released GameServerSet ${fitted(namesOf(unreleased), 80)}, so its idle servers still take players.`,
      'Uninstalling the guard now would end the matches.',
    );
    steps.push({
      text: ['The guard does this once it is up and can write. To do it yourself, which ends no match:'],
      commands: [patch(named(gameServerSets.resource, unreleased, namespace), RELEASE)],
    });
  }

  const held = sets.flatMap(({ isHeld, servers }) => (isHeld ? servers.filter(isMatch) : []));
  if (held.length > 0) {
    text.push(await describeHold(run));
    steps.push({
      text: [
        'To keep these matches in any case, take away their owner. Each server still goes when its game ends:',
      ],
      commands: [
        patch(named(gameServers.resource, held, namespace), { metadata: { ownerReferences: null } }),
      ],
    });
  }
  if (terminating && unreleased.length === 0) {
    steps.push({
      text: ['To let the Fleet go at once, which frees its name and ends no match:'],
      commands: removeWith(['--cascade=background'], one(fleets, terminating)),
    });
  }
  run.note(text.join(' '), steps.length > 0 ? undefined : 'left-over', steps);
}

async function describeHold(run: DoctorRun): Promise<string> {
  const binding = await run.orNote(
    'whether the admission policy holds them',
    attempt(run.get(policyBindings, MATCH_POLICY)),
  );
  if (isUnread(binding)) return 'Their set has been deleted.';
  return binding
    ? `Only the admission policy ${MATCH_POLICY} holds its servers, so taking the policy away ends their matches.`
    : 'Their set has been deleted, and no admission policy holds them, so the garbage collector is about to end them.';
}

/** The empty sets of deleted Fleets stay unless the guard's `match` rule enforces. */
async function noteEmptySets(run: DoctorRun, withServers: SetServers[]): Promise<void> {
  const inUse = new Set(withServers.map(({ set }) => set));
  const empty = (await run.inScope(setDetails)).filter(
    (set) => set.released && !set.deleting && set.replicas === 0 && !inUse.has(set),
  );
  if (empty.length === 0 || run.fleet) return;
  if ((await guardOf(run))?.configuration.webhooks.some(({ name }) => name === RELEASE_WEBHOOK)) return;
  for (const [namespace, sets] of groupBy(empty, (set) => set.namespace))
    run.note(
      `GameServerSet ${fitted(namesOf(sets), 80)} in ${namespace} is empty, and left over from a deleted Fleet. The guard removes such a set only while its match rule enforces.`,
      undefined,
      [{ text: ['To remove it:'], commands: remove(named(gameServerSets.resource, sets, namespace)) }],
    );
}
