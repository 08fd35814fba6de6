// The containers of a server's pod, and which of them have ended.
import type { V1ContainerStatus } from '@kubernetes/client-node';
import type { GameServer } from '../../agones/servers/game-servers.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { parsePod, pods, type Pod, type RawPod } from '../../kubernetes/kinds/pods.js';
import { inNamespace, kubectl, type Command } from '../../output/command.js';
import { clip } from '../../output/text.js';
import type { DoctorRun } from '../run.js';

export const SIDECAR = 'agones-gameserver-sidecar';

/** The last time that a container ended. */
export interface Exit {
  container: string;
  /** `init`: it must start, or finish, before the game can. */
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
}

export const serverPods: Kind<ServerPod> = {
  resource: pods.resource,
  selectors: { labelSelector: 'agones.dev/role=gameserver' },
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
    });
  },
};

export const describeExit = ({ container, code, reason = 'Error' }: Exit): string =>
  `container ${container} exited with code ${code}${['Error', 'Completed'].includes(reason) ? '' : ` (${clip(reason, 60)})`}`;

/** The container that failed by itself. The others are only stopped after it. */
export function culpritIn({ exits, endsAt }: ServerPod): Exit | undefined {
  if (endsAt) return undefined;
  const failing = exits.filter(({ runsAgain, restarts }) => !runsAgain || restarts > 1);
  const first = failing.find(({ role, restarts }) => role === 'sidecar' && restarts > 0) ?? failing[0];
  return first?.code === 0 && first.role !== 'sidecar' ? undefined : first;
}

export const logOf = ({ name, namespace }: GameServer, container?: string): Command =>
  kubectl('logs', name, ...inNamespace(namespace), ...(container ? ['-c', container] : ['--all-containers']));

/** Past this many pods, one list costs less than reading each. */
const MAX_SINGLE_READS = 200;

/**
 * The pods of those servers, all in one namespace, that have a container that is not ready. kubectl's table shows
 * that for a small part of what whole pods would cost.
 */
export async function unreadyPods(
  run: DoctorRun,
  namespace: string,
  servers: Map<string, unknown>,
): Promise<ServerPod[]> {
  const query = { includeObject: 'None', ...serverPods.selectors };
  const { rows } = await run.live.table(pods.resource, run.deadline, namespace, query);
  const names = (rows ?? []).flatMap(({ cells }) => {
    const [name = '', count = ''] = cells as string[];
    const [ready, all] = count.split('/');
    return ready !== all && servers.has(name) ? name : [];
  });
  if (names.length > MAX_SINGLE_READS)
    return (await run.all(serverPods, namespace)).filter(({ name }) => servers.has(name));
  const read = await Promise.all(names.map((name) => run.get(serverPods, name, namespace)));
  return read.filter((pod) => pod !== undefined);
}
