// What the client, the log, the metrics and the Events show in each mode.
import t from 'tap';
import { CATALOGUE } from '../../sandbox/programs/catalogue.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually, run } from '../../sandbox/processes.js';
import { provide } from '../../sandbox/programs/programs.js';
import { denied, fleetPath } from '../../support/cluster.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install({ args: ['--mode=dry-run', '--shutdown-delay=0'] });
await Promise.all(['one', 'two', 'three'].map((name) => agones.addFleet(name, 'arena', { buffer: {} })));

const scale = (namespace, flags = '') =>
  `kubectl scale fleet arena --namespace ${namespace} --replicas=5 ${flags}`;
const events = () => api.list('/api/v1/events?fieldSelector=source=agones-guard');
/** A replica writes its last Events before it ends. */
const drain = () => guard.replicas[0].stop('SIGTERM');

t.test('dry-run shows the client nothing, and logs the whole reason', async (t) => {
  t.match(await plane.sh(scale('one')), { code: 0, stderr: /^$/ });
  t.match(await plane.sh('kubectl delete namespace one --wait=false'), { code: 0, stderr: /^$/ });
  t.match(await guard.logged({ rule: 'fleet', decision: 'would-deny' }), {
    uid: /^[0-9a-f-]{36}$/,
    user: 'admin',
    object: 'Fleet/one/arena',
    reason: /arena-scaler owns replicas/,
    denial: /kubectl patch fleetautoscalers/,
  });
  t.match(await guard.logged({ rule: 'namespace', decision: 'would-deny' }), {
    denial: /kubectl delete namespace one/,
  });
  await drain();
  t.same(await events(), []);
});

t.test('a dryRun request gets the same verdict, and leaves no Event', async (t) => {
  await guard.restart({ args: ['--shutdown-delay=0'] });
  t.match(await denied(plane, scale('two', '--dry-run=server')), 'To keep at least 5');
  t.match(await denied(plane, 'kubectl delete namespace two --dry-run=server'), 'holds 2 Agones GameServers');
  await drain();
  t.same(await events(), []);
});

t.test('each rule has its own mode, and warn sends short one-line warnings', async (t) => {
  await guard.restart({ args: ['--namespace-mode=warn'], env: { AGONES_GUARD_FLEET_MODE: 'warn' } });
  for (const command of [scale('two'), 'kubectl delete namespace two --wait=false']) {
    const { code, stderr } = await plane.sh(command);
    t.equal(code, 0);
    t.match(stderr, /^Warning: agones-guard would deny/);
    t.match(stderr, /^(Warning: .{1,120}\n){2,}$/);
  }
  await eventually('there is an Event', async () =>
    (await events()).some(({ reason }) => reason === 'DeletionWouldBeDenied'),
  );

  await guard.restart({ args: ['--namespace-mode=dry-run'] });
  await denied(plane, scale('three', '--dry-run=server'));
  t.match(await plane.sh('kubectl delete namespace three --dry-run=server'), { code: 0, stderr: /^$/ });
});

t.test('denials become one Event on their object, with a count', async (t) => {
  await guard.restart();
  const deny = () => api.send('PATCH', fleetPath('three', 'arena'), { spec: { replicas: 5 } });
  const ofFleet = async () => (await events()).filter(({ metadata }) => metadata.namespace === 'three');
  for (let attempt = 0; attempt < 20; attempt++) await deny();
  await eventually('all are counted', async () => (await ofFleet())[0].count === 20);
  t.equal((await ofFleet()).length, 1);
  t.match(
    await plane.must('kubectl describe fleet arena --namespace three'),
    /Warning +ReplicaWriteDenied .* agones-guard +Denied admin: FleetAutoscaler/,
  );

  await plane.must('kubectl delete events --all --namespace three');
  await deny();
  await eventually('an Event that has gone is made anew', async () => (await ofFleet())[0].count === 1);

  await denied(plane, 'kubectl delete namespace three');
  t.match(
    await eventually('there is an Event', async () =>
      (await events()).find(({ reason }) => reason === 'DeletionDenied'),
    ),
    {
      metadata: { namespace: 'default', annotations: { 'agones-guard/user': 'admin' } },
      involvedObject: { kind: 'Namespace', name: 'three' },
      message: /agones-guard plan three/,
    },
  );
});

t.test('the metrics count those decisions, and promtool accepts them', async (t) => {
  const [replica] = guard.replicas;
  t.equal(await replica.metric('agones_guard_decisions_total{rule="fleet",decision="deny"}'), 21);
  t.equal(await replica.metric('agones_guard_decision_duration_seconds_count{rule="namespace"}'), 1);
  const days =
    ((await replica.metric('agones_guard_certificate_expiry_timestamp_seconds')) - Date.now() / 1000) /
    86_400;
  t.equal(Math.round(days), 365);

  const { text } = await replica.ops('/metrics');
  t.notMatch(text, /arena|three|admin/, 'no label comes from a request');
  t.same(await run((await provide(CATALOGUE.promtool)).promtool, ['check', 'metrics'], { input: text }), {
    code: 0,
    stdout: '',
    stderr: '',
  });
});

t.test('the matchConditions skip unchanged counts, the controller and Terminating namespaces', async (t) => {
  const verdicts = () => guard.replicas[0].metric('agones_guard_decisions_total');
  await api.create(make.namespace('ending'));
  await api.delete('/api/v1/namespaces/ending');
  const before = await verdicts();

  await plane.must('kubectl label fleet arena --namespace three tier=gold');
  await plane.apply(make.autoscaler('three', 'arena', { minReplicas: 3 }), '--server-side --force-conflicts');
  await eventually('the autoscaler has written', () =>
    agones.scaleWrites.some(({ replicas, status }) => replicas === 3 && status === 200),
  );
  await api.send('DELETE', '/api/v1/namespaces/ending');
  t.equal(await verdicts(), before);

  await denied(plane, 'kubectl scale fleet arena --namespace three --replicas=0');
  t.ok((await verdicts()) > before, 'but not a Scale with no count');
});
