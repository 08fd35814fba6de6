// `npm run bench`. docs/performance.md describes the method.
import { startSandbox } from '../test/sandbox/index.js';
import { measureBurst } from './burst.js';
import { renderChart } from './report/chart.js';
import { buildCluster, removeSelectors, SIZES } from './cluster.js';
import { describeSetting, publish } from './report/publish.js';
import { measureDrain, measureReads } from './cases/drain.js';
import { FLEETS_WITH_MATCHES, measureCrowdedNamespace, measureIdleFleet } from './idle-fleet.js';
import { measureLatency } from './cases/requests.js';
import { measureLifecycle } from './cases/agones-work.js';
import {
  measureDoctor,
  measureDoctorHanging,
  measureHealing,
  measureReport,
  measureStart,
  measureTeardown,
} from './operations.js';
import { options, refuse } from './options.js';
import { residentIn } from './replicas.js';
import { renderCost, renderFigures } from './report/tables.js';
import { Results } from './results.js';
import { measureStarved } from './starved.js';
import { measureStorm } from './storm.js';
import { measureThroughput } from './throughput.js';

const withoutSelectors = (measure) => async (cluster) => {
  await removeSelectors(cluster);
  return measure(cluster);
};

async function measureRequests(large) {
  const clusters = small ? { small, large } : { large };
  try {
    const latency = await measureLatency(clusters, (what, error) => results.fail(what, error));
    const resident = {
      small: small && (await residentIn(small.replica)),
      large: await residentIn(large.replica),
    };
    return { ...latency, resident };
  } finally {
    await small?.stop();
  }
}

/** In the order in which they run, each with the seconds after which it has failed. */
const CASES = {
  requests: [170, measureRequests],
  lifecycle: [70, measureLifecycle],
  idle: [30, (cluster) => measureIdleFleet(cluster, false)],
  idleBesideMatches: [90, (cluster) => measureIdleFleet(cluster, true)],
  crowdedNamespace: [90, measureCrowdedNamespace],
  drain: [40, (cluster) => measureDrain(cluster, 0)],
  reads: [40, measureReads],
  doctor: [60, measureDoctor],
  starved: [120, (cluster) => measureStarved(cluster, { strict: false })],
  starvedStrict: [60, (cluster) => measureStarved(cluster, { strict: true })],
  // From here on the CRD has no selectors.
  idleBesideMatchesNoSelectors: [120, withoutSelectors((cluster) => measureIdleFleet(cluster, true))],
  idleNoSelectors: [90, withoutSelectors((cluster) => measureIdleFleet(cluster, false))],
  drainNoSelectors: [60, withoutSelectors((cluster) => measureDrain(cluster, 1))],
  throughput: [40, measureThroughput],
  storm: [60, measureStorm],
  start: [30, measureStart],
  report: [40, measureReport],
  doctorHanging: [60, measureDoctorHanging],
  burst: [90, measureBurst],
  healing: [40, measureHealing],
  teardown: [150, measureTeardown],
};

const wanted = options.only?.split(',') ?? [''];
const unknown = wanted.find((start) => !Object.keys(CASES).some((name) => name.startsWith(start)));
if (unknown) refuse(`No case starts with "${unknown}". The cases are ${Object.keys(CASES).join(', ')}.`);
const names = Object.keys(CASES).filter((name) => wanted.some((start) => name.startsWith(start)));
// On its own, the idle Fleet needs only the Fleets that hold the other matches.
const size = names.every((name) => name.startsWith('idle'))
  ? { ...SIZES.large, fleets: FLEETS_WITH_MATCHES, busy: 1, foreignCrds: 0 }
  : SIZES.large;

const results = new Results();
const start = () => startSandbox(undefined, { goGc: 100 });
const sandbox = await start();
const setting = await describeSetting(sandbox.plane);
console.error(`${setting}\nFilling the cluster...`);
const [large, small] = await Promise.all([
  results.within(400, () => buildCluster(sandbox, size)),
  names.includes('requests')
    ? results
        .within(400, async () => buildCluster(await start(), SIZES.small))
        .catch((error) => results.fail('Filling the small cluster', error))
    : undefined,
]);

for (const name of names) {
  const [limit, measure] = CASES[name];
  await results.measure(name, limit, () => measure(large));
}

const { figures, failures } = results;
await publish('performance.md', 'figures', renderFigures({ setting, size, figures, failures }), {
  'performance.svg': renderChart(figures.requests?.large),
});
if (!options.only) await publish('../README.md', 'cost', renderCost(figures));
// The control plane and the peers end with this process.
process.exit(failures.length > 0 || figures.storm?.passed > 0 ? 1 : 0);
