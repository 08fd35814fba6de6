// The Events about a server, its pod, and the other servers of its set, including those that have been deleted.
import { stringAt } from '../../kubernetes/client/metadata.js';
import { EVENT_USER } from '../../names.js';
import { groupBy } from '../../collections.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { attempt, ifPermitted, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { latestFirst, warnings, type Warning } from '../../kubernetes/kinds/warnings.js';
import type { DoctorRun } from '../run.js';
import { isOlderThan } from './fleet-servers.js';

const where = (fieldSelector: string): Kind<Warning> => ({ ...warnings, selectors: { fieldSelector } });

export const serverWarnings = where('type=Warning,involvedObject.kind=GameServer');
export const creations = where('reason=Creating,involvedObject.kind=GameServer');
export const shutdowns = where('reason=Shutdown,involvedObject.kind=GameServer');
export const becameReady = where('reason=Ready,involvedObject.kind=GameServer');
export const allocations = where('reason=Allocated,involvedObject.kind=GameServer');

const OF_EVERY_POD = ['Scheduled', 'Pulling', 'Pulled', 'Created', 'Started', 'Killing'];
const OF_EVERY_SERVER = ['PortAllocation', 'Creating', 'RequestReady', 'Ready', 'Allocated', 'Shutdown'];
const OF_EVERY_SET = ['SuccessfulCreate', 'SuccessfulDelete'];

/** Every Event except the routine ones. Each list costs the API server a pass over all Events, so a healthy run makes only this one. */
export const incidents: Kind<Warning & { deniedUser?: string }> = {
  ...where(
    [...OF_EVERY_POD, ...OF_EVERY_SERVER, ...OF_EVERY_SET].map((reason) => `reason!=${reason}`).join(),
  ),
  parse(raw: RawObject) {
    const event = warnings.parse(raw);
    return event && { ...event, deniedUser: stringAt(raw.metadata.annotations, EVENT_USER) };
  },
};

export const RECENT_MS = 10 * 60_000;
export const isRecent = ({ at }: Warning): boolean => !isOlderThan(RECENT_MS, Date.parse(at));

export const pathOf = ({ namespace, object }: Warning): string => `${namespace}/${object}`;

/** The prefix that a set's servers share. Kubernetes cuts a `generateName` to 58 characters, and adds 5. */
const prefixOf = (name: string): string => name.slice(0, name.length < 63 ? name.lastIndexOf('-') + 1 : 58);

/** The Events about this server and the other servers of its set, the latest first. */
export async function eventsNear(
  run: DoctorRun,
  kind: Kind<Warning>,
  { namespace, name }: GameServer,
): Promise<Read<Warning[]>> {
  const index = await run.once(kind, 'by prefix', () =>
    ifPermitted(
      run
        .inScope(kind)
        .then((all) =>
          groupBy(all.toSorted(latestFirst), (each) => `${each.namespace}/${prefixOf(each.object)}`),
        ),
    ),
  );
  return isUnread(index) ? index : (index.get(`${namespace}/${prefixOf(name)}`) ?? []);
}

/** The matches that were allocated once more in the last minutes, without having been Ready in between. */
export async function allocatedAgain<T extends GameServer>(run: DoctorRun, matches: T[]): Promise<Read<T[]>> {
  if (matches.length === 0) return [];
  const read = run.once(allocatedAgain, '', async () => {
    const repeated = async (kind: Kind<Warning>): Promise<Warning[]> =>
      (await run.inScope(kind)).filter(({ count }) => count > 1);
    const paths = new Set((await repeated(allocations)).filter(isRecent).map(pathOf));
    if (paths.size > 0) for (const event of await repeated(becameReady)) paths.delete(pathOf(event));
    return paths;
  });
  const again = await run.orNote('which servers are still being allocated', attempt(read));
  if (isUnread(again)) return again;
  return matches.filter(({ namespace, name }) => again.has(`${namespace}/${name}`));
}
