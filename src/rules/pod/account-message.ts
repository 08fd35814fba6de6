import { DRAIN_MINUTES } from '../../plan/actions/drain-games.js';
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets, gameServerSets } from '../../agones/fleets.js';
import { FLEET_LABEL, gameServers, SET_LABEL, type GameServer } from '../../agones/servers/game-servers.js';
import { describeMatches } from '../../agones/games.js';
import { wholePage } from '../../kubernetes/client/kind.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { isUnread, seenIn } from '../../kubernetes/client/unread.js';
import { remove, scale, waitUntil } from '../../plan/kubectl/commands.js';
import { named } from '../../plan/kubectl/target.js';
import type { Command } from '../../output/command.js';
import { say, type Message, type Step } from '../../output/message.js';
import { clip, fitted, unique } from '../../output/text.js';
import { NAMES_WIDTH, ownedGames, ownerAdvice } from '../../plan/owners.js';
import { deleteAnyway } from '../override.js';
import type { AccountDeletion, Users } from './account-facts.js';

export function accountMessage(
  { kind, object, target }: AccountDeletion,
  matches: GameServer[],
  users: Users,
  mistake: string[],
): Message {
  const { namespace, name, release } = object;
  const loss = describeMatches(matches.length);
  return {
    problem: [
      `Deleting ${kind} ${namespace}/${name} now would cut ${loss} in progress off from Agones.`,
      `A game could no longer report that its match has ended${kind === 'RoleBinding' ? '' : ', even if the account is put back'}.`,
      ...(release
        ? [`If Helm was deleting it for release ${release.name}, do the steps below, and run Helm again.`]
        : []),
      ...(kind === 'RoleBinding'
        ? ['If another binding already gives the account that role, the override below is safe.']
        : []),
      ...mistake,
    ],
    lead: users.noController
      ? 'No Agones controller is available, so nothing drains. Restore it, and then do this, in order.'
      : 'Do this instead, in order.',
    steps: [
      ...stopSteps(users, namespace),
      drainStep(users, matches, namespace),
      { text: ['Delete it, once all of that has succeeded:'], commands: remove(target) },
    ],
    override: {
      ...deleteAnyway(target, loss),
      text: [`To delete it anyway, which cuts off ${loss}, set the override and retry:`],
    },
  };
}

function stopSteps(users: Users, namespace: string): Step[] {
  const scalers = seenIn(users.autoscalers);
  const games = {
    ...users,
    fleets: wholePage(seenIn(users.fleets)),
    autoscalers: wholePage(scalers),
    servers: wholePage([]),
    matches: 0,
    hasSets: true,
  };
  const unread = [users.fleets, users.autoscalers].find(isUnread);
  const text = ["Remove the Fleets' autoscalers, so that nothing scales up again:"];
  return [
    ...ownerAdvice(ownedGames(games), games, NAMES_WIDTH),
    ...(unread
      ? [
          say(
            `Remove the autoscalers of the Fleets that use it, and scale those to 0. They could not be read: ${clip(unread.message, 100)}.`,
          ),
        ]
      : []),
    ...(scalers.length > 0
      ? [{ text, commands: remove(named(autoscalers.resource, scalers, namespace)) }]
      : []),
  ];
}

function drainStep(users: Users, matches: GameServer[], namespace: string): Step {
  const names = namesOf(seenIn(users.fleets));
  const { loneSets } = users;
  const otherSets = unique(
    matches.flatMap(({ set, fleet = '' }) => (set && !names.includes(fleet) ? set : [])),
  );
  const lone = matches.filter(({ set }) => !set);
  const among = (label: string, values: string[]): string => `${label} in (${values.join()})`;
  const ifAny = (some: unknown[], ...commands: Command[]): Command[] => (some.length > 0 ? commands : []);
  const theFleets = { resource: fleets.resource, namespace, names };
  const what =
    names.length > 0
      ? `Drain the Fleets that use it: ${fitted(names, 60)}.`
      : `${loneSets.length > 0 ? 'Drain' : 'Wait for'} the servers that use it.`;
  return {
    text: [
      what,
      ...(otherSets.length > loneSets.length
        ? [
            "If a Fleet's idle servers still run as it, change that Fleet's template first, which replaces them.",
          ]
        : []),
      'Matches run to their end. If a command fails or times out, repeat this step:',
    ],
    commands: [
      ...ifAny(
        names,
        scale(theFleets, 0),
        // In a rollout with nothing Ready, a Fleet at 0 leaves its old sets as they are.
        scale({ resource: gameServerSets.resource, namespace, labelSelector: among(FLEET_LABEL, names) }, 0),
        waitUntil(theFleets, { replicas: 0 }, DRAIN_MINUTES),
      ),
      ...ifAny(loneSets, scale({ resource: gameServerSets.resource, namespace, names: loneSets }, 0)),
      ...ifAny(
        otherSets,
        waitUntil(
          { resource: gameServers.resource, namespace, labelSelector: among(SET_LABEL, otherSets) },
          'deleted',
          DRAIN_MINUTES,
        ),
      ),
      ...ifAny(lone, waitUntil(named(gameServers.resource, lone, namespace), 'deleted', DRAIN_MINUTES)),
    ],
  };
}
