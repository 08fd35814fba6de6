// Looks for a match among the GameServers themselves, since a status lags.
import { autoscalerRefs } from '../../agones/autoscalers.js';
import { isCachedController, isController } from '../../agones/controller.js';
import {
  FLEET_LABEL,
  gameServers,
  gameServerSets,
  isMatch,
  SET_LABEL,
  type GameServer,
} from '../../agones/game-servers.js';
import { gamesOf, type Games } from '../../agones/games.js';
import { controllers } from '../../agones/parts.js';
import { ApiError } from '../../cluster/call.js';
import { labelled, wholePage, type Page } from '../../cluster/kind.js';
import { overrideIn, type Override } from '../../cluster/metadata.js';
import { Failures, type Cluster } from '../../cluster/reader.js';
import type { Deadline } from '../../deadline.js';
import { namespaces } from '../../kubernetes/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { exemption, type GameDeletion } from './deletion.js';

export interface MatchFacts {
  byController?: boolean;
  /** What the deletion would take. Undefined unless that includes a match. */
  games?: Games;
  namespaceOverride?: Override;
  failure?: string;
}

export async function gather(
  deletion: GameDeletion,
  cluster: Cluster,
  deadline: Deadline,
): Promise<MatchFacts> {
  if (exemption(deletion)) return {};
  const { kind, object, user, keptBy } = deletion;
  if (isCachedController(user, cluster)) return { byController: true };

  const [own, others] = [new Failures(), new Failures()];
  const [servers, namespace, byController, scalers = [], installs] = await Promise.all([
    kind === 'GameServer' ? wholePage([]) : own.attempt(serversWithMatch(deletion, cluster, deadline)),
    others.attempt(cluster.live.get(namespaces, deadline, object.namespace)),
    others.attempt(isController(user, cluster, deadline)),
    // These two only shape the steps.
    cluster.cached.all(autoscalerRefs, deadline).catch(() => undefined),
    cluster.cached.all(controllers, deadline).catch(() => undefined),
  ]);
  if (!servers) return { byController, failure: own.messages[0] };
  const noController = installs?.every(({ available }) => !available) ?? false;
  return {
    byController,
    games: gamesOf({ ...object, name: keptBy ?? object.name }, scalers, servers, noController),
    namespaceOverride: namespace && overrideIn(namespace, ALLOW_DELETION),
    failure: others.messages[0],
  };
}

/** Some of the servers that would go. Undefined if none of them has a match. */
async function serversWithMatch(
  { kind, object }: GameDeletion,
  { cached, live }: Cluster,
  deadline: Deadline,
): Promise<Page<GameServer> | undefined> {
  const { name, namespace } = object;
  const selector = `${kind === 'Fleet' ? FLEET_LABEL : SET_LABEL}=${name}`;
  const servers = labelled(gameServers, selector);
  const [page, sets] = await Promise.all([
    cached.page(servers, deadline, namespace),
    kind === 'Fleet' ? cached.page(labelled(gameServerSets, selector), deadline, namespace) : undefined,
  ]);
  // An empty page has been confirmed live.
  if (page.total === 0) return undefined;
  // An orphan keeps its labels, but no deletion reaches it.
  const orphaned = sets?.items.filter(({ fleet }) => fleet !== name).map((set) => set.name) ?? [];
  const goes = ({ set }: GameServer): boolean => set !== undefined && !orphaned.includes(set);
  const endsMatch = (server: GameServer | undefined): boolean =>
    server !== undefined && isMatch(server) && goes(server);
  const own = { ...page, items: page.items.filter(goes) };

  if (!page.complete && object.matches > 0) return own;
  const seen = page.items.find(endsMatch);
  if (seen && endsMatch(await live.get(gameServers, deadline, seen.name, namespace))) return own;

  // The API server's cache may be a moment behind, so an answer of "none" is checked for as long as there is time.
  const found = await live.find(servers, deadline, namespace, endsMatch).catch((error: unknown) => {
    if (page.complete && error instanceof ApiError && error.problem === 'timeout') return undefined;
    throw error;
  });
  return found && { items: [found], total: page.total, complete: false };
}
