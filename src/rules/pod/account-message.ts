import { unique } from '../../collections.js';
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { FLEET_LABEL, gameServers, SET_LABEL, type GameServer } from '../../agones/servers/game-servers.js';
import { describeMatches } from '../../agones/games.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { isUnread, type Read } from '../../kubernetes/client/unread.js';
import { drainSteps, NO_CONTROLLER } from '../../plan/drain.js';
import { awaitGone } from '../../plan/kubectl/commands.js';
import { oneOf, type Target } from '../../plan/kubectl/target.js';
import { fits, say, type Message, type Step } from '../../output/message.js';
import { clip, fitted } from '../../output/text.js';
import { ownerAdvice } from '../../plan/owners.js';
import { overrideStep } from '../override.js';
import { deleteAfterWait, wayBack } from '../way-back.js';
import type { GamesUsingAccount } from './account-users.js';
import type { NeedDeletion } from './need.js';

/** `refusedPrune` is set if the request came from Argo CD, and says what its sync does next. */
export function accountMessage(
  deletion: NeedDeletion,
  matches: GameServer[],
  games: Read<GamesUsingAccount>,
  mistake: string[],
  refusedPrune?: string,
): Message {
  const { kind, object, target } = deletion;
  const { namespace, name } = object;
  const loss = describeMatches(matches.length);
  const isBinding = kind === 'RoleBinding';
  const safeIf = isBinding ? ' (unless another binding gives that role)' : '';
  const refusal = {
    problem: [
      `Deleting ${kind} ${namespace}/${name} now would cut ${loss} in progress off from Agones${isBinding ? '' : ' for good'}: a game could not report its end.`,
      ...mistake,
    ],
    ...wayBack(deletion, `no match needs ${kind} ${name}`),
    ...(refusedPrune && { outcome: say(`This ${kind} was not deleted. ${refusedPrune}`) }),
    override: overrideStep('delete it', `which cuts off ${loss}${safeIf}`, target),
  };
  const last = say('Only once their matches have ended, delete it.');
  if (isUnread(games)) {
    const lead = `The Fleets could not be read: ${clip(games.message, 100)}.`;
    return { ...refusal, lead, steps: [say('Scale the Fleets that use it to 0.'), last] };
  }
  if (games.noController) return { ...refusal, lead: NO_CONTROLLER, steps: [] };

  const names = namesOf(games.fleets);
  const which = `${names.length > 1 ? 'Fleets' : 'Fleet'} ${fitted(names, 50)}`;
  const fate = games.drainsOnDelete ? `delete ${which}` : `scale ${which} to 0`;
  const lead = `To ${names.length > 0 ? `${fate}, ` : ''}let the matches finish, and then delete the ${kind}:`;
  const owners = ownerAdvice([...games.fleets, ...games.autoscalers]);
  const steps = [...owners, ...drain(namespace, games, matches), deleteAfterWait(deletion, target)];
  const message = { ...refusal, lead, steps };
  if (fits(message)) return message;

  const retire = `Retire ${names.length > 1 ? 'each Fleet, starting with' : 'the Fleet with'} \`agones-guard teardown ${namespace} --fleet ${names[0] ?? ''}\`.`;
  const others = say(`Let the servers that run as it finish: ${fitted(namesOf(matches), 60)}.`);
  return { ...message, steps: [...owners, ...(names.length > 0 ? [say(retire)] : []), others, last] };
}

function drain(namespace: string, games: GamesUsingAccount, matches: GameServer[]): Step[] {
  const { drainsOnDelete: byDeletion, loneSets } = games;
  const names = namesOf(games.fleets);
  const isOwn = ({ set, fleet = '' }: GameServer): boolean => set !== undefined && names.includes(fleet);
  const setsOf = (servers: GameServer[]): string[] => unique(servers.flatMap(({ set }) => set ?? []));
  const inRollout = setsOf(matches.filter(isOwn)).length > names.length;
  const otherSets = setsOf(matches.filter((match) => !isOwn(match)));
  const having = ({ resource }: Kind<unknown>, label: string, values: string[]): Target[] =>
    values.length > 0 ? [{ resource, namespace, labelSelector: oneOf(label, values) }] : [];
  const called = ({ resource }: Kind<unknown>, some: string[]): Target[] =>
    some.length > 0 ? [{ resource, namespace, names: some }] : [];
  const [theFleets] = called(fleets, names);
  return drainSteps({
    what: names.length > 1 ? 'the Fleets' : 'the Fleet',
    byDeletion,
    fleets: theFleets && { ...theFleets, namespaces: [namespace] },
    autoscalers: called(autoscalers, namesOf(games.autoscalers))[0],
    sets: [
      ...having(gameServerSets, FLEET_LABEL, inRollout && !byDeletion ? names : []),
      ...called(gameServerSets, loneSets),
    ],
    idle: [],
    reportsPlayers: games.fleets.some(({ reportsPlayers }) => reportsPlayers),
    waits: [
      ...having(gameServers, FLEET_LABEL, byDeletion ? names : []),
      ...having(gameServers, SET_LABEL, otherSets),
      ...called(gameServers, namesOf(matches.filter(({ set }) => !set))),
    ].map((target) => awaitGone(target)),
    ifTimedOut:
      otherSets.length > loneSets.length
        ? "repeat it. If a Fleet's idle servers still run as it, change that Fleet's template"
        : undefined,
  });
}
