// Commands that shut servers down, as their games would.
import { describeMatches } from '../../agones/games.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import type { Command } from '../../output/command.js';
import type { Step } from '../../output/message.js';
import { counted, fitted } from '../../output/text.js';
import { patch, shutDown as shutDownIfIdle } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';

/** With the uid, a command that is run later cannot reach a new server of the same name. */
export const shutDown = (server: GameServer): Command =>
  patch(one(gameServers, server), { metadata: { uid: server.uid }, status: { state: 'Shutdown' } });

const MAX_NAMES = 50;

/** Servers outside a set get a step of their own, since nothing brings them back. */
export function replaceIdle(idle: GameServer[]): Step[] {
  const lone = idle.filter(({ set }) => !set);
  return [
    ...shutDownStep(
      idle.filter(({ set }) => set),
      'Shut down the idle ones, which Agones then replaces. No match ends, even one that starts meanwhile. A proxy that stays Ready drops its players.',
      'They go at once, so a Fleet with no other Ready server refuses players until the new ones have started:',
    ),
    ...shutDownStep(
      lone,
      `No Fleet replaces ${fitted(namesOf(lone), 80)}. This deletes such servers if they are idle. Then create them again:`,
    ),
  ];
}

function shutDownStep(servers: GameServer[], ...text: string[]): Step[] {
  const commands = shutDownIfIdle(servers.slice(0, MAX_NAMES));
  const rest = servers.length - MAX_NAMES;
  const after = [
    'It fails for a server that has changed since, and leaves that one alone. Then run `agones-guard doctor` again.',
    ...(rest > 0 ? [`That also gives the command for the next of ${counted(rest, 'more server')}.`] : []),
  ];
  return commands.length > 0 ? [{ text, commands, after }] : [];
}

/** The command is shown as text and not as a step to paste, since only the reader can tell when the players have left. */
export function endByHand(matches: GameServer[]): Step[] {
  const [first] = matches;
  if (!first) return [];
  return [
    {
      text: [
        `Players can finish ${describeMatches(matches.length)} (${fitted(namesOf(matches), 80)}), but Agones will not learn that they have.`,
        'Shut each server down yourself once its players have left. This ends its match:',
      ],
      commands: [],
      drafts: [shutDown(first)],
    },
  ];
}
