// A server whose game never calls Shutdown() stays Allocated for ever, and holds up every drain.
import { groupBy } from '../../collections.js';
import { describeMatches } from '../../agones/games.js';
import { isMatch } from '../../agones/servers/game-servers.js';
import { someOf } from '../../output/text.js';
import { isOlderThan, loneServers, oldestMatch, setServers } from '../evidence/fleet-servers.js';
import type { DoctorRun } from '../run.js';

const IMPLAUSIBLE_MS = 24 * 3_600_000;

export async function noteOldMatches(run: DoctorRun): Promise<void> {
  // A game that saves to a claim is a lasting world, which is meant to stay Allocated.
  const inSets = (await setServers(run)).flatMap(({ set, servers }) => (set?.mounts.length ? [] : servers));
  const lone = (await loneServers(run)).filter(({ mounts }) => mounts.length === 0);
  const old = [...inSets, ...lone]
    .filter((server) => isMatch(server) && isOlderThan(IMPLAUSIBLE_MS, server.matchSince))
    .sort((a, b) => a.matchSince - b.matchSince);
  const byOwner = groupBy(old, ({ namespace, fleet }) =>
    fleet ? `Fleet ${namespace}/${fleet}` : `Namespace ${namespace}`,
  );
  for (const [owner, servers] of byOwner) {
    const names = servers.map(({ name }) => name);
    run.note(
      `${owner} has ${describeMatches(servers.length)} older than a day: GameServer ${someOf(names, 5)}. ` +
        `The oldest began ${oldestMatch(servers)} ago. If its players have left, the game did not call Shutdown(), and it holds up every drain.`,
      'old-match',
    );
  }
}
