// The containers of a server's pod, and which of them have ended.
import type { V1ContainerStatus } from '@kubernetes/client-node';
import { groupBy } from '../../collections.js';
import { isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { ifPermitted, type Read } from '../../kubernetes/client/unread.js';
import { parsePod, pods, type Pod, type RawPod } from '../../kubernetes/kinds/pods.js';
import { inNamespace, kubectl, type Command } from '../../output/command.js';
import { clip } from '../../output/text.js';
import { oneOf } from '../../plan/kubectl/target.js';
import { flatEach, type DoctorRun } from '../run.js';
import { isReady, NORMAL_START_MS } from './fleet-servers.js';

export const SIDECAR = 'agones-gameserver-sidecar';

/** A container's most recent exit. */
export interface Exit {
  container: string;
  /** An `init` container must start, or finish, before the game can. */
  role: 'game' | 'sidecar' | 'init' | 'other';
  code: number;
  reason?: string;
  at: number;
  restarts: number;
  runsAgain: boolean;
}

export interface ServerPod extends Pod {
  /** The earliest first. */
  exits: Exit[];
  /** The containers that keep the pod from ending. */
  alive: string[];
  sidecarArgs: string[];
  /** By the container's name. */
  images: Map<string, string | undefined>;
  hasClaim: boolean;
}

const GAME_PODS = 'agones.dev/role=gameserver';

export const serverPods: Kind<ServerPod> = {
  resource: pods.resource,
  selectors: { labelSelector: GAME_PODS },
  parse(raw: RawPod) {
    const { containers = [], initContainers = [] } = raw.spec ?? {};
    const [main, init] = [raw.status?.containerStatuses ?? [], raw.status?.initContainerStatuses ?? []];
    const game = stringAt(raw.metadata.annotations, 'agones.dev/container') ?? containers[0]?.name;
    const exitOf = (status: V1ContainerStatus): Exit | [] => {
      const { name, state, lastState, restartCount } = status;
      const ended = state?.terminated ?? lastState?.terminated;
      if (!ended || (init.includes(status) && state?.terminated?.exitCode === 0)) return [];
      const own = init.includes(status) ? 'init' : 'other';
      return {
        container: name,
        role: name === game ? 'game' : name === SIDECAR ? 'sidecar' : own,
        code: ended.exitCode,
        reason: ended.reason,
        at: Date.parse(String(ended.finishedAt)) || 0,
        restarts: restartCount,
        runsAgain: Boolean(state?.running),
      };
    };
    return Object.assign(parsePod(raw), {
      exits: [...init, ...main].flatMap(exitOf).sort((a, b) => a.at - b.at),
      alive: main.filter(({ state }) => state?.running).map(({ name }) => name),
      sidecarArgs: [...initContainers, ...containers].find(({ name }) => name === SIDECAR)?.args ?? [],
      images: new Map(containers.map(({ name, image }) => [name, image])),
      hasClaim:
        raw.spec?.volumes?.some((volume) => volume.persistentVolumeClaim ?? volume.ephemeral) ?? false,
    });
  },
};

export const describeExit = ({ container, code, reason = 'Error' }: Exit): string =>
  `container ${container} exited with code ${code}${['Error', 'Completed'].includes(reason) ? '' : ` (${clip(reason, 60)})`}`;

/** The container that failed first. The others were only stopped because of it. */
export function firstFailureIn({ exits, endsAt }: ServerPod): Exit | undefined {
  if (endsAt) return undefined;
  const failing = exits.filter(({ runsAgain, restarts }) => !runsAgain || restarts > 1);
  const first = failing.find(({ role, restarts }) => role === 'sidecar' && restarts > 0) ?? failing[0];
  return first?.code === 0 && first.role !== 'sidecar' ? undefined : first;
}

export const logOf = ({ name, namespace }: GameServer, container?: string): Command =>
  kubectl('logs', name, ...inNamespace(namespace), ...(container ? ['-c', container] : ['--all-containers']));

/** Past this many pods, one list costs less than reading each. */
const MAX_SINGLE_READS = 200;

export const MAX_NAMES_IN_SELECTOR = 50;

export async function podsNamed(run: DoctorRun, namespace: string, names: string[]): Promise<ServerPod[]> {
  if (names.length <= MAX_SINGLE_READS)
    return flatEach(names, async (name) => [(await run.get(serverPods, name, namespace)) ?? []].flat());
  const wanted = new Set(names);
  return (await run.all(serverPods, namespace)).filter(({ name }) => wanted.has(name));
}

/** Which of these game pods have started, and have a container that is not ready. kubectl's table shows that far more cheaply than pods do. */
async function unreadyPodNames(run: DoctorRun, namespace: string, names: string[]): Promise<string[]> {
  const labelSelector =
    names.length <= MAX_NAMES_IN_SELECTOR ? oneOf('agones.dev/gameserver', names) : GAME_PODS;
  const statusOf = new Map<string, string>();
  const query = { includeObject: 'None', labelSelector, limit: '500' };
  for await (const { rows } of run.live.tablePages(pods.resource, run.deadline, namespace, query)) {
    for (const { cells } of rows ?? []) {
      const [name = '', count = '', status = ''] = cells as string[];
      const [ready, all] = count.split('/');
      if (ready !== all && status !== 'Pending') statusOf.set(name, status);
    }
  }
  const unready = names.filter((name) => statusOf.has(name));
  // Hundreds of unready pods that show as Running share a failing readiness probe, and are not worth reading whole.
  return unready.length > MAX_SINGLE_READS
    ? unready.filter((name) => statusOf.get(name) !== 'Running')
    : unready;
}

/** How long a game's last call to Shutdown() may take to show in its server's state. */
const SHUTDOWN_MS = 5000;

export interface ExitedGame {
  server: ListedServer;
  exit: Exit;
  /** The containers that keep its pod from ending. */
  alive: string[];
}

/** The servers that are Ready or have a match, although their game's container has exited. */
export const exitedGames = (run: DoctorRun): Promise<Read<ExitedGame[]>> =>
  run.once(exitedGames, '', async () => {
    const running = (await run.servers()).filter((server) => isReady(server) || isMatch(server));
    const byNamespace = [...groupBy(running, ({ namespace }) => namespace)];
    const read = flatEach(byNamespace, ([namespace, servers]) => exitedIn(run, namespace, servers));
    return run.orNote('whether a game has exited', ifPermitted(read));
  });

async function exitedIn(run: DoctorRun, namespace: string, servers: ListedServer[]): Promise<ExitedGame[]> {
  const byName = new Map(servers.map((server) => [server.name, server]));
  const unready = await podsNamed(run, namespace, await unreadyPodNames(run, namespace, [...byName.keys()]));
  return unready.flatMap(({ name, exits, alive, endsAt }) => {
    const server = byName.get(name);
    const exit = exits.find(({ role, runsAgain }) => role === 'game' && !runsAgain);
    // A pod with no other container ends by itself, once Agones's sidecar has stopped.
    const patience = alive.length > 0 ? SHUTDOWN_MS : NORMAL_START_MS;
    return server && exit && !endsAt && run.startedAt - exit.at >= patience ? { server, exit, alive } : [];
  });
}
