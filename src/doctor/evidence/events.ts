// The Events about a server, its pod, and the others of its set, which may have gone since.
import type { GameServer } from '../../agones/servers/game-servers.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { ifPermitted, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { latestFirst, warnings, type Warning } from '../../kubernetes/kinds/warnings.js';
import { groupBy, type DoctorRun } from '../run.js';

const where = (fieldSelector: string): Kind<Warning> => ({ ...warnings, selectors: { fieldSelector } });

export const serverWarnings = where('type=Warning,involvedObject.kind=GameServer');
export const podWarnings = where('type=Warning,involvedObject.kind=Pod');
export const shutdowns = where('reason=Shutdown,involvedObject.kind=GameServer');
export const becameReady = where('reason=Ready,involvedObject.kind=GameServer');

/** What the cluster autoscaler and Karpenter say of a pod for which a node is on its way. */
export const SCALE_UPS = [where('reason=TriggeredScaleUp'), where('reason=Nominated')];

/** Kubernetes cuts a generated name's start to 58 characters, and adds 5. */
const stemOf = (name: string): string => name.slice(0, name.length < 63 ? name.lastIndexOf('-') + 1 : 58);

/** About this object and the others of its set, latest first. */
export async function eventsNear(
  run: DoctorRun,
  kind: Kind<Warning>,
  { namespace, name }: GameServer,
): Promise<Read<Warning[]>> {
  const index = await run.once(kind, 'by stem', () =>
    ifPermitted(
      run
        .inScope(kind)
        .then((all) =>
          groupBy(all.toSorted(latestFirst), (each) => `${each.namespace}/${stemOf(each.object)}`),
        ),
    ),
  );
  return isUnread(index) ? index : (index.get(`${namespace}/${stemOf(name)}`) ?? []);
}
