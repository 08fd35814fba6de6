// In each fault the guard answers in time, denies nothing wrongly, names the cause, and recovers by itself.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { MAX_CONNECTIONS } from '../../../dist/kubernetes/kubeconfig/credentials.js';
import { FaultProxy } from '../../sandbox/fault-proxy.js';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';
import { deletion, post, write } from '../../support/reviews.js';

const { plane, api, agones, guard } = await startSandbox(t);
const proxy = await FaultProxy.start(plane);
t.teardown(() => proxy.stop());
await guard.install({ replicas: 0 });
guard.kubeconfig = plane.writeKubeconfig('proxied', { tokenFile: guard.tokenFile }, proxy.url);
const replica = await guard.restart();
await api.create(make.namespace('empty'));

const ask = async (review, timeout) => (await post(replica, review, { timeout })).body.response;
const scaling = (name = 'arena') => write('games', name, 2, 5);

async function recovers() {
  const right = async () => {
    const answers = await Promise.all(
      [scaling(), deletion('games'), deletion('empty'), scaling('free')].map((review) => ask(review)),
    );
    return (
      answers.map(({ allowed, warnings }) => (warnings ? 'warned' : allowed)).join() ===
      'false,false,true,true'
    );
  };
  await eventually('its verdicts are right again', right);
}

/** The `namespace` and `fleet` rules give `unchecked`, although the caches still hold the blockers. */
async function isUnchecked(t, cause) {
  const timeout = cause.test('did not answer in time') ? '1s' : '30s';
  for (const review of [scaling(), deletion('games')]) {
    t.match(await ask(review, timeout), {
      allowed: true,
      warnings: [/^agones-guard could not check this: /],
    });
    t.match(await guard.logged({ uid: review.request.uid }), { decision: 'unchecked', reason: cause });
  }
}

t.test('Agones is installed after the guard, removed, and installed again elsewhere', async (t) => {
  await agones.install({ namespace: 'first' });
  await follow(plane, await denied(plane, 'kubectl delete namespace first'));
  t.same(await ask(scaling()).then(({ allowed, warnings }) => ({ allowed, warnings })), { allowed: true });

  await agones.install({ namespace: 'second', account: 'renamed' });
  await agones.addFleet('games', 'arena', { replicas: 1, buffer: {} });
  t.match(await denied(plane, 'kubectl delete namespace second'), 'Namespace second hosts Agones');
  await guard.logged({ user: 'system:serviceaccount:second:renamed', decision: 'allow' });
  t.same(
    agones.scaleWrites.filter(({ status }) => status === 403),
    [],
  );
  await recovers();
  await replica.untilCached();
});

t.test('no request reads all GameServers or all Fleets', async (t) => {
  proxy.requests = [];
  await Promise.all([ask(deletion('second')), ask(deletion('games')), ask(scaling())]);
  const lists = proxy.requests.filter(
    (line) => /\/(gameservers|fleets)(\?|$)/.test(line) && !line.includes('watch=true'),
  );
  t.match(lists, [/limit=20/, /limit=20/]);
  t.equal(lists.length, 2);
});

