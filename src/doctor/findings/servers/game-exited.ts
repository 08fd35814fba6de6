// Agones learns of a game's exit from the end of its pod. While another container runs, that never comes.
import { isMatch } from '../../../agones/servers/game-servers.js';
import type { ListedServer } from '../../../agones/servers/server-list.js';
import { say } from '../../../output/message.js';
import { someOf } from '../../../output/text.js';
import { describeExit, unreadyPods, type ServerPod } from '../../evidence/containers.js';
import { isReady, objectOf, SLOW_MS } from '../../evidence/fleet-servers.js';
import { shutDown } from '../../evidence/shut-down.js';
import { ageOf } from '../../rendering/findings.js';
import { flatEach, groupBy, type Diagnosis, type DoctorRun, type Found } from '../../run.js';

/** How long a game's last call to Shutdown() may take to show in its server's state. */
const SHUTDOWN_MS = 5000;

export const gameExited: Diagnosis = {
  id: 'game-exited',
  async find(run) {
    const serving = (await run.servers()).filter((server) => isReady(server) || isMatch(server));
    return flatEach([...groupBy(serving, ({ namespace }) => namespace)], async ([namespace, servers]) => {
      const byName = new Map(servers.map((server) => [server.name, server]));
      const pods = await run.allowedList('whether a game has exited', unreadyPods(run, namespace, byName));
      return pods.flatMap((pod) => {
        const server = byName.get(pod.name);
        return server ? check(run, server, pod) : [];
      });
    });
  },
};

function check(run: DoctorRun, server: ListedServer, { exits, alive, endsAt }: ServerPod): Found[] {
  const exit = exits.find(({ role, runsAgain }) => role === 'game' && !runsAgain);
  // A pod with nothing else in it ends by itself, once Agones's sidecar has stopped.
  if (!exit || endsAt || run.startedAt - exit.at < (alive.length > 0 ? SHUTDOWN_MS : SLOW_MS)) return [];
  const effect = server.inUse
    ? 'Its match will never end, and holds up every drain'
    : 'Players are sent to it';
  const keeps = alive.length > 0 ? ` Container ${someOf(alive, 2)} keeps the pod running.` : '';
  const text = [
    `Shut it down.${server.inUse ? ' This ends its match, which no game serves any more' : ' No game serves it'}:`,
  ];
  return [
    {
      severity: 'error',
      object: objectOf('GameServer', server),
      cause: `It is ${server.state}, but its game has gone: ${describeExit(exit)} ${ageOf(exit.at)} ago.${keeps} ${effect}.`,
      steps: [
        { text, commands: [shutDown(server)] },
        say("To keep it from happening again, have the game call the SDK's Shutdown() before it exits."),
      ],
      alike: 'exited',
    },
  ];
}
