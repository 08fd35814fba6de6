// The ServiceAccounts that games run as.
import { ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { groupBy } from '../../collections.js';
import { isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { DoctorRun } from '../run.js';
import { loneServers, setServers } from './fleet-servers.js';
import { inCharge } from './install.js';

const SDK = 'agones-sdk';

/** The name of Agones's default ServiceAccount for games. Its ClusterRole has the same name. */
export async function sdkRole(run: DoctorRun): Promise<string> {
  const question = `whether Agones's account for games is still named ${SDK}`;
  const controllers = await run.orNote(question, ifPermitted(run.controllers()));
  return isUnread(controllers) ? SDK : (inCharge(controllers)?.env.SDK_SERVICE_ACCOUNT ?? SDK);
}

export interface AccountUse {
  namespace: string;
  account: string;
  /** The servers that run as the account. Empty if only a Fleet's template names it. */
  servers: GameServer[];
}

export async function accountsInUse(run: DoctorRun): Promise<AccountUse[]> {
  const [fleets, sets, lone, role] = await Promise.all([
    run.fleets(),
    setServers(run),
    loneServers(run),
    sdkRole(run),
  ]);
  const running = [
    ...lone.map((server) => ({ from: server, servers: [server] })),
    // A set has the template that its servers were made from. The Fleet's may have changed since.
    ...sets.map(({ set, owner, servers, isLeftOver }) => ({
      from: set ?? owner,
      servers: isLeftOver ? servers.filter(isMatch) : servers,
    })),
  ].flatMap(({ from, servers }) => {
    const withPods = servers.filter(({ leaving, isDev }) => !leaving && !isDev);
    return from && withPods.length > 0 ? { from, servers: withPods } : [];
  });
  const wanted = fleets.filter(({ deleting, template }) => !deleting && !template.isDev);
  const uses = [...running, ...wanted.map((from) => ({ from, servers: [] }))];
  return [...groupBy(uses, ({ from }) => `${from.namespace}/${from.podAccount ?? role}`).values()].map(
    (same) => ({
      namespace: same[0].from.namespace,
      account: same[0].from.podAccount ?? role,
      servers: same.flatMap(({ servers }) => servers),
    }),
  );
}
