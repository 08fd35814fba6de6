// Servers that crashed, or whose pods were evicted or preempted, in the last minutes. Only their Events are left.
import { groupBy } from '../../collections.js';
import { latestFirst } from '../../kubernetes/kinds/warnings.js';
import { clip } from '../../output/text.js';
import { allocations, incidents, isRecent, pathOf } from '../evidence/events.js';
import { ageOf } from '../rendering/findings.js';
import type { DoctorRun } from '../run.js';

/** The Events by which the scheduler, the kubelet and the node controller take a pod away. */
const TAKEN = ['Preempted', 'Preempting', 'Evicted', 'TaintManagerEviction'];

export async function noteLostServers(run: DoctorRun): Promise<void> {
  const all = await run.inScope(incidents);
  const unhealthy = all.filter(({ kind, reason }) => kind === 'GameServer' && reason === 'Unhealthy');
  const taken = all.filter(({ kind, reason }) => kind === 'Pod' && TAKEN.includes(reason));
  // A pod's Event says why. Agones's says only that the pod has gone.
  const losses = [...taken.sort(latestFirst), ...unhealthy].filter(
    (event) => isRecent(event) && (!run.fleet || event.object.startsWith(`${run.fleet}-`)),
  );
  if (losses.length === 0) return;

  const played = new Set((await run.inScope(allocations)).map(pathOf));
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
