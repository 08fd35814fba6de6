// `npm run bench`. docs/performance.md describes the method.
import { measureAccounts } from './cases/accounts.js';
import { measureAgonesWork } from './cases/agones-work.js';
import { measureCollector } from './cases/collector.js';
import { measureDoctor } from './cases/doctor.js';
import { measureDrain } from './cases/drain.js';
import { measureNamespaces } from './cases/namespaces.js';
import { measureRequests } from './cases/requests.js';
import { measureMonitor, measureWait } from './cases/serving.js';
import { fillCluster, removeSelectors, SIZES, startCluster } from './cluster.js';
import { prepareContenders } from './contenders.js';
import { options, refuse } from './options.js';
import { describeSetting } from './report/publish.js';
import { publishFigures } from './report/tables.js';
import { peakMebibytes } from './usage.js';

const withoutSelectors = (measure) => async (clusters) => {
  await Promise.all(Object.values(clusters).map(removeSelectors));
  return measure(clusters);
};

/** In the order in which they run, each with the clusters that it needs. */
const CASES = {
  doctor: [measureDoctor, 'large'],
  monitor: [measureMonitor, 'large'],
  wait: [measureWait, 'large'],
  requests: [measureRequests, 'large'],
  agones: [measureAgonesWork, 'large'],
  namespaces: [measureNamespaces, 'large', 'small'],
  drain: [measureDrain, 'large'],
  namespacesNoSelectors: [withoutSelectors(measureNamespaces), 'large', 'small'],
  accounts: [withoutSelectors(measureAccounts), 'small'],
  collector: [measureCollector, 'small'],
};

const wanted = options.only?.split(',') ?? Object.keys(CASES);
const unknown = wanted.find((name) => !Object.hasOwn(CASES, name));
if (unknown !== undefined)
  refuse(`There is no case "${unknown}". The cases are ${Object.keys(CASES).join(', ')}.`);
const cases = Object.entries(CASES).filter(([name]) => wanted.includes(name));

const say = (text) => console.error(`${(performance.now() / 1000).toFixed(0).padStart(4)} s  ${text}`);
const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(2)) : value);

const clusters = {};
for (const size of new Set(cases.flatMap(([, [, ...sizes]]) => sizes))) clusters[size] = await startCluster();
const setting = await describeSetting(Object.values(clusters)[0].plane);
say(`${setting}\nFilling the clusters...`);
await Promise.all(
  Object.entries(clusters).map(async ([size, sandbox]) => {
    clusters[size] = await fillCluster(sandbox, SIZES[size]);
  }),
);
if (clusters.large) clusters.large.use = await prepareContenders(clusters.large);

const figures = {};
const failures = [];
const guardsPeak = () =>
  Math.max(...Object.values(clusters).map(({ replica }) => peakMebibytes(replica.child.pid)));
for (const [name, [measure]] of cases) {
  await clusters.large?.use('guard');
  say(`${name}...`);
  // A case that fails costs only its own figures.
  try {
    figures[name] = await measure(clusters);
    say(
      `${name}: ${JSON.stringify(figures[name], rounded)}, with the guard's peak at ${guardsPeak().toFixed(1)} MiB`,
    );
  } catch (error) {
    failures.push(name);
    say(`${name} FAILED: ${error.message}`);
  }
}

await publishFigures({ ...figures, memory: [guardsPeak()] }, failures, setting);
// The control planes and the peers end with this process.
process.exit(failures.length > 0 ? 1 : 0);
