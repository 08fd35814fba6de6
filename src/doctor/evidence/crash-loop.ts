// Games that end soon after they start. Agones replaces their servers at once, so only Events show it.
import { isUnread, type Read } from '../../kubernetes/client/unread.js';
import { unique } from '../../collections.js';
import { isMatch, type GameServer } from '../../agones/servers/game-servers.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import type { Warning } from '../../kubernetes/kinds/warnings.js';
import type { Step } from '../../output/message.js';
import { clip, counted } from '../../output/text.js';
import { ageOf } from '../rendering/findings.js';
import type { DoctorRun } from '../run.js';
import { logOf } from './containers.js';
import { becameReady, creations, eventsNear, isRecent, serverWarnings, shutdowns } from './events.js';
import {
  isOlderThan,
  isReady,
  NORMAL_START_MS,
  type ServerGroup,
  type StartFailure,
} from './fleet-servers.js';

/** The servers of one lost node all fail within this time. */
const AT_ONCE_MS = 10_000;

export async function crashLoop(
  run: DoctorRun,
  { label, servers, wanted }: ServerGroup,
): Promise<StartFailure | undefined> {
  const sample = servers.findLast(({ set }) => set);
  const ready = servers.filter(isReady);
  if (!sample || wanted <= 0 || ready.some(({ createdAt }) => isOlderThan(NORMAL_START_MS, createdAt)))
    return undefined;

  const question =
    ready.length > 0
      ? 'whether games crash after they start'
      : `whether ${label}, which has no Ready server, is starting or crashing`;
  const recent = async (kind: Kind<Warning>): Promise<Read<Warning[]>> => {
    const events = await run.orNote(question, eventsNear(run, kind, sample));
    return isUnread(events) ? events : events.filter(isRecent);
  };
  const loop = (events: Warning[], code: string, what: string, how: string): StartFailure | undefined => {
    const [last, first] = [events[0], events.at(-1)];
    if (!last || !first || isOlderThan(NORMAL_START_MS, Date.parse(last.at))) return undefined;
    const count = unique(events.map(({ object }) => object)).length;
    const isSpreadOut = Date.parse(last.at) - Date.parse(first.at) >= AT_ONCE_MS;
    const exceedsSize = count > wanted;
    // A Fleet that still has Ready servers needs both signs, since some failures are normal.
    const isLoop = ready.length > 0 ? isSpreadOut && exceedsSize : isSpreadOut || exceedsSize;
    if (count < 3 || !isLoop) return undefined;
    const why =
      `${what}: ${counted(count, 'server')} ${how} in the last ${ageOf(Date.parse(first.at))}. ` +
      `The last Event says: ${clip(last.message, 400)}`;
    return { code, why, steps: [readLog(sample)], needsRepair: true };
  };

  const warnings = await recent(serverWarnings);
  if (isUnread(warnings)) return undefined;
  const unhealthy = warnings.filter(({ reason }) => reason === 'Unhealthy');
  const crashes = loop(
    unhealthy,
    'unhealthy',
    'a container crashes, or the game misses its health pings',
    'went Unhealthy',
  );
  if (crashes || ready.length > 0) return crashes;
  // Every match ends in a shutdown too, so shutdowns show a crash only where no server has been Ready at all.
  const started = await recent(becameReady);
  if (isUnread(started) || started.length > 0) return undefined;
  const ended = await recent(shutdowns);
  // While matches run, a shutdown may be the end of a long one, so only those of new servers count.
  const created = servers.some(isMatch) ? await recent(creations) : ended;
  if (isUnread(ended) || isUnread(created)) return undefined;
  const names = new Set(created.map(({ object }) => object));
  const exits = ended.filter(({ object }) => names.has(object));
  // One round of shutdowns may only be the idle servers of a drained node.
  const rounds = unique(exits.map(({ object }) => object)).length / wanted;
  return rounds >= 2 ? loop(exits, 'exits', 'its game exits before it is Ready', 'shut down') : undefined;
}

export function readLog(
  server: GameServer,
  container?: string,
  lead = "Read the game's log, and fix what keeps it from calling Ready() and Health():",
): Step {
  const after = server.set
    ? ['If that server has been replaced by then, use the name of another from its set.']
    : [];
  return { text: [lead], commands: [logOf(server, container)], after };
}
