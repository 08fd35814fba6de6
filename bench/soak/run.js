// `npm run soak`. docs/reliability.md describes the method.
import { setTimeout as sleep } from 'node:timers/promises';
import { FaultProxy } from '../../test/sandbox/fault-proxy.js';
import { startSandbox } from '../../test/sandbox/index.js';
import * as make from '../../test/sandbox/objects.js';
import { denied } from '../../test/support/cluster.js';
import { follow } from '../../test/support/follow.js';
import { describeSetting, publish, table } from '../report/publish.js';
import { options, refuse, scaled } from '../options.js';
import { NODES, nodeWritersFor } from './drains.js';
import { faultsFor } from './faults.js';
import { fleetDeletersFor } from './fleets.js';
import { writersFor } from './writers.js';
import { median } from '../statistics.js';
import { whole } from '../report/units.js';

const MINUTES = Number(options.minutes ?? scaled(10, 1));
if (!(MINUTES > 0 && MINUTES < Infinity))
  refuse(`--minutes takes a number above 0, not "${options.minutes}".`);
const QUICK_FAULTS = ['reads hang', 'one replica is killed and the other frozen', 'the API server restarts'];
/** A broken watch is retried within 10 s, so after this every verdict must be right again. */
const RECOVERY_MS = 11_000;
/** The API server closes an idle connection after 90 s. */
const IDLE_MS = scaled(110_000, 1000);

const sandbox = await startSandbox();
const { plane, api, agones, guard } = sandbox;
const setting = await describeSetting(plane);
const proxy = await FaultProxy.start(plane);
let installs = 0;

async function installAgones() {
  await agones.install({ namespace: `agones-${++installs}` });
  await agones.addNodes(NODES);
  for (const name of ['free', 'toggled', 'quiet']) await agones.addFleet('games', name);
  await agones.addFleet('games', 'played', { replicas: 6 });
  for (const name of ['owned', 'scaled', 'kept']) await agones.addFleet('games', name, { buffer: {} });
  await plane.must('kubectl annotate fleet kept --namespace games agones-guard/keep-replicas=true');
}

await installAgones();
await plane.apply(['empty', 'toggled'].map((name) => make.namespace(name)));
await guard.install({ helm: 'helm', replicas: 0 });
guard.kubeconfig = plane.writeKubeconfig('proxied', { tokenFile: guard.tokenFile }, proxy.url);
// So that the autoscaler's writes do reach the guard.
await guard.editWebhooks((name) => (/^(fleets|keep)\./.test(name) ? { matchConditions: null } : {}));
const [watched] = [await guard.addReplica(), await guard.addReplica()].map((replica) => replica.ignoreLog());
await guard.untilAnswering();

/** Under load, two pools of connections rise and fall by dozens. At rest, only a leak stays. */
async function descriptorsAtRest() {
  let fewest = Infinity;
  for (const until = performance.now() + IDLE_MS; performance.now() < until; await sleep(2000))
    fewest = Math.min(fewest, await watched.metric('process_open_fds'));
  return fewest;
}

await watched.untilCached();
const openBefore = await descriptorsAtRest();

const tally = {
  verdicts: 0,
  denials: 0,
  wrong: 0,
  missedInFault: 0,
  missed: 0,
  faults: 0,
  kept: 0,
  changed: 0,
  matches: 0,
  lost: 0,
  heldInFault: 0,
  drains: 0,
  podsDeleted: 0,
  fleetsDeleted: 0,
  fleetsDeletedInFault: 0,
  fleetMatches: 0,
  fleetsLeft: 0,
  brokenFaults: 0,
};
const began = performance.now();
const minutesSoFar = () => (performance.now() - began) / 60_000;
let going = true;
let calmFrom = 0;

/** Says whether the request passed. With `mayWait`, "try again" is a right answer at any time. */
async function check(what, shouldBeDenied, send, { mayWait = false } = {}) {
  const sent = performance.now();
  const { status, text } = await send();
  const passed = status < 300;
  if (!passed && !([403, 429].includes(status) && text.includes('agones-guard.internal'))) return false;
  tally.verdicts++;
  tally.denials += Number(status === 403);
  if (passed !== shouldBeDenied || (status === 429 && mayWait)) return passed;
  const calm = sent > calmFrom;
  const kind = passed
    ? calm
      ? 'missed'
      : 'missedInFault'
    : status === 403 || calm
      ? 'wrong'
      : 'heldInFault';
  tally[kind]++;
  if (!kind.endsWith('InFault')) console.error(`${kind}: ${what}: ${text.slice(0, 300)}`);
  return passed;
}

/** Scores a count that should have been kept, or a match that should have lasted. */
function record(kind, good, sent) {
  tally[kind]++;
  if (good) return;
  // While it fails open a count can land. No match may be lost even then: its deletions are dry runs, and
  // Agones's disruption budget refuses its eviction.
  if (kind === 'matches') tally.lost++;
  else tally[sent > calmFrom ? 'changed' : 'missedInFault']++;
}

