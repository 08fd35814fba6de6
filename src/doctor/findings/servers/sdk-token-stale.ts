// A token names its ServiceAccount by UID, so a new account of the same name does not make an old pod's valid again.
import { fleetKey } from '../../../agones/fleets.js';
import { gameServers, isMatch, type GameServer } from '../../../agones/servers/game-servers.js';
import { describeMatches } from '../../../agones/games.js';
import type { ListedServer } from '../../../agones/servers/server-list.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { ifPermitted, isUnread, seenIn } from '../../../kubernetes/client/unread.js';
import { patch } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { serviceAccounts } from '../../../kubernetes/kinds/accounts.js';
import { pods } from '../../../kubernetes/kinds/pods.js';
import { duration } from '../../rendering/findings.js';
import type { Step } from '../../../output/message.js';
import { counted, fitted } from '../../../output/text.js';
import { flatEach, groupBy, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { setDetails } from '../../evidence/fleets.js';
import { isIdle, isOlderThan, objectOf } from '../../evidence/fleet-servers.js';
import { replaceIdle } from '../../evidence/shut-down.js';
import { sdkRole } from './sdk-account-missing.js';

/** The kubelet asks for a new token within the hour that one usually lasts, and in any case within a day. */
const [USUAL_MS, LONGEST_MS] = [3_600_000, 24 * 3_600_000];

export const sdkTokenStale: Diagnosis = {
  id: 'sdk-token-stale',
  async find(run) {
    const [all, sets, servers, role] = await Promise.all([
      run.fleets(),
      ifPermitted(run.inScope(setDetails)),
      run.servers(),
      sdkRole(run),
    ]);
    // A set has the template that its servers were made from. The Fleet's may have changed since.
    const accounts = new Map(
      (isUnread(sets) ? all : sets).map(({ namespace, name, podAccount }) => [
        fleetKey(namespace, name),
        podAccount,
      ]),
    );
    const groups = groupBy(
      servers.filter(({ leaving, state }) => !leaving && !['Error', 'Unhealthy'].includes(state)),
      ({ namespace, fleet, set }) =>
        `${namespace}/${accounts.get(fleetKey(namespace, (isUnread(sets) ? fleet : set) ?? '')) ?? role}`,
    );
    return flatEach([...groups], ([key, users]) => check(run, key, users));
  },
};

async function check(run: DoctorRun, key: string, users: ListedServer[]): Promise<Found[]> {
  const [namespace = '', name = ''] = key.split('/');
  const account = await run.get(serviceAccounts, name, namespace);
  // One that is missing is for `sdk-account-missing`.
  if (!account || isOlderThan(LONGEST_MS, Date.parse(account.created))) return [];
  const madeAt = Date.parse(account.created);
  const older = users.filter(({ createdAt }) => createdAt < madeAt);
  if (older.length === 0) return [];
  const read = await run.ifAllowed(`which pods run as ServiceAccount ${key}`, run.all(pods, namespace));
  const holders = new Set(
    namesOf(seenIn(read).filter((pod) => pod.account === name && pod.createdAt < madeAt)),
  );
  const stale = isUnread(read) ? older : older.filter((server) => holders.has(server.name));
  if (stale.length === 0) return [];
  if (isOlderThan(USUAL_MS, madeAt)) {
    run.note(
      `ServiceAccount ${key} was made again after ${counted(stale.length, 'GameServer')} had started. Their kubelets should have renewed their tokens by now, but that cannot be seen here.`,
      'renewed',
    );
    return [];
  }

  const byOwner = groupBy(stale, (server) =>
    server.set && server.fleet ? `Fleet/${namespace}/${server.fleet}` : objectOf('GameServer', server),
  );
  return [...byOwner].map(([object, servers]) => {
    const [idle, matches] = [servers.filter(isIdle), servers.filter(isMatch)];
    const { set, fleet, name: only } = servers[0] ?? {};
    const where = set && fleet ? { namespace, fleet } : { namespace, name: only };
    const condition = `(lt .metadata.creationTimestamp "${account.created}")`;
    return {
      severity: idle.length > 0 ? 'error' : 'warning',
      object,
      cause:
        `ServiceAccount ${name} was deleted and made again ${duration(Date.now() - madeAt)} ago, and ${counted(servers.length, 'server')} still ` +
        `${servers.length === 1 ? 'has' : 'have'} the old one's token. Their games run, but none of their SDK calls reaches Agones: a match that calls Shutdown() stays Allocated.`,
      steps: [...replaceIdle(idle, where, condition), ...endByHand(matches)],
      alike: idle.length > 0 ? 'idle' : 'matches',
    };
  });
}

/** Only a draft, since nothing here can tell when a match's players have left. */
function endByHand(matches: GameServer[]): Step[] {
  const [first] = matches;
  if (!first) return [];
  return [
    {
      text: [
        `Players can finish ${describeMatches(matches.length)} (${fitted(namesOf(matches), 80)}), but Agones will not learn that they have.`,
        'Shut each server down yourself once its players have left. This ends its match:',
      ],
      commands: [],
      drafts: [patch(one(gameServers, first), { status: { state: 'Shutdown' } })],
    },
  ];
}
