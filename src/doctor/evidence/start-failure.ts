// Why some servers do not become Ready, in the words of whoever refused them.
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { qualified } from '../../kubernetes/client/call.js';
import { ifPermitted, isUnread, seenIn, type Unread } from '../../kubernetes/client/unread.js';
import { pods, type PodTrouble } from '../../kubernetes/kinds/pods.js';
import { inNamespace, kubectl } from '../../output/command.js';
import { duration } from '../rendering/findings.js';
import { say, type Step } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { crashLoop, readLog } from './crash-loop.js';
import { flatEach, groupBy, type DoctorRun } from '../run.js';
import { eventsNear, podWarnings, SCALE_UPS, serverWarnings } from './events.js';
import { isOlderThan, isUnready, SLOW_MS, type ServerGroup, type StartFailure } from './fleet-servers.js';

export async function startFailure(run: DoctorRun, group: ServerGroup): Promise<StartFailure | undefined> {
  const unready = group.servers.filter(isUnready).sort((a, b) => a.createdAt - b.createdAt);
  // A set replaces an Unhealthy server at once, and a match that is handed back passes through RequestReady.
  const failed = unready.find(({ state, set }) => state === 'Error' || (state === 'Unhealthy' && !set));
  if (failed) return failedServer(run, failed);
  const starting = unready.filter(({ state }) => !['Unhealthy', 'RequestReady'].includes(state));
  // Its oldest in each state, so that a Fleet of thousands costs a few reads.
  for (const [server] of groupBy(starting, ({ state }) => state).values()) {
    const failure = server && (await stuckServer(run, group, server));
    if (failure) return failure;
  }
  return crashLoop(run, group);
}

const quote = ({ reason, message }: { reason: string; message: string }): string =>
  clip(`${reason}: ${message}`, 400);

const unseen = (what: string, { message }: Unread): StartFailure => ({
  code: 'unread',
  why: `${what}. The cause could not be read: ${message}`,
  steps: [say('Run this again with that permission, or ask someone who has it.')],
});

async function failedServer(run: DoctorRun, server: ListedServer): Promise<StartFailure> {
  const { name, namespace, state, set } = server;
  const events = await eventsNear(run, serverWarnings, server);
  if (isUnread(events)) return unseen(`GameServer ${name} is in the state ${state}`, events);
  const event = events.find(({ object, reason }) => reason === state && (set || object === name));
  const said = event ? clip(event.message, 400) : 'no Event says why any more';
  const then = set
    ? 'Agones tries again within a minute.'
    : 'Then delete this GameServer, and create it again.';
  if (state === 'Unhealthy')
    return {
      code: 'unhealthy',
      why: `it is Unhealthy: ${said}`,
      steps: [readLog(server), say(`Fix what that shows. ${then}`)],
    };
  const limits = kubectl('get', 'resourcequotas,limitranges', ...inNamespace(namespace));
  return {
    code: `pod-refused ${said.replaceAll(event?.object ?? name, '')}`,
    why: `the API server refuses the pod: ${said}`,
    steps: [
      {
        text: [
          `Fix what that message names. ${then}`,
          "If it is a quota or a limit, this shows the namespace's:",
        ],
        commands: [limits],
      },
    ],
  };
}

async function stuckServer(
  run: DoctorRun,
  group: ServerGroup,
  server: ListedServer,
): Promise<StartFailure | undefined> {
  const { name, namespace, state, createdAt } = server;
  const isSlow = isOlderThan(SLOW_MS, createdAt);
  const waits = `GameServer ${name} is still ${state || 'new'} after ${duration(Date.now() - createdAt)}`;
  const pod = await ifPermitted(run.get(pods, name, namespace));
  if (isUnread(pod)) {
    if (isSlow) return unseen(waits, pod);
    run.note(
      `Could not tell whether the servers of ${group.label} that are not Ready are only starting: ${pod.message}.`,
      'starting',
    );
    return undefined;
  }
  if (pod?.trouble && (isSlow || (await isRefusal(run, server, pod.trouble))))
    return podFailure(server, pod.trouble);
  if (!isSlow) return undefined;
  if (pod?.running)
    return {
      code: 'never-ready',
      why: `${waits}: its pod runs, but the game has not called the SDK's Ready()`,
      steps: [readLog(server)],
    };

  const events = await eventsNear(run, pod ? podWarnings : serverWarnings, server);
  if (isUnread(events)) return unseen(waits, events);
  const event = events.find(({ object }) => object === name);
  const noPort =
    state === 'PortAllocation' ? "no node has a free port in Agones's range" : 'no Event says why';
  return {
    code: event?.reason ?? state,
    why: `${waits}: ${event ? quote(event) : noPort}`,
    steps: [describePod(server, Boolean(pod))],
  };
}

/** As against a wait that will end by itself. */
async function isRefusal(run: DoctorRun, server: GameServer, { reason, by }: PodTrouble): Promise<boolean> {
  if (by === 'kubelet') return true;
  if (reason !== 'Unschedulable') return false;
  const events = await flatEach(SCALE_UPS, async (kind) =>
    seenIn(await run.detail('whether a new node is on its way', eventsNear(run, kind, server))),
  );
  return !events.some(({ object }) => object === server.name);
}

const FIXES = {
  scheduler:
    'Add or uncordon nodes, or change the requests, node selector or tolerations in the template, so that the pod fits.',
  kubelet:
    'Fix what that message names: the image in the template, its pull secret, or a missing ConfigMap or Secret.',
};

function podFailure(server: ListedServer, trouble: PodTrouble): StartFailure {
  const { by, reason } = trouble;
  const why = `the ${by} says of pod ${server.name}: ${quote(trouble)}`;
  if (reason === 'CrashLoopBackOff') return { code: reason, why, steps: [readLog(server)] };
  // The kubelet takes turns between these two for one fault.
  const code = by === 'scheduler' ? trouble.message : reason.replace('ImagePullBackOff', 'ErrImagePull');
  return { code, why, steps: [say(FIXES[by])] };
}

const describePod = ({ name, namespace }: GameServer, hasPod: boolean): Step => ({
  text: ['See what it waits for, and fix that:'],
  commands: [
    kubectl('describe', hasPod ? 'pod' : qualified(gameServers.resource), name, ...inNamespace(namespace)),
  ],
});
