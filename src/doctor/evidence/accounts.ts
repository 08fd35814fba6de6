// The ServiceAccounts that games run as.
import { fleetDetails } from './fleets.js';
import { ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { groupBy } from '../../collections.js';
import { isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { DoctorRun } from '../run.js';
import { isIdle, loneServers, setServers } from './fleet-servers.js';
import { activeController } from './install.js';

const SDK = 'agones-sdk';

/** The name of Agones's default ServiceAccount for games. Its ClusterRole has the same name. */
export async function sdkRole(run: DoctorRun): Promise<string> {
  const question = `whether Agones's account for games is still named ${SDK}`;
  const controllers = await run.orNote(question, ifPermitted(run.controllers()));
  return isUnread(controllers) ? SDK : (activeController(controllers)?.env.SDK_SERVICE_ACCOUNT ?? SDK);
}

export interface AccountUse {
  namespace: string;
  account: string;
  /** The servers that run as the account. Empty if only a Fleet's template names it. */
  servers: GameServer[];
  /** Only matches of a deleted Fleet or of an old template run as the account, so no new server needs it. */
  isRetired: boolean;
}

export async function accountsInUse(run: DoctorRun): Promise<AccountUse[]> {
  const [fleets, sets, lone, role] = await Promise.all([
    run.fleets(),
    setServers(run),
    loneServers(run),
    sdkRole(run),
  ]);
  const running = [
    ...lone.map((server) => ({ from: server, servers: [server], isRetired: false })),
    // A set has the template that its servers were made from. The Fleet's may have changed since.
    ...sets.map(({ set, owner, servers, isLeftOver }) => ({
      from: set ?? owner,
      servers: isLeftOver ? servers.filter(isMatch) : servers,
      isRetired: isLeftOver || (owner?.kind === 'Fleet' && !servers.some(isIdle)),
    })),
  ].flatMap(({ from, servers, isRetired }) => {
    const withPods = servers.filter(({ leaving, isDev }) => !leaving && !isDev);
    return from && withPods.length > 0 ? { from, servers: withPods, isRetired } : [];
  });
  // With --fleet, another Fleet may still name the account.
  const accountOf = (game: { namespace: string; podAccount?: string }): string =>
    `${game.namespace}/${game.podAccount ?? role}`;
  const named = new Set((await run.inScope(fleetDetails)).filter(({ deleting }) => !deleting).map(accountOf));
  const wanted = fleets.filter(({ deleting, template }) => !deleting && !template.isDev);
  const uses = [...running, ...wanted.map((from) => ({ from, servers: [], isRetired: false }))];
  return [...groupBy(uses, ({ from }) => accountOf(from))].map(([key, same]) => ({
    namespace: same[0].from.namespace,
    account: same[0].from.podAccount ?? role,
    servers: same.flatMap(({ servers }) => servers),
    isRetired: !named.has(key) && same.every(({ isRetired }) => isRetired),
  }));
}
