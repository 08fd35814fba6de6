// A token names its ServiceAccount by UID, so a new account of the same name does not make an old pod's valid again.
import { groupBy } from '../../../collections.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { isAccountName, serviceAccounts } from '../../../kubernetes/kinds/accounts.js';
import { pods } from '../../../kubernetes/kinds/pods.js';
import { counted } from '../../../output/text.js';
import { accountsInUse, type AccountUse } from '../../evidence/accounts.js';
import { isIdle, isOlderThan, objectOf } from '../../evidence/fleet-servers.js';
import { endByHand, replaceIdle } from '../../evidence/shut-down.js';
import { ageOf } from '../../rendering/findings.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';

/** The kubelet asks for a new token within the hour that one usually lasts, and in any case within a day. */
const [USUAL_MS, LONGEST_MS] = [3_600_000, 24 * 3_600_000];

export const sdkTokenStale: Diagnosis = {
  id: 'sdk-token-stale',
  find: async (run) => flatEach(await accountsInUse(run), (use) => check(run, use)),
};

async function check(
  run: DoctorRun,
  { namespace, account: name, servers: users }: AccountUse,
): Promise<Found[]> {
  const key = `${namespace}/${name}`;
  const account = isAccountName(name) && (await run.get(serviceAccounts, name, namespace));
  // `sdk-account-missing` reports an account that does not exist.
  if (!account || isOlderThan(LONGEST_MS, Date.parse(account.created))) return [];
  const madeAt = Date.parse(account.created);
  const older = users.filter(
    ({ createdAt, state }) => createdAt < madeAt && !['Error', 'Unhealthy'].includes(state),
  );
  if (older.length === 0) return [];
  const read = await run.orNote(
    `which pods run as ServiceAccount ${key}`,
    ifPermitted(run.all(pods, namespace)),
  );
  const holders =
    !isUnread(read) && new Set(namesOf(read.filter((pod) => pod.account === name && pod.createdAt < madeAt)));
  const stale = holders ? older.filter((server) => holders.has(server.name)) : older;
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
    return {
      severity: idle.length > 0 ? 'error' : 'warning',
      object,
      cause:
        `ServiceAccount ${name} was deleted and made again ${ageOf(madeAt)} ago, and ${counted(servers.length, 'server')} still ` +
        `${servers.length === 1 ? 'has' : 'have'} the old one's token. Their games run, but none of their SDK calls reaches Agones: a match that calls Shutdown() stays Allocated.`,
      steps: [...replaceIdle(idle), ...endByHand(matches)],
      alike: idle.length > 0 ? 'idle' : 'matches',
    };
  });
}
