// `monitor`, under the account that the chart gives it.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { DIAGNOSES } from '../../../dist/doctor/index.js';
import { reportReplicas } from '../../sandbox/agones/stand-in.js';
import { FaultProxy } from '../../sandbox/fault-proxy.js';
import { DEPLOYMENT } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually, ROOT, run } from '../../sandbox/processes.js';
import { CATALOGUE } from '../../sandbox/programs/catalogue.js';
import { provide } from '../../sandbox/programs/programs.js';
import { Replica } from '../../sandbox/replica.js';
import { diagnose, fleetPath } from '../../support/cluster.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm' });
await agones.addNodes(1);
await guard.install({ helm: 'helm', values: { monitor: { enabled: true } } });
await reportReplicas(api, DEPLOYMENT);
await agones.addFleet('games', 'arena', { buffer: {} });

const proxy = await FaultProxy.start(plane);
t.teardown(() => proxy.stop());
const token = await plane.tokenFor('agones-guard', 'agones-guard-monitor');
const kubeconfig = `--kubeconfig=${plane.writeKubeconfig('monitor', { token }, proxy.url)}`;
const [{ args }] = (await api.get(`${DEPLOYMENT}-monitor`)).spec.template.spec.containers;

async function start(t, options) {
  const monitor = await Replica.start([...args, kubeconfig], options);
  t.teardown(() => monitor.stop());
  return monitor;
}
const OFTEN = {
  command: [process.execPath, path.join(ROOT, 'test/support/monitor-often.js')],
  env: { MONITOR_INTERVAL_MS: '1000' },
};
const runsOf = ({ lines }) => lines.filter(({ msg }) => msg === 'checked');
const untilRuns = (monitor, count) =>
  eventually(`it has run ${count} times`, () => runsOf(monitor).length >= count);
const seriesOf = async (monitor, pattern) => (await monitor.ops('/metrics')).text.match(pattern) ?? [];
const findingsOf = (monitor) => seriesOf(monitor, /(?<=^agones_guard_finding)\{.*/gm);
const servingOf = (monitor, fleet) =>
  seriesOf(
    monitor,
    new RegExp(`(?<=^agones_guard_fleet_serving.namespace="games",fleet="${fleet}". ).*`, 'gm'),
  );
const failuresOf = (monitor) => seriesOf(monitor, /^agones_guard_check_skipped(?!.*privileged).*/gm);

t.test('it checks at once, skips only what needs a write or a Secret, and ends on a signal', async (t) => {
  proxy.requests = [];
  const monitor = await start(t);
  await untilRuns(monitor, 1);
  t.same(await servingOf(monitor, 'arena'), ['1']);
  t.same(
    proxy.requests.filter(
      (line) => !/^GET |\/selfsubjectaccessreviews/.test(line) || line.includes('/secrets'),
    ),
    [],
    'it tries neither',
  );
  t.same([await findingsOf(monitor), await failuresOf(monitor), await monitor.isReady()], [[], [], true]);
  t.equal(await monitor.metric('agones_guard_check_skipped{id="webhook-unreachable",code="privileged"}'), 1);
  t.ok(Date.now() / 1000 - (await monitor.metric('agones_guard_last_run_timestamp_seconds')) < 60);
  const { promtool } = await provide(CATALOGUE.promtool);
  const input = (await monitor.ops('/metrics')).text;
  t.same(await run(promtool, ['check', 'metrics'], { input }), { code: 0, stdout: '', stderr: '' });
  await monitor.stop('SIGTERM');
  t.equal(monitor.child.exitCode, 0);
  t.same(
    (await diagnose(plane)).ids,
    [],
    'and doctor does not take its Deployment, with no pod, for the guard',
  );
});

t.test('a finding comes, outlasts an outage of the API server, and goes with its repair', async (t) => {
  const monitor = await start(t, OFTEN);
  await api.create({
    ...make.fleet('games', 'typo'),
    spec: { ...make.withImage('broken-1').spec, replicas: 1 },
  });
  const named = await eventually('it shows', async () => (await findingsOf(monitor))[0]);
  t.equal(
    named,
    '{id="servers-not-ready",severity="error",object="Fleet/games/typo",namespace="games",fleet="typo"} 1',
  );
  await eventually('it is not serving', async () => (await servingOf(monitor, 'typo'))[0] === '0');
  t.same(await failuresOf(monitor), [], 'its evidence needs no further right');

  proxy.inject('reset');
  proxy.cutConnections();
  await untilRuns(monitor, runsOf(monitor).length + 2);
  t.same(
    [await findingsOf(monitor), (await failuresOf(monitor)).length, (await monitor.ops('/healthz')).status],
    [[named], DIAGNOSES.length, 200],
  );
  t.same(await servingOf(monitor, 'typo'), ['0']);
  t.match(runsOf(monitor).at(-1), { level: 40, failed: [{ code: 'unreachable', reason: /./ }] });

  await api.delete(fleetPath('games', 'typo'));
  proxy.inject(undefined);
  await eventually(
    'all is well',
    async () => (await findingsOf(monitor)).length + (await failuresOf(monitor)).length === 0,
  );
  await eventually('its series has gone', async () => (await servingOf(monitor, 'typo')).length === 0);
});

t.test(
  'it finds a writer that contests a count, although it may not ask the guard for its settings',
  async (t) => {
    await api.patch(fleetPath('games', 'arena'), {
      metadata: {
        annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{"spec":{"replicas":1}}' },
      },
    });
    const monitor = await start(t);
    await untilRuns(monitor, 1);
    t.match(await findingsOf(monitor), [/replicas-contested/]);
    t.same(await seriesOf(monitor, /check_skipped.id="replicas-contested"/g), []);
  },
);

t.test('a run that hangs is not joined by another, and does not read as clean', async (t) => {
  proxy.inject('hang', /\/apiservices/);
  proxy.requests = [];
  const monitor = await start(t, { ...OFTEN, env: { MONITOR_INTERVAL_MS: '1' } });
  const asked = () => proxy.requests.filter((line) => /\/apiservices/.test(line)).length;
  await eventually('it has asked', asked);
  await sleep(1000);
  t.same(
    [asked(), await monitor.metric('agones_guard_last_run_timestamp_seconds'), await monitor.isReady()],
    [1, 0, false],
  );
  t.equal((await monitor.ops('/healthz')).status, 200);
});
