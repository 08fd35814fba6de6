// `npm run soak`. docs/reliability.md describes the method.
import { setTimeout as sleep } from 'node:timers/promises';
import { FaultProxy } from '../test/sandbox/fault-proxy.js';
import { startSandbox } from '../test/sandbox/index.js';
import * as make from '../test/sandbox/objects.js';
import { denied } from '../test/support/cluster.js';
import { follow } from '../test/support/follow.js';
import { describeSetting, publish, table, whole } from './docs.js';
import { faultsFor } from './soak-faults.js';
import { writersFor } from './soak-writers.js';
import { median } from './statistics.js';

const MINUTES = 10;
/** A broken watch is retried within 10 s, so after this every verdict must be right again. */
const RECOVERY_MS = 11_000;

const sandbox = await startSandbox();
const { plane, api, agones, guard } = sandbox;
const proxy = await FaultProxy.start(plane);
let installs = 0;

async function installAgones() {
  await agones.install({ namespace: `agones-${++installs}` });
  for (const name of ['free', 'toggled', 'played']) await agones.addFleet('games', name);
  for (const name of ['owned', 'scaled', 'kept']) await agones.addFleet('games', name, { buffer: {} });
  await plane.must('kubectl annotate fleet kept --namespace games agones-guard/keep-replicas=true');
}

await installAgones();
await plane.apply(['empty', 'toggled'].map((name) => make.namespace(name)));
await guard.install({
  helm: 'helm',
  values: { matchMode: 'enforce', uninstallMode: 'enforce' },
  replicas: 0,
});
guard.kubeconfig = plane.writeKubeconfig('proxied', { tokenFile: guard.tokenFile }, proxy.url);
// So that the autoscaler's writes do reach the guard.
await guard.editWebhooks(() => ({ matchConditions: null }));
const [watched] = [await guard.addReplica(), await guard.addReplica()].map((replica) => replica.ignoreLog());
await guard.untilAnswering();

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
};
const end = performance.now() + MINUTES * 60_000;
const going = () => performance.now() < end;
let calmFrom = 0;

async function check(what, shouldBeDenied, send) {
  const sent = performance.now();
  const { status, text } = await send();
  const wasDenied = status === 403 && text.includes('agones-guard.internal');
  if (status !== 200 && !wasDenied) return; // The API server's own error.
  tally.verdicts++;
  tally.denials += Number(wasDenied);
  if (wasDenied === shouldBeDenied) return;
  const kind = wasDenied ? 'wrong' : sent > calmFrom ? 'missed' : 'missedInFault';
  tally[kind]++;
  if (kind !== 'missedInFault') console.error(`${kind}: ${what}: ${text.slice(0, 300)}`);
}

/** Scores a count that should have been kept, or a match that should have lasted. */
function record(kind, good, sent) {
  tally[kind]++;
  if (good) return;
  // While it fails open a count can land. A match is only ever deleted as a dry run, so none may be lost.
  if (kind === 'matches') tally.lost++;
  else tally[sent > calmFrom ? 'changed' : 'missedInFault']++;
}

let paused = false;
const rounds = new Set();
const writing = writersFor(api, check, record).map(async (write) => {
  for (let round = 0; going(); await sleep(100)) {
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
  await Promise.all(rounds);
  await follow(plane, await denied(plane, `kubectl delete namespace agones-${installs}`));
  await installAgones();
  paused = false;
}

const samples = [];
const sampling = (async () => {
  for (; going(); await sleep(2000)) {
    const [resident, descriptors] = await Promise.all(
      ['process_resident_memory_bytes', 'process_open_fds'].map((name) => watched.metric(name)),
    );
    samples.push({
      minute: MINUTES - (end - performance.now()) / 60_000,
      resident: resident / 2 ** 20,
      descriptors,
    });
  }
})();

const faults = Object.entries(faultsFor(sandbox, proxy, watched, moveAgones));
while (going()) {
  const [name, fault] = faults[tally.faults++ % faults.length];
  console.error(name);
  calmFrom = Infinity;
  await fault();
  calmFrom = performance.now() + RECOVERY_MS;
  await sleep(RECOVERY_MS + 4000);
}
await Promise.all([...writing, sampling]);

const between = (from, to, key) =>
  Math.round(
    median(samples.filter(({ minute }) => minute >= from && minute < to).map((sample) => sample[key])),
  );
const [memory, descriptors] = ['resident', 'descriptors'].map((key) => [
  between(2, 5, key),
  between(7, 10, key),
]);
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
  [`Lost matches, of ${whole(tally.matches)}`, tally.lost, tally.lost === 0 && tally.matches > 0],
  [
    `Counts that changed while no fault was in force, in ${whole(tally.kept)} writes to keep`,
    tally.changed,
    tally.changed === 0 && tally.kept > 0,
  ],
  ['Mistakes let through while no fault was in force', tally.missed, tally.missed === 0],
  [
    `Mistakes let through during the ${tally.faults} faults (it fails open)`,
    whole(tally.missedInFault),
    true,
  ],
  ['Resident MiB, minutes 2 to 5 and 7 to 10', memory.join(' and '), memory[1] <= memory[0] * 1.1],
  ['Open file descriptors, likewise', descriptors.join(' and '), descriptors[1] <= descriptors[0] + 8],
];
const cells = rows.map(([title, value, good]) => [title, `${value}${good ? '' : ' **failed**'}`]);
await publish(
  'reliability.md',
  'soak',
  `${await describeSetting(api)}\n\n${table(['Figure', 'Measured'], cells)}`,
);
await sandbox.stop();
proxy.stop();
process.exit(rows.every(([, , good]) => good) ? 0 : 1);
