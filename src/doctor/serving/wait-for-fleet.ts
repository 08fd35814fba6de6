// Follows one Fleet until its current template works, a cause is found that needs a repair, or the time is up.
import { setTimeout as sleep } from 'node:timers/promises';
import { unique } from '../../collections.js';
import { after, timeLeft, within } from '../../deadline.js';
import type { Api } from '../../kubernetes/client/client.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { currentSetOf, fleetServers } from '../evidence/fleet-servers.js';
import { setDetails } from '../evidence/fleets.js';
import { FLEET_CHECKS, fleetNotServing } from '../findings/servers/fleet-not-serving.js';
import type { Finding } from '../rendering/findings.js';
import { withinNamespace } from '../restricted-api.js';
import { DoctorRun, flatEach } from '../run.js';
import { fleetStates } from './fleet-states.js';
import { progressOf, type RolloutProgress } from './rollout-progress.js';
import { areCurrent, watchGames } from './watches.js';

/** How often the watches are looked at, and how often the Fleet is read live while one is broken. */
const [WATCHED_MS, LIVE_MS] = [200, 1000];
const DIAGNOSE_EVERY_MS = 5000;
/** A cause must stay for this long. By then the kubelet has tried a pull again, and a new node has been asked for. */
const CONFIRM_MS = 15_000;
/** How long a read may run past the timeout. */
const LAST_READ_MS = 10_000;

export interface Outcome {
  result: 'ready' | 'parked' | 'failed' | 'deleted' | 'timeout';
  /** The last that was seen of the Fleet. */
  progress: RolloutProgress;
  findings: Finding[];
}

interface WaitOptions {
  namespace: string;
  fleet: string;
  timeoutMs: number;
  onProgress: (text: string) => void;
}

/** Undefined if there is no such Fleet. Throws if it cannot be read at the start, or when the time is up. */
export async function waitForFleet(client: Api, options: WaitOptions): Promise<Outcome | undefined> {
  const { namespace, fleet, timeoutMs, onProgress } = options;
  const deadline = after(timeoutMs);
  const api = withinNamespace(client, namespace);
  const caches = watchGames(api, () => undefined, { namespace, fleet });
  const newRun = (): DoctorRun => new DoctorRun(api, namespace, namespace, fleet, caches);
  const inTime = <T>(read: Promise<T>): Promise<T> =>
    within(
      Math.max(deadline, after(0)) + LAST_READ_MS,
      read,
      () => new Error('the API server did not answer in time'),
    );

  let progress = await inTime(readProgress(newRun()));
  if (!progress) return undefined;
  const diagnosis = new RepeatedDiagnosis(newRun);
  let latest: Read<RolloutProgress | undefined> = progress;
  while (progress.state === 'waiting' && timeLeft(deadline) > 0) {
    if (diagnosis.isConfirmed) return { result: 'failed', progress, findings: diagnosis.findings };
    diagnosis.startIfDue();
    onProgress(isUnread(latest) ? `Trying again: ${latest.message}` : `Waiting for ${progress.text}`);
    await sleep(Math.min(areCurrent(caches) ? WATCHED_MS : LIVE_MS, timeLeft(deadline)));
    latest = await attempt(inTime(readProgress(newRun())));
    if (!latest) return { result: 'deleted', progress, findings: [] };
    if (!isUnread(latest)) progress = latest;
  }
  if (progress.state !== 'waiting') return { result: progress.state, progress, findings: [] };
  if (isUnread(latest)) throw new Error(latest.message);
  const findings = await attempt(inTime(findCauses(newRun())));
  return { result: 'timeout', progress, findings: isUnread(findings) ? diagnosis.findings : findings };
}

async function readProgress(run: DoctorRun): Promise<RolloutProgress | undefined> {
  // Only the sets tell one build from another, so being refused them is an error here.
  const [[each]] = await Promise.all([fleetServers(run), run.inScope(setDetails)]);
  const byStates = each && progressOf({ ...each, unreachable: new Map() }, Date.now());
  if (byStates?.state !== 'ready') return byStates;
  // The pods are not watched, so they are read only once the servers' states say that the wait is over.
  const [checked] = await fleetStates(run);
  return checked && progressOf(checked, Date.now());
}

/** The findings on the Fleet, each after its causes. */
async function findCauses(run: DoctorRun): Promise<Finding[]> {
  const [each] = await fleetServers(run);
  // Until Agones has made the new set, what fails is the previous build, which this deploy may be fixing.
  if (!each || !currentSetOf(each.fleet, each.sets)) return [];
  const withCauses = (finding: Finding): Finding[] => [
    ...(finding.causedBy ? withCauses(finding.causedBy) : []),
    finding,
  ];
  const found = await flatEach([...FLEET_CHECKS, fleetNotServing], (check) => run.findings(check));
  return unique(found.flatMap(withCauses));
}

/** Runs the checks in the background, so that a slow one never delays the answer. */
class RepeatedDiagnosis {
  findings: Finding[] = [];
  /** A cause that needs a repair is there now, and was there `CONFIRM_MS` ago. */
  isConfirmed = false;
  private dueAt = after(1000);
  private sightings: number[] = [];

  constructor(private readonly newRun: () => DoctorRun) {}

  startIfDue(): void {
    if (timeLeft(this.dueAt) > 0) return;
    this.dueAt = Infinity;
    void attempt(findCauses(this.newRun())).then((found) => {
      this.dueAt = after(DIAGNOSE_EVERY_MS);
      if (!isUnread(found)) this.record(found);
    });
  }

  /** A cause may be out of sight in between, while Agones replaces a failed server. */
  private record(found: Finding[]): void {
    this.findings = found;
    if (!found.some(({ needsRepair }) => needsRepair)) return;
    const now = performance.now();
    this.sightings = [...this.sightings.filter((time) => now - time < 3 * CONFIRM_MS), now];
    this.isConfirmed = this.sightings.some((time) => now - time >= CONFIRM_MS);
  }
}
