// Why some servers do not become Ready, in the words of whoever refused them.
import { gameServers, SET_LABEL, type GameServer } from '../agones/game-servers.js';
import type { ListedServer } from '../agones/server-list.js';
import { qualified } from '../cluster/call.js';
import type { Kind } from '../cluster/kind.js';
import { ifPermitted, isUnread, seenIn, type Read, type Unread } from '../cluster/unread.js';
import { pods, type PodTrouble } from '../kubernetes/pods.js';
import { latestFirst, warnings, type Warning } from '../kubernetes/warnings.js';
import { inNamespace, kubectl, pipe } from '../output/command.js';
import { duration } from '../output/findings.js';
import { say, type Step } from '../output/message.js';
import { clip, counted, unique } from '../output/text.js';
import { flatEach, groupBy, type DoctorRun } from './diagnosis.js';
import { isOlderThan, isReady, isUnready, SLOW_MS } from './games.js';

export interface StartFailure {
  /** The same for Fleets that have the same trouble. */
  code: string;
  /** Follows "because". */
  why: string;
  steps: Step[];
}

/** A lone GameServer, or the servers of one template. */
interface Group {
  label: string;
  servers: ListedServer[];
  /** How many should be Ready. */
  wanted: number;
}

const CRASH_WINDOW_MS = 10 * 60_000;

export async function startFailure(run: DoctorRun, group: Group): Promise<StartFailure | undefined> {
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

const about = (kind: string): Kind<Warning> => ({
  ...warnings,
  selectors: { fieldSelector: `type=Warning,involvedObject.kind=${kind}` },
});
const [serverWarnings, podWarnings] = [about('GameServer'), about('Pod')];

/** What the cluster autoscaler and Karpenter say of a pod for which a node is on its way. */
const SCALE_UPS = ['TriggeredScaleUp', 'Nominated'].map((reason): Kind<Warning> => ({
  ...warnings,
  selectors: { fieldSelector: `reason=${reason}` },
}));

/** Kubernetes cuts a generated name's start to 58 characters, and adds 5. */
const stemOf = (name: string): string => name.slice(0, name.length < 63 ? name.lastIndexOf('-') + 1 : 58);

/** About this object and the others of its set, latest first. */
async function eventsNear(
  run: DoctorRun,
  kind: Kind<Warning>,
  { namespace, name }: GameServer,
): Promise<Read<Warning[]>> {
  const index = await run.once(kind, 'by stem', () =>
    ifPermitted(
      run
        .inScope(kind)
        .then((all) =>
          groupBy(all.toSorted(latestFirst), (each) => `${each.namespace}/${stemOf(each.object)}`),
        ),
    ),
  );
  return isUnread(index) ? index : (index.get(`${namespace}/${stemOf(name)}`) ?? []);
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
    code: 'pod-refused',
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
  group: Group,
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
  return { code: reason.replace('ImagePullBackOff', 'ErrImagePull'), why, steps: [say(FIXES[by])] };
}

/** Servers that Agones has already replaced. One lost node is no such loop: its servers' replacements stay up. */
async function crashLoop(run: DoctorRun, { servers, wanted }: Group): Promise<StartFailure | undefined> {
  const sample = servers.findLast(({ set }) => set);
  const ready = servers.filter(isReady);
  if (!sample || wanted <= 0 || ready.some(({ createdAt }) => isOlderThan(SLOW_MS, createdAt)))
    return undefined;
  const events = await run.detail(
    'whether games crash after they start',
    eventsNear(run, serverWarnings, sample),
  );
  const recent = seenIn(events).filter(
    ({ reason, at }) => reason === 'Unhealthy' && !isOlderThan(CRASH_WINDOW_MS, Date.parse(at)),
  );
  const [last, first] = [recent[0], recent.at(-1)];
  if (!last || !first || isOlderThan(SLOW_MS, Date.parse(last.at))) return undefined;
  const count = unique(recent.map(({ object }) => object)).length;
  const span = Date.parse(last.at) - Date.parse(first.at);
  const repeats = count > wanted && span >= 10_000;
  if (count < 3 || (ready.length > 0 && !repeats)) return undefined;
  return {
    code: 'unhealthy',
    why:
      `its game crashes, or misses its health pings: ${counted(count, 'server')} went Unhealthy in the last ` +
      `${duration(Date.now() - Date.parse(first.at))}. The last Event says: ${clip(last.message, 400)}`,
    steps: [readLog(sample)],
  };
}

/** In a set, whichever server has taken its place by the time that this is pasted. */
function readLog({ name, namespace, set }: GameServer): Step {
  const text = ["Read the game's log, and fix what keeps it from calling Ready() and Health():"];
  const flags = [...inNamespace(namespace), '--all-containers', '--prefix', '--ignore-errors', '--tail=30'];
  if (!set) return { text, commands: [kubectl('logs', name, ...flags)] };
  const first =
    '{{range .items}}{{if eq .status.state "Scheduled" "Ready"}}{{.metadata.name}}{{break}}{{end}}{{end}}';
  const oldest = kubectl(
    ...['get', qualified(gameServers.resource), ...inNamespace(namespace), `--selector=${SET_LABEL}=${set}`],
    ...['--sort-by=.metadata.creationTimestamp', `-o=go-template=${first}`],
  );
  return { text, commands: [pipe(oldest, [['xargs', '-r', 'kubectl', 'logs', ...flags]])] };
}

const describePod = ({ name, namespace }: GameServer, hasPod: boolean): Step => ({
  text: ['See what it waits for, and fix that:'],
  commands: [
    kubectl('describe', hasPod ? 'pod' : qualified(gameServers.resource), name, ...inNamespace(namespace)),
  ],
});
