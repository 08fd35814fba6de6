// Why some servers do not become Ready. It quotes the scheduler, the kubelet or the API server where it can.
import { groupBy } from '../../collections.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { attempt, ifPermitted, isUnread, type Unread } from '../../kubernetes/client/unread.js';
import type { PodTrouble } from '../../kubernetes/kinds/pods.js';
import { inNamespace, kubectl } from '../../output/command.js';
import { say } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { ageOf } from '../rendering/findings.js';
import type { DoctorRun } from '../run.js';
import {
  firstFailureIn,
  describeExit,
  serverPods,
  SIDECAR,
  type Exit,
  type ServerPod,
} from './containers.js';
import { crashLoop, readLog } from './crash-loop.js';
import { eventsNear, incidents, serverWarnings } from './events.js';
import {
  isOlderThan,
  isUnready,
  NORMAL_START_MS,
  type ServerGroup,
  type StartFailure,
} from './fleet-servers.js';
import { activeController } from './install.js';

export async function startFailure(run: DoctorRun, group: ServerGroup): Promise<StartFailure | undefined> {
  const unready = group.servers.filter(isUnready).sort((a, b) => a.createdAt - b.createdAt);
  // Unhealthy is no failure in a set, which replaces the server at once. Nor is RequestReady, which a server passes
  // through when it returns to Ready after a match.
  const failed = unready.find(({ state, set }) => state === 'Error' || (state === 'Unhealthy' && !set));
  if (failed) return failedServer(run, failed);
  const starting = unready.filter(({ state }) => !['Unhealthy', 'RequestReady'].includes(state));
  // Only the oldest server in each state is looked at, so that a Fleet of thousands costs a few reads.
  for (const [server] of groupBy(starting, ({ state }) => state).values()) {
    const failure = await stuckServer(run, group, server);
    if (failure) return failure;
  }
  const loop = await crashLoop(run, group);
  return loop && ((await failedContainer(run, unready.slice(0, 5))) ?? loop);
}

async function failedContainer(run: DoctorRun, servers: GameServer[]): Promise<StartFailure | undefined> {
  for (const server of servers) {
    const read = run.get(serverPods, server.name, server.namespace);
    const pod = await run.orNote('which container fails', ifPermitted(read));
    const exit = pod && !isUnread(pod) && firstFailureIn(pod);
    if (exit) return containerFailure(server, pod, exit);
  }
  return undefined;
}

const SIDECAR_SETTINGS =
  "Its ports are set by sdkServer in the template, and its image and limits by agones.image.sdk in Agones's chart";

function containerFailure(server: GameServer, { sidecarArgs }: ServerPod, exit: Exit): StartFailure {
  const { container, role, code } = exit;
  const whose =
    role === 'sidecar'
      ? `That is Agones's sidecar, not the game. ${SIDECAR_SETTINGS}. It runs with: ${clip(sidecarArgs.join(' '), 200) || 'no arguments'}`
      : `That is ${role === 'game' ? 'the game' : 'not the game, but another container from the template'}`;
  return {
    code: `${container} ${code}`,
    why: `in pod ${server.name}, ${describeExit(exit)}. ${whose}`,
    steps: [readLog(server, container, "Read that container's log, and fix what it shows:")],
    needsRepair: true,
  };
}

const quote = ({ reason, message }: { reason: string; message: string }): string =>
  clip(`${reason}: ${message}`, 400);

const unreadCause = (what: string, { message }: Unread): StartFailure => ({
  code: 'unread',
  why: `${what}. The cause could not be read: ${message}`,
  steps: [say('Run this again with that permission, or ask someone who has it.')],
});

async function failedServer(run: DoctorRun, server: GameServer): Promise<StartFailure> {
  const { name, namespace, state, set } = server;
  const events = await eventsNear(run, serverWarnings, server);
  if (isUnread(events))
    return { ...unreadCause(`GameServer ${name} is in the state ${state}`, events), needsRepair: true };
  const event = events.find(({ object, reason }) => reason === state && (set || object === name));
  const said = event ? clip(event.message, 400) : 'no Event says why any more';
  const then = set
    ? 'Agones tries again within a minute.'
    : 'Then delete this GameServer, and create it again.';
  if (state === 'Unhealthy') {
    const steps = [readLog(server), say(`Fix what that shows. ${then}`)];
    return (await failedContainer(run, [server])) ?? { code: state, why: `it is Unhealthy: ${said}`, steps };
  }
  const text = [
    `Fix what that message names. ${then}`,
    "If it is a quota or a limit, this shows the namespace's:",
  ];
  return {
    code: `pod-refused ${said.replaceAll(event?.object ?? name, '')}`,
    why: `the API server refuses the pod: ${said}`,
    steps: [{ text, commands: [kubectl('get', 'resourcequotas,limitranges', ...inNamespace(namespace))] }],
    needsRepair: true,
  };
}

