// `npm run bench`. docs/performance.md describes the method.
import { setTimeout as sleep } from 'node:timers/promises';
import { measureBursts } from './burst.js';
import { renderChart } from './chart.js';
import { buildCluster, SIZES } from './cluster.js';
import { describeSetting, publish } from './docs.js';
import { measureLatency } from './latency.js';
import { measureOperations } from './operations.js';
import { renderFigures, renderHeadline } from './report.js';
import { measureStorm } from './storm.js';
import { measureThroughput } from './throughput.js';

const ROUNDS = 300;
const residentIn = ({ replica }) => replica.metric('process_resident_memory_bytes');

console.error('Filling a small and a large cluster...');
const [small, large] = await Promise.all([buildCluster(SIZES.small), buildCluster(SIZES.large)]);
// The garbage collector looks for new CRDs every 30 s, and then lists them all.
await sleep(35_000);

console.error('Timing requests...');
const latency = await measureLatency({ small, large }, ROUNDS);
const memory = { small: await residentIn(small), large: await residentIn(large) };
await small.stop();

console.error('Flooding, storming, starting and healing...');
const throughput = await measureThroughput(large);
memory.flooded = await residentIn(large);
const storm = await measureStorm(large);
const bursts = await measureBursts(large);
const operations = await measureOperations(large);
const setting = await describeSetting(large.api);
await large.stop();

await publish(
  'performance.md',
  'figures',
  renderFigures({ setting, latency, memory, throughput, storm, bursts, operations }),
  {
    'performance.svg': renderChart(latency.large),
  },
);
await publish('../README.md', 'cost', renderHeadline({ latency, memory }));
// The peers are still running, and go with this process.
process.exit(storm.passed > 0 ? 1 : 0);