t.test("a denial's steps wait for no whole CRD, even after one has changed", async (t) => {
  const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/fleets.agones.dev';
  proxy.requests = [];
  await api.patch(path, { metadata: { annotations: { changed: 'yes' } } });
  await eventually('it reads the CRD unasked', () => proxy.requests.includes(`GET ${path}`));
  await eventually('it has the answer', () => proxy.inFlight === 0);
  proxy.inject('hang', /customresourcedefinitions\//);
  t.teardown(() => proxy.inject(undefined));
  const { status } = await ask(deletion('second'), '30s');
  t.match(status.message, /kubectl delete .*fleets\.agones\.dev/);
});

t.test('a stalled watch denies nothing that is gone', async (t) => {
  const hook = make.webhookConfiguration('Mutating', 'extra', {
    name: 'x.agones.dev',
    clientConfig: { service: { name: 'x', namespace: 'empty' } },
  });
  await agones.addFleet('games', 'stale', { buffer: {} });
  await api.create(hook);
  await eventually(
    'both are denied',
    async () => !(await ask(deletion('empty'))).allowed && !(await ask(scaling('stale'))).allowed,
  );

  proxy.muteWatches = true;
  await Promise.all([hook, make.autoscaler('games', 'stale')].map((object) => api.delete(pathOf(object))));
  t.match(await ask(deletion('empty')), { allowed: true, warnings: undefined });
  t.match(await ask(scaling('stale')), { allowed: true, warnings: undefined });
  proxy.muteWatches = false;
  proxy.cutConnections();
});

for (const [fault, cause] of [
  [429, /HTTP 429/],
  [500, /HTTP 500/],
  ['reset', /socket hang up|ECONNRESET/],
  ['hang', /did not answer in time/],
]) {
  t.test(`every read meets: ${fault}`, async (t) => {
    proxy.inject(fault);
    await isUnchecked(t, cause);
    proxy.inject(undefined);
    await recovers();
  });
}

t.test("its warning beats the API server's deadline", async (t) => {
  proxy.inject('hang');
  // Past the deadline the API server would let the write through in silence.
  t.match(await plane.sh('kubectl scale fleet arena -n games --replicas=5 --dry-run=server'), {
    code: 0,
    stderr: /^Warning: agones-guard could not check/,
  });
  proxy.inject(undefined);
});

t.test('one read fails and another finds a blocker', async (t) => {
  proxy.inject('hang', /apiservices/);
  proxy.cutConnections();
  await eventually(
    'its watch is down',
    async () => (await replica.metric('agones_guard_cache_current{resource="apiservices')) === 0,
  );
  t.match(await ask(deletion('games'), '10s'), {
    allowed: false,
    status: { message: /may be incomplete: cannot list apiservices/ },
  });
  t.notMatch(
    (await ask(deletion('second'), '10s')).status.message,
    'kubectl delete',
    'half an uninstall is never advised',
  );
  proxy.inject(undefined);
  proxy.cutConnections();
  await recovers();
});

t.test('a storm of one denied write keeps its reads bounded', async (t) => {
  proxy.mostInFlight = 0;
  proxy.requests = [];
  // With the API server frozen, the reviews pile up behind the first one's read.
  plane.apiServer.kill('SIGSTOP');
  const answers = Promise.all(Array.from({ length: 40 }, () => ask(scaling(), '30s')));
  // These share no read, so only the pool's limit holds them back.
  const others = Promise.all(
    Array.from({ length: 60 }, (_, index) => ask(deletion(`other-${index}`), '30s')),
  );
  await sleep(2000);
  plane.apiServer.kill('SIGCONT');
  await others;
  t.same([...new Set((await answers).map(({ allowed }) => allowed))], [false]);
  t.ok(proxy.mostInFlight <= MAX_CONNECTIONS);
  t.ok(proxy.requests.filter((line) => line.includes('arena-scaler')).length < 40, 'some share a read');
});

t.test('its token is rotated on disk', async (t) => {
  const old = plane.client(readFileSync(guard.tokenFile, 'utf8'));
  // A new ServiceAccount of the same name is the only way to revoke the old token.
  await plane.must(
    'kubectl delete sa agones-guard -n agones-guard && kubectl create sa agones-guard -n agones-guard',
  );
  await eventually('the old token is refused', async () => (await old.send('GET', '/api')).status === 401);
  await isUnchecked(t, /Unauthorized/);
  await guard.issueToken();
  await recovers();
});

t.test('its RBAC is removed, then restored', async (t) => {
  const binding = await api.get('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/agones-guard');
  await api.delete(pathOf(binding));
  await eventually('RBAC has caught up', async () => (await ask(scaling())).allowed);
  await isUnchecked(t, /missing permission to (get|list) \S*agones\.dev/);
  t.ok(
    (await replica.metric(
      'agones_guard_missing_permissions_total{verb="list",resource="gameservers.agones.dev"}',
    )) > 0,
  );
  await api.create({ ...binding, metadata: { name: 'agones-guard' } });
  await recovers();
});

t.test('the API server freezes', async (t) => {
  plane.apiServer.kill('SIGSTOP');
  await isUnchecked(t, /did not answer in time/).finally(() => plane.apiServer.kill('SIGCONT'));
  await recovers();
});

t.test('the API server restarts', async (t) => {
  await plane.apiServer.end();
  await isUnchecked(t, /socket hang up|ECONNRESET/);
  await guard.logged({ msg: /a watch broke/ });
  t.match(await replica.ops('/readyz'), { status: 200 }, 'it stays ready');
  await plane.startApiServer();
  await recovers();
  await replica.untilCached();
  await denied(plane, 'kubectl scale fleet arena -n games --replicas=5');
});
