// Gathers what the rule needs. These requests are rare, so the GameServers are always read live.
import { setTimeout as sleep } from 'node:timers/promises';
import { unique } from '../../collections.js';
import { noController } from '../../agones/install/controller.js';
import { readDependents, readInventory, type Inventory } from '../../agones/install/dependents.js';
import { gameServers, isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import { readGames, type Games } from '../../agones/games.js';
import { controllers, webhookKinds } from '../../agones/install/parts.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import type { Page } from '../../kubernetes/client/kind.js';
import { attempt, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import { halfway, timeLeft, type Deadline } from '../../deadline.js';
import type { GitOpsOwner } from '../../kubernetes/deploy-tools/ownership.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { namespaces, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import type { Removal } from './removal.js';

/** `foreign-hook` is another chart's hook that has the same name. */
export type Exemption = 'being-deleted' | 'foreign-hook';

export interface UninstallFacts {
  /** The GameServers of the whole cluster. */
  servers: Page<GameServer>;
  /** Read only to give the number of matches. */
  games?: Games;
  /** The namespaces whose installs it would remove: the hook's own, or all that share the CRD. */
  hosts: Namespace[];
  /** For the steps in the hook's denial. */
  inventory?: Read<Inventory>;
  /** The deploy tool that Agones belongs to. */
  owner?: GitOpsOwner;
}

const POLL_MS = 200;

export interface FailedRead {
  unread: Unread;
  sawMatch: boolean;
}

export async function gather(
  removal: Removal,
  cluster: Cluster,
  deadline: Deadline,
): Promise<UninstallFacts | Exemption | FailedRead> {
  if (removal.object.deleting) return 'being-deleted';
  const page = cluster.live.page(gameServers, deadline);
  const [facts, servers] = await Promise.all([
    attempt(readFacts(removal, page, cluster, deadline)),
    attempt(page),
  ]);
  return isUnread(facts)
    ? { unread: facts, sawMatch: !isUnread(servers) && servers.items.some(isMatch) }
    : facts;
}

async function readFacts(
  { kind, object, namespace, surelyAgones }: Removal,
  page: Promise<Page<GameServer>>,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<UninstallFacts | Exemption> {
  const [first, installs] = await Promise.all([page, live.all(controllers, deadline)]);
  const isOwn = ({ release }: Deployment): boolean =>
    release?.namespace === namespace && release?.name === object.release?.name;
  if (!surelyAgones && !installs.some(isOwn)) return 'foreign-hook';

  const sharers = [object.release ?? [], installs].flat().map((each) => each.namespace);
  const names = namespace ? [namespace] : unique(sharers);
  const homes = await Promise.all(names.map((name) => live.get(namespaces, deadline, name)));
  const isDown = noController(installs);

  // Wait a little for servers that are being deleted, or Helm would remove the controller before their finalizers.
  let servers = first;
  while (kind === 'hook' && !isDown && allLeaving(servers) && timeLeft(deadline) > 3 * POLL_MS) {
    await sleep(POLL_MS);
    servers = await live.page(gameServers, deadline).catch(() => servers);
  }
  const facts = {
    servers,
    hosts: homes.filter((host) => host !== undefined),
    // Argo CD puts no tracking mark on a CRD, nor Helm on a hook, so other parts of the install are asked too.
    owner: [object, ...installs, ...(cached.cache(webhookKinds.validating)?.all() ?? [])].find(
      ({ owner }) => owner,
    )?.owner,
  };
  if (servers.total === 0 || (allLeaving(servers) && !isDown)) return facts;
  const readSteps = async (name: string): Promise<Inventory> =>
    readInventory(name, await readDependents(name, cached, live, deadline), cached, live, halfway(deadline));
  const [games, inventory] = await Promise.all([
    readGames({ servers, noController: isDown }, cached, halfway(deadline)).catch(() => undefined),
    namespace ? attempt(readSteps(namespace)) : undefined,
  ]);
  return { ...facts, games, inventory };
}

const allLeaving = ({ total, items }: Page<GameServer>): boolean =>
  total > 0 && items.every(({ leaving }) => leaving);
