// Gathers what the rule needs. These requests are rare, so the GameServers are always read live.
import { setTimeout as sleep } from 'node:timers/promises';
import { readDependents, readEvidence, type Dependents } from '../../agones/dependents.js';
import { gameServers, type GameServer } from '../../agones/game-servers.js';
import { readGames, type Games } from '../../agones/games.js';
import { controllers } from '../../agones/parts.js';
import type { Page } from '../../cluster/kind.js';
import { Failures, type Cluster } from '../../cluster/reader.js';
import { timeLeft, type Deadline } from '../../deadline.js';
import type { Deployment } from '../../kubernetes/deployments.js';
import { namespaces, type Namespace } from '../../kubernetes/namespaces.js';
import { unique } from '../../output/text.js';
import type { Removal } from './removal.js';

export interface UninstallFacts {
  /** It is another chart's hook of the same name. */
  foreign?: boolean;
  /** Those of the whole cluster. Undefined if they were not read. */
  games?: Games;
  /** The namespaces that host Agones. The hook's own, or the CRD's release's, comes first. */
  hosts: Namespace[];
  /** For the order that the hook's denial gives. */
  dependents?: Dependents;
  failure?: string;
}

const POLL_MS = 200;

export async function gather(
  removal: Removal,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<UninstallFacts> {
  const { of, object, namespace, surelyAgones } = removal;
  if (object.deleting) return { hosts: [] };
  const failures = new Failures();
  const [first, installs] = await Promise.all([
    failures.attempt(live.page(gameServers, deadline)),
    failures.attempt(live.all(controllers, deadline)),
  ]);
  const isOwn = ({ release }: Deployment): boolean =>
    release?.namespace === namespace && release?.name === object.release?.name;
  if (!surelyAgones && installs && !installs.some(isOwn)) return { hosts: [], foreign: true };

  const names = unique([
    object.release?.namespace ?? namespace,
    ...(installs ?? []).map((each) => each.namespace),
  ]);
  const reads = names
    .filter((name) => name !== undefined)
    .map((name) => failures.attempt(live.get(namespaces, deadline, name)));
  const hosts = (await Promise.all(reads)).filter((host) => host !== undefined);
  const noController = installs?.every(({ available }) => !available) ?? false;

  // Otherwise Helm would remove the controller before it has released them.
  let servers = first;
  while (of === 'hook' && !noController && allLeaving(servers) && timeLeft(deadline) > 3 * POLL_MS) {
    await sleep(POLL_MS);
    servers = (await live.page(gameServers, deadline).catch(() => undefined)) ?? servers;
  }
  const [failure] = failures.messages;
  if (!servers) return { hosts, failure };
  const games = await readGames({ servers, noController }, cached, deadline, new Failures());
  if (!namespace || servers.total === 0 || (allLeaving(servers) && !noController))
    return { games, hosts, failure };
  const evidence = await readEvidence(namespace, cached, live, deadline);
  return { games, hosts, failure, dependents: await readDependents(namespace, evidence, cached, deadline) };
}

const allLeaving = (page?: Page<GameServer>): boolean =>
  page !== undefined && page.total > 0 && page.items.every(({ leaving }) => leaving);
