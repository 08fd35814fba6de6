// Gathers what the rule needs. These requests are rare, so the GameServers are always read live.
import { setTimeout as sleep } from 'node:timers/promises';
import { noController } from '../../agones/install/controller.js';
import { readDependents, readInventory, type Inventory } from '../../agones/install/dependents.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { readGames, type Games } from '../../agones/games.js';
import { controllers, webhookKinds } from '../../agones/install/parts.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { atLeast, attempt, isUnread, seenIn, type Unread } from '../../kubernetes/client/unread.js';
import { halfway, timeLeft, type Deadline } from '../../deadline.js';
import type { GitOpsOwner } from '../../kubernetes/deploy-tools/ownership.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { namespaces, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { GUARD } from '../../names.js';
import { unique } from '../../output/text.js';
import type { Removal } from './removal.js';

/** The second is another chart's hook of the same name. */
export type Exemption = 'being-deleted' | 'foreign-hook';

export interface UninstallFacts {
  /** Those of the whole cluster. */
  games: Games;
  /** The namespaces that host Agones. The hook's own, or the CRD's release's, comes first. */
  hosts: Namespace[];
  /** For the order that the hook's denial gives. */
  inventory?: Inventory;
  /** The deploy tool that Agones belongs to. */
  owner?: GitOpsOwner;
  unread?: Unread;
}

const POLL_MS = 200;

export async function gather(
  removal: Removal,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<UninstallFacts | Exemption> {
  const { of, object, namespace, surelyAgones } = removal;
  if (object.deleting) return 'being-deleted';
  const readServers = (): Promise<Games['servers']> => attempt(live.page(gameServers, deadline));
  const [first, installs] = await Promise.all([readServers(), attempt(live.all(controllers, deadline))]);
  const isOwn = ({ release }: Deployment): boolean =>
    release?.namespace === namespace && release?.name === object.release?.name;
  if (!surelyAgones && !isUnread(installs) && !installs.some(isOwn)) return 'foreign-hook';

  const names = unique([
    object.release?.namespace ?? namespace,
    ...seenIn(installs).map((each) => each.namespace),
  ]);
  const homes = await Promise.all(
    names.filter((name) => name !== undefined).map((name) => attempt(live.get(namespaces, deadline, name))),
  );
  const hosts = homes.filter((host): host is Namespace => host !== undefined && !isUnread(host));
  const isDown = noController(installs);

  // Otherwise Helm would remove the controller before it has released them.
  let servers = first;
  while (of === 'hook' && !isDown && allLeaving(servers) && timeLeft(deadline) > 3 * POLL_MS) {
    await sleep(POLL_MS);
    const next = await readServers();
    if (!isUnread(next)) servers = next;
  }
  const facts = {
    games: await readGames({ servers, noController: isDown }, cached, live, halfway(deadline)),
    hosts,
    // Argo CD marks no CRD as its own, and Helm no hook.
    owner: [object, ...seenIn(installs), ...(cached.cache(webhookKinds.validating)?.all() ?? [])].find(
      ({ name, owner }) => owner && name !== GUARD,
    )?.owner,
    unread: [servers, installs, ...homes].find(isUnread),
  };
  if (!namespace || atLeast(servers) === 0 || (allLeaving(servers) && !isDown)) return facts;
  const dependents = await readDependents(namespace, cached, live, deadline);
  return { ...facts, inventory: await readInventory(namespace, dependents, cached, live, halfway(deadline)) };
}

const allLeaving = (page: Games['servers']): boolean =>
  atLeast(page) > 0 && seenIn(page).every(({ leaving }) => leaving);
