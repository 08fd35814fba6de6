// Agones learns that a game has exited when its pod ends. While another container runs, the pod never ends.
import { isUnread } from '../../../kubernetes/client/unread.js';
import { say } from '../../../output/message.js';
import { someOf } from '../../../output/text.js';
import { describeExit, exitedGames, type ExitedGame } from '../../evidence/containers.js';
import { objectOf } from '../../evidence/fleet-servers.js';
import { shutDown } from '../../evidence/shut-down.js';
import { ageOf } from '../../rendering/findings.js';
import type { Diagnosis, Found } from '../../run.js';

export const gameExited: Diagnosis = {
  id: 'game-exited',
  async find(run) {
    const exited = await exitedGames(run);
    return isUnread(exited) ? [] : exited.map(describe);
  },
};

function describe({ server, exit, alive }: ExitedGame): Found {
  const effect = server.inUse
    ? 'Its match will never end, and holds up every drain'
    : 'Players are sent to it';
  const keeps = alive.length > 0 ? ` Container ${someOf(alive, 2)} keeps the pod running.` : '';
  const text = [
    `Shut it down.${server.inUse ? ' This ends its match, which no game serves any more' : ' No game serves it'}:`,
  ];
  return {
    severity: 'error',
    object: objectOf('GameServer', server),
    fleet: server.fleet,
    cause: `It is ${server.state}, but its game has gone: ${describeExit(exit)} ${ageOf(exit.at)} ago.${keeps} ${effect}.`,
    steps: [
      { text, commands: [shutDown(server)] },
      say("To keep it from happening again, have the game call the SDK's Shutdown() before it exits."),
    ],
    alike: 'exited',
  };
}
