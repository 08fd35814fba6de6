// `npm run bench:input`, on Linux. docs/reliability.md describes the method.
import { COSTLY_BODIES } from '../test/support/offline/costly-bodies.js';
import { offlineGuard, POD_SIZED } from '../test/support/offline/offline-guard.js';
import { post } from '../test/support/reviews.js';
import { describeMachine, publish, table } from './report/publish.js';
import { timed } from './statistics.js';
import { peakMebibytes } from './usage.js';

const ROUNDS = 3;
const POD_LIMIT_MIB = 512;

const { start } = await offlineGuard({ teardown() {} });
const replica = await start([], POD_SIZED);

async function slowestOf(bodies) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, [expected, make]] of Object.entries(bodies)) {
      const body = make();
      const send = async () => {
        const { status } = await post(replica, body);
        if (status !== expected) throw new Error(`${name} got ${status}`);
      };
      times.push(await timed(send));
    }
  }
  return `${Math.round(Math.max(...times)).toLocaleString('en-US')} ms`;
}

const refusal = await slowestOf({
  'too deep': [400, () => '['.repeat(3_400_000)],
  'too many objects': [413, () => `[${'{},'.repeat(1_130_000)}0]`],
});
const answer = await slowestOf(COSTLY_BODIES);
const peak = peakMebibytes(replica.child.pid);

const rows = [
  ['Slowest refusal of a body past a limit', refusal],
  ['Slowest answer to one just within the limits', answer],
  [`Peak resident MiB, of the pod's ${POD_LIMIT_MIB}`, Math.round(peak)],
];
await publish(
  'reliability.md',
  'input',
  `Node ${process.versions.node}, ${describeMachine()}.\n\n${table(['Figure', 'Measured'], rows)}`,
);
process.exit(peak < POD_LIMIT_MIB ? 0 : 1);
