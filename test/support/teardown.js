// Runs `teardown` with players arriving.
import { Players } from './players.js';

/** `work` runs it, however often. Matches end by themselves meanwhile, and this throws if one is cut short. */
export async function withPlayers(plane, namespace, work) {
  const players = await new Players(plane.api).join();
  const lost = await players.during(
    `kubectl wait fleets ${namespace ? `--namespace ${namespace}` : ''} replicas}=0`,
    work,
  );
  if (lost.length > 0) throw new Error(`teardown ended a match: ${lost.map(({ path }) => path)}`);
  await players.leave();
}
