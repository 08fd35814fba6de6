// Watch-fed copies of the games, so that a command that asks again and again lists them only once.
import { autoscalers } from '../../agones/autoscalers.js';
import { FLEET_LABEL } from '../../agones/servers/game-servers.js';
import { listedServers } from '../../agones/servers/server-list.js';
import { Cache } from '../../kubernetes/client/cache.js';
import { hasStatus } from '../../kubernetes/client/call.js';
import type { Api } from '../../kubernetes/client/client.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { nodes } from '../../kubernetes/kinds/nodes.js';
import { fleetDetails, setDetails } from '../evidence/fleets.js';
import type { Caches } from '../run.js';

/** Watches one Fleet, or else the whole cluster, until the process ends. A broken watch is started again, unless it is forbidden. */
export function watchGames(
  api: Api,
  onBreak: (error: unknown) => void,
  only?: { namespace: string; fleet: string },
): Caches {
  const byLabel = only && { labelSelector: `${FLEET_LABEL}=${only.fleet}` };
  const selectorsByKind = new Map<Kind<unknown>, Record<string, string> | undefined>([
    [fleetDetails, only && { fieldSelector: `metadata.name=${only.fleet}` }],
    [setDetails, byLabel],
    [listedServers, byLabel],
    [autoscalers, undefined],
  ]);
  if (!only) selectorsByKind.set(nodes, undefined);

  const caches: Caches = new Map();
  for (const [kind, selectors] of selectorsByKind) {
    const cache = new Cache(api, { ...kind, selectors }, undefined, only?.namespace);
    const stop = new AbortController();
    void cache.run(stop.signal, (error) => {
      // Each retry begins with a whole list, which costs more than the live reads that take the watch's place.
      if (hasStatus(error, 403)) stop.abort();
      onBreak(error);
    });
    caches.set(kind, cache);
  }
  return caches;
}

export const areCurrent = (caches: Caches): boolean => [...caches.values()].every(({ current }) => current);
