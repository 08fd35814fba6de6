// Servers that went in the last minutes without being asked to. Only their Events are left.
import type { Kind } from '../../kubernetes/client/kind.js';
import { latestFirst, type Warning } from '../../kubernetes/kinds/warnings.js';
import { clip } from '../../output/text.js';
import { allocations, isRecent, pathOf, podIncidents, serverWarnings } from '../evidence/events.js';
import { ageOf } from '../rendering/findings.js';
import { groupBy, type DoctorRun } from '../run.js';

/** The Events by which the scheduler, the kubelet and the node controller take a pod away. */
const TAKEN = ['Preempted', 'Preempting', 'Evicted', 'TaintManagerEviction'];

export async function noteLostServers(run: DoctorRun): Promise<void> {
  const read = (kind: Kind<Warning>): Promise<Warning[]> =>
    run.detailList('which servers were lost recently', run.inScope(kind));
  const [ofServers, ofPods] = await Promise.all([read(serverWarnings), read(podIncidents)]);
  const unhealthy = ofServers.filter(({ reason }) => reason === 'Unhealthy');
  const taken = ofPods.filter(({ reason }) => TAKEN.includes(reason));
  // A pod's Event says why. Agones's says only that the pod has gone.
  const losses = [...taken.sort(latestFirst), ...unhealthy].filter(
    (event) => isRecent(event) && (!run.fleet || event.object.startsWith(`${run.fleet}-`)),
  );
  if (losses.length === 0) return;

  const played = new Set((await read(allocations)).map(pathOf));
  const running = new Set(
    (await run.servers())
      .filter(({ state, leaving }) => !leaving && state !== 'Unhealthy')
      .map(({ namespace, name }) => `${namespace}/${name}`),
  );
  for (const [path, events] of groupBy(losses, pathOf)) {
    const [{ reason, message, at }] = events;
    const isServer = played.has(path) || events.some((event) => event.reason === 'Unhealthy');
    if (!isServer || running.has(path)) continue;
    const which = played.has(path) ? 'A match may have been lost' : 'A server was lost';
    run.note(
      `${which} ${ageOf(Date.parse(at))} ago: GameServer ${path}. Its Event says: ${clip(`${reason}: ${message}`, 300)}`,
      which,
    );
  }
}
