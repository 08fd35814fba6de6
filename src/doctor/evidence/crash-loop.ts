// Games that end soon after they start. Agones replaces their servers at once, so only Events show it.
import { gameServers, isMatch, SET_LABEL, type GameServer } from '../../agones/servers/game-servers.js';
import { qualified } from '../../kubernetes/client/call.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { seenIn } from '../../kubernetes/client/unread.js';
import type { Warning } from '../../kubernetes/kinds/warnings.js';
import { inNamespace, kubectl, pipe } from '../../output/command.js';
import { duration } from '../rendering/findings.js';
import type { Step } from '../../output/message.js';
import { clip, counted, unique } from '../../output/text.js';
import type { DoctorRun } from '../run.js';
import { becameReady, eventsNear, serverWarnings, shutdowns } from './events.js';
import { isOlderThan, isReady, SLOW_MS, type ServerGroup, type StartFailure } from './fleet-servers.js';

const WINDOW_MS = 10 * 60_000;
/** The servers of one lost node all fail within this time. */
const AT_ONCE_MS = 10_000;

export async function crashLoop(
  run: DoctorRun,
  { label, servers, wanted }: ServerGroup,
): Promise<StartFailure | undefined> {
  const sample = servers.findLast(({ set }) => set);
  const ready = servers.filter(isReady);
  if (!sample || wanted <= 0 || ready.some(({ createdAt }) => isOlderThan(SLOW_MS, createdAt)))
    return undefined;

  const question =
    ready.length > 0
      ? 'whether games crash after they start'
      : `whether ${label}, which has no Ready server, is starting or crashing`;
  const recent = async (kind: Kind<Warning>): Promise<Warning[]> =>
    seenIn(await run.detail(question, await eventsNear(run, kind, sample))).filter(
      ({ at }) => !isOlderThan(WINDOW_MS, Date.parse(at)),
    );
  const loop = (events: Warning[], code: string, what: string, how: string): StartFailure | undefined => {
    const [last, first] = [events[0], events.at(-1)];
    if (!last || !first || isOlderThan(SLOW_MS, Date.parse(last.at))) return undefined;
    const count = unique(events.map(({ object }) => object)).length;
    const [goesOn, outnumbers] = [Date.parse(last.at) - Date.parse(first.at) >= AT_ONCE_MS, count > wanted];
    if (count < 3 || !(ready.length > 0 ? goesOn && outnumbers : goesOn || outnumbers)) return undefined;
    const why =
      `its game ${what}: ${counted(count, 'server')} ${how} in the last ${duration(Date.now() - Date.parse(first.at))}. ` +
      `The last Event says: ${clip(last.message, 400)}`;
    return { code, why, steps: [readLog(sample)] };
  };

  const unhealthy = (await recent(serverWarnings)).filter(({ reason }) => reason === 'Unhealthy');
  const crashes = loop(unhealthy, 'unhealthy', 'crashes, or misses its health pings', 'went Unhealthy');
  // Every match ends in a shutdown too, so these count only where no server has been Ready at all.
  if (crashes || ready.length > 0 || servers.some(isMatch) || (await recent(becameReady)).length > 0)
    return crashes;
  // One round of shutdowns may only be the idle servers of a drained node.
  const exits = await recent(shutdowns);
  const rounds = unique(exits.map(({ object }) => object)).length / wanted;
  return rounds >= 2 ? loop(exits, 'exits', 'exits before it is Ready', 'shut down') : undefined;
}

/** In a set, whichever server has taken its place by the time that this is pasted. */
export function readLog({ name, namespace, set }: GameServer): Step {
  const lead = "Read the game's log, and fix what keeps it from calling Ready() and Health()";
  const flags = [...inNamespace(namespace), '--all-containers', '--prefix', '--ignore-errors', '--tail=30'];
  if (!set) return { text: [`${lead}:`], commands: [kubectl('logs', name, ...flags)] };
  const first =
    '{{range .items}}{{if eq .status.state "Scheduled" "Ready"}}{{.metadata.name}}{{break}}{{end}}{{end}}';
  const oldest = kubectl(
    ...['get', qualified(gameServers.resource), ...inNamespace(namespace), `--selector=${SET_LABEL}=${set}`],
    ...['--sort-by=.metadata.creationTimestamp', `-o=go-template=${first}`],
  );
  const text = [`${lead}.`, 'If this prints nothing, the server has just been replaced, so repeat it:'];
  return { text, commands: [pipe(oldest, [['xargs', '-r', 'kubectl', 'logs', ...flags]])] };
}