async function stuckServer(
  run: DoctorRun,
  group: ServerGroup,
  server: GameServer,
): Promise<StartFailure | undefined> {
  const { name, namespace, state, createdAt } = server;
  const isSlow = isOlderThan(NORMAL_START_MS, createdAt);
  const waits = `GameServer ${name} is still ${state || 'new'} after ${ageOf(createdAt)}`;
  const pod = await ifPermitted(run.get(serverPods, name, namespace));
  if (isUnread(pod)) {
    if (isSlow) return unreadCause(waits, pod);
    run.note(
      `Could not tell whether the servers of ${group.label} that are not Ready are only starting: ${pod.message}.`,
      'starting',
    );
    return undefined;
  }
  const exit = pod && firstFailureIn(pod);
  // One crash of the game, or of a container that it does not wait for, need not keep servers from starting.
  const keepsItFromStarting =
    isSlow ||
    pod?.trouble?.reason === 'CrashLoopBackOff' ||
    exit?.role === 'sidecar' ||
    exit?.role === 'init';
  if (exit && keepsItFromStarting) return containerFailure(server, pod, exit);
  const needsRepair = pod?.trouble && (await troubleNeedsRepair(run, server, pod.trouble));
  if (pod?.trouble && (isSlow || needsRepair)) return { ...podFailure(server, pod.trouble), needsRepair };
  const unmounted = pod && (await failedMount(run, server, pod));
  if (unmounted || !isSlow) return unmounted;
  if (pod?.running)
    return {
      code: 'never-ready',
      why: `${waits}: its pod runs, but the game has not called the SDK's Ready()`,
      steps: [readLog(server)],
    };
  if (state === 'PortAllocation') return notPickedUp(run, waits);

  const events = await eventsNear(run, pod ? incidents : serverWarnings, server);
  if (isUnread(events)) return unreadCause(waits, events);
  const event = events.find(({ object }) => object === name);
  if (!pod && !event) return notPickedUp(run, waits);
  const describe = kubectl('describe', pod ? 'pod' : 'gameserver', name, ...inNamespace(namespace));
  return {
    code: event?.reason ?? state,
    why: `${waits}: ${event ? quote(event) : 'no Event says why'}`,
    steps: [{ text: ['See what it waits for, and fix that:'], commands: [describe] }],
  };
}

/** A busy kubelet may fail to mount a ConfigMap or a Secret at first, but not for this long. */
const MOUNT_MS = 20_000;

/** Only an Event shows a missing ConfigMap or Secret. A claim is left out, since its disk can take minutes to attach. */
async function failedMount(
  run: DoctorRun,
  server: GameServer,
  pod: ServerPod,
): Promise<StartFailure | undefined> {
  if (pod.running || pod.hasClaim || !isOlderThan(MOUNT_MS, pod.createdAt)) return undefined;
  const events = await eventsNear(run, incidents, server);
  const event = isUnread(events)
    ? undefined
    : events.find(
        ({ object, reason, count }) => object === pod.name && reason === 'FailedMount' && count > 3,
      );
  return event && { ...podFailure(server, { ...event, by: 'kubelet' }), needsRepair: true };
}

/** For a server that has no pod. A lack of ports is never the cause: that would leave a pod unscheduled instead. */
async function notPickedUp(run: DoctorRun, waits: string): Promise<StartFailure> {
  const all = await run.orNote("where Agones's controller runs", ifPermitted(run.controllers()));
  const controller = isUnread(all) ? undefined : activeController(all);
  const where = inNamespace(controller?.namespace ?? 'agones-system');
  const text = ["See whether an admission webhook or policy refuses it. Only the controller's log says:"];
  const steps = [
    { text, commands: [kubectl('logs', '-l', 'agones.dev/role=controller', ...where, '--tail=50')] },
  ];
  return { code: 'unhandled', why: `${waits}: its update is refused, or no controller handles it`, steps };
}

/** The reasons of the Events with which the cluster autoscaler and Karpenter announce a new node for a pod. */
const SCALE_UPS = ['TriggeredScaleUp', 'Nominated'];

/** Whether the pod's trouble needs a repair, and is not just a wait that will end by itself. */
async function troubleNeedsRepair(
  run: DoctorRun,
  server: GameServer,
  { reason, by }: PodTrouble,
): Promise<boolean> {
  if (by === 'kubelet') return true;
  if (reason !== 'Unschedulable') return false;
  const events = await run.orNote(
    'whether a new node is on its way',
    attempt(eventsNear(run, incidents, server)),
  );
  if (isUnread(events)) return false;
  return !events.some((event) => event.object === server.name && SCALE_UPS.includes(event.reason));
}

const FIXES = {
  scheduler:
    'Add or uncordon nodes, or change the requests, node selector or tolerations in the template, so that the pod fits.',
  kubelet:
    'Fix what that message names: the image in the template, its pull secret, or a missing ConfigMap or Secret.',
};

function podFailure(server: GameServer, trouble: PodTrouble): StartFailure {
  const { by, reason, container } = trouble;
  const why = `the ${by} says of pod ${server.name}: ${quote(trouble)}`;
  if (reason === 'CrashLoopBackOff') return { code: reason, why, steps: [readLog(server, container)] };
  // For one bad image, the kubelet alternates between ErrImagePull and ImagePullBackOff.
  const code = by === 'scheduler' ? trouble.message : reason.replace('ImagePullBackOff', 'ErrImagePull');
  const fix =
    container === SIDECAR
      ? `Fix what that message names, for Agones's sidecar. ${SIDECAR_SETTINGS}.`
      : FIXES[by];
  return { code, why, steps: [say(fix)] };
}