let paused = false;
const rounds = new Set();
const writers = [
  ...writersFor(api, check, record),
  ...nodeWritersFor(api, check, tally),
  ...fleetDeletersFor(api, tally, () => calmFrom === Infinity),
];
const writing = writers.map(async (write) => {
  for (let round = 0; going; await sleep(100)) {
    if (paused) continue;
    // With the API server away, a round fails and the next starts afresh.
    const work = write(round++).catch(() => {});
    rounds.add(work);
    await work;
    rounds.delete(work);
  }
});

/** The writers have no Fleets meanwhile, so they wait. */
async function moveAgones() {
  paused = true;
  try {
    await Promise.all(rounds);
    await follow(plane, await denied(plane, `kubectl delete namespace agones-${installs}`));
    await installAgones();
  } finally {
    paused = false;
  }
}

const samples = [];
const sampling = (async () => {
  for (; going; await sleep(2000)) {
    const resident = (await watched.metric('process_resident_memory_bytes')) / 2 ** 20;
    samples.push({ minute: minutesSoFar(), resident });
  }
})();

const allFaults = faultsFor(sandbox, proxy, watched, moveAgones, () => `agones-${installs}`);
const faults = options.quick
  ? QUICK_FAULTS.map((name) => [name, allFaults[name]])
  : Object.entries(allFaults);
// Each fault has a turn, however short the run.
while (minutesSoFar() < MINUTES || tally.faults < faults.length) {
  const [name, fault] = faults[tally.faults++ % faults.length];
  console.error(name);
  calmFrom = Infinity;
  await fault().catch((error) => {
    tally.brokenFaults++;
    console.error(`the fault itself failed: ${error.message}`);
  });
  calmFrom = performance.now() + RECOVERY_MS;
  await sleep(RECOVERY_MS + 4000);
}
going = false;
const minutes = minutesSoFar();
await Promise.all([...writing, sampling]);

const openAfter = await descriptorsAtRest();

const between = (from, to) => {
  const some = samples.filter(({ minute }) => minute >= from * minutes && minute < to * minutes);
  return Math.round(median(some.map(({ resident }) => resident)));
};
const memory = [between(0.2, 0.5), between(0.7, 1)];
const heldUp = agones.deniedWrites();
const rows = [
  [
    `Wrong denials, in ${whole(tally.verdicts)} requests with ${whole(tally.denials)} denials`,
    tally.wrong,
    tally.wrong === 0 && tally.denials > 0,
  ],
  [
    `Denied requests of the controller, whose autoscaler wrote ${whole(agones.scaleWrites.length)} times`,
    heldUp,
    heldUp === 0 && agones.scaleWrites.length > 0,
  ],
  [
    `Lost matches, of ${whole(tally.matches + tally.fleetMatches)}, with ${whole(tally.fleetMatches)} on deleted Fleets`,
    tally.lost,
    tally.lost === 0 && tally.matches > 0 && tally.fleetMatches > 0,
  ],
  [
    `Deleted Fleets that stayed Terminating or left something behind, of ${tally.fleetsDeleted}, with ${tally.fleetsDeletedInFault} deleted during a fault`,
    tally.fleetsLeft,
    tally.fleetsLeft === 0 && tally.fleetsDeleted > 0,
  ],
  ['Drains that finished', whole(tally.drains), tally.drains > 0],
  ['Pods of idle servers that were deleted', whole(tally.podsDeleted), tally.podsDeleted > 0],
  [
    `Counts that changed while no fault was in force, in ${whole(tally.kept)} writes to keep`,
    tally.changed,
    tally.changed === 0 && tally.kept > 0,
  ],
  ['Mistakes let through while no fault was in force', tally.missed, tally.missed === 0],
  [`Mistakes let through during the ${tally.faults} faults`, whole(tally.missedInFault), true],
  ['Harmless deletions that were told to try again during those faults', whole(tally.heldInFault), true],
  ...(tally.brokenFaults > 0 ? [['Faults that could not be made or undone', tally.brokenFaults, false]] : []),
  ['Memory in MiB, early and late in the run', memory.join(' and '), memory[1] <= memory[0] * 1.1],
  [
    'Open file descriptors at rest, before and after the run',
    `${openBefore} and ${openAfter}`,
    // A quick run does not wait for idle connections to close.
    options.quick || (openAfter > 0 && openAfter <= openBefore),
  ],
];
const cells = rows.map(([title, value, good]) => [title, `${value}${good ? '' : ' **failed**'}`]);
await publish(
  'reliability.md',
  'soak',
  `${table([`In ${minutes.toFixed(1)} minutes`, 'Measured'], cells)}\n\n${setting}`,
);
await sandbox.stop();
proxy.stop();
process.exit(rows.every(([, , good]) => good) ? 0 : 1);
