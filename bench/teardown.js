// `npm run bench:teardown`. docs/performance.md describes the method.
import { createInterface } from 'node:readline';
import { startSandbox, stepsIn } from '../test/sandbox/index.js';
import * as make from '../test/sandbox/objects.js';
import { eventually, start } from '../test/sandbox/processes.js';
import { denied } from '../test/support/cluster.js';
import { EVERY_RULE, inParallel } from './cluster.js';
import { describeSetting, table } from './docs.js';
import { timed } from './statistics.js';
import { seconds } from './units.js';

const [FLEETS, SERVERS_EACH] = [300, 10];
const LIMIT = { limitMs: 3_600_000 };

const { plane, api, agones, guard, stop } = await startSandbox();
await agones.install();
await guard.install(EVERY_RULE);

async function fill(namespace) {
  await agones.addNamespace(namespace);
  await inParallel(FLEETS, async (index) => {
    await api.create(make.fleet(namespace, `fleet-${index}`, SERVERS_EACH));
    await api.create(
      make.autoscaler(namespace, `fleet-${index}`, { minReplicas: SERVERS_EACH, maxReplicas: 20 }),
    );
  });
  const isFull = async () =>
    (await api.list(`/apis/agones.dev/v1/namespaces/${namespace}/fleets`)).every(
      ({ status }) => status?.readyReplicas === SERVERS_EACH,
    );
  await eventually('every Fleet is full', isFull, 600_000);
}

/** Starts `teardown`. `until` reads its output up to a line that matches. */
function launch(namespace) {
  const child = start('agones-guard', ['teardown', namespace, '--yes'], { env: plane.env });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async function until(pattern) {
    for (let line = await lines.next(); !pattern.test(line.value); line = await lines.next())
      if (line.done) throw new Error(`teardown ended without printing ${pattern}`);
  };
}

await fill('first');
let waited;
const own = await timed(async () => {
  const until = launch('first');
  for (let scaled = 0; scaled < FLEETS; scaled++) await until(/^scaled .* fleets /);
  waited = await timed(() => until(/^deleted /));
  await until(/^Removed /);
});
await fill('second');
const commands = stepsIn(await denied(plane, 'kubectl delete namespace second'));
const pasted = await timed(async () => {
  for (const command of commands) await plane.must(command, LIMIT);
});

await agones.addFleet('third', 'arena', { buffer: {} });
const match = await agones.allocate('third', 'arena');
const until = launch('third');
await until(/^waiting for 1 match/);
const noticed = await timed(() => Promise.all([agones.endMatch(match), until(/^deleted /)]));
await until(/^Removed /);

const rows = [
  ['The printed commands', '', seconds(pasted)],
  ['`teardown`', '', seconds(own)],
  ['Of that, waiting for Agones to remove the servers', '', seconds(waited)],
  ['Times faster', 'at least 5', (pasted / own).toFixed(1)],
  ["From the last match's end to its first deletion", 'at most 2 s', seconds(noticed)],
];
console.log(`${await describeSetting(plane)}\n\n${table(['Figure', 'Target', 'Measured'], rows)}`);
await stop();
