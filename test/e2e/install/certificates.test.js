// The guard's own certificate, against a real API server.
import { X509Certificate } from 'node:crypto';
import { renameSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { certificatesIn } from '../../../dist/webhook/tls/pair.js';
import { CONFIGURATION, MUTATIONS, SECRET } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually, ROOT } from '../../sandbox/processes.js';
import { servedBy } from '../../support/tls.js';

const { plane, api, guard } = await startSandbox(t);
await api.create(make.namespace('target'));

const decode = (base64 = '') => Buffer.from(base64, 'base64').toString();
const stored = async (key) => decode((await api.get(SECRET)).data[key]);
const bundles = async () =>
  (await Promise.all([CONFIGURATION, MUTATIONS].map(api.get)))
    .flatMap(({ webhooks }) => webhooks)
    .map(({ clientConfig }) => decode(clientConfig.caBundle));

/** Every replica serves the Secret's leaf, and all webhooks trust the Secret's CAs. Gives that leaf. */
function untilAgreed(other) {
  return eventually('the replicas agree with the Secret', async () => {
    const leaf = new X509Certificate(await stored('tls.crt')).fingerprint256;
    const authorities = await stored('ca.crt');
    const served = await Promise.all(guard.replicas.filter(({ running }) => running).map(servedBy));
    return (
      leaf !== other &&
      served.every((each) => each === leaf) &&
      (await bundles()).every((each) => each === authorities) &&
      leaf
    );
  });
}

/** Runs `work` while four clients keep calling through the API server, and gives the calls that failed. */
async function lostDuring(t, work) {
  const lost = [];
  let calls = 0;
  let going = true;
  const clients = Array.from({ length: 4 }, async () => {
    for (; going; await sleep(20)) {
      const { status, text } = await api.send('DELETE', '/api/v1/namespaces/target', { dryRun: ['All'] });
      calls++;
      if (status !== 200) lost.push(text);
    }
  });
  await work().finally(() => (going = false));
  await Promise.all(clients);
  t.ok(calls > 20, `${calls} calls were made`);
  return lost;
}

t.test('replicas that start together agree on one certificate', async (t) => {
  await guard.install({ replicas: 0 });
  const before = await api.get(CONFIGURATION);
  await Promise.all([1, 2, 3].map(() => guard.addReplica()));
  await untilAgreed();
  t.equal(certificatesIn(await stored('ca.crt')).length, 1);
  t.equal(
    guard.lines.filter(({ msg }) => msg === 'serving a new certificate').length,
    3,
    'none served another first',
  );
  t.equal((await api.get(SECRET)).metadata.annotations['agones-guard/format-version'], '1');

  const after = await api.get(CONFIGURATION);
  for (const { clientConfig } of after.webhooks) delete clientConfig.caBundle;
  t.strictSame(after.webhooks, before.webhooks, 'only the caBundle fields changed');
  await guard.replicas.pop().stop();
});

t.test('it heals', async (t) => {
  await guard.editWebhooks(() => ({ failurePolicy: 'Fail' }));
  await guard.untilAnswering();
  let leaf = await untilAgreed();
  const garbage = Buffer.from('garbage').toString('base64');
  for (const [damage, cause] of [
    ['a deleted Secret', () => api.delete(SECRET)],
    ['a damaged leaf', () => api.patch(SECRET, { data: { 'tls.crt': garbage } })],
    ['a damaged CA', () => api.patch(SECRET, { data: { 'ca.crt': garbage, 'ca.key': null } })],
  ]) {
    const lost = await lostDuring(t, async () => {
      await cause();
      leaf = await untilAgreed(leaf);
    });
    t.same(lost, [], `${damage}, losing no call`);
  }
  await guard.editWebhooks(() => ({ clientConfig: { caBundle: null } }));
  t.equal(await untilAgreed(), leaf, 'a wiped caBundle, keeping the certificate');
  await guard.untilAnswering();
});

t.test("a later release's Secret is served, and left as it is", async (t) => {
  await guard.stopReplicas();
  const later = await api.patch(SECRET, {
    metadata: { annotations: { 'agones-guard/format-version': '2' } },
    data: { extra: 'AA==' },
  });
  await guard.restart();
  t.equal((await api.get(SECRET)).metadata.resourceVersion, later.metadata.resourceVersion);
});

t.test('it is not ready until the caBundle trusts it', async (t) => {
  await guard.stopReplicas();
  await api.delete(SECRET);
  const role = '/apis/rbac.authorization.k8s.io/v1/clusterroles/agones-guard';
  const { rules } = await api.get(role);
  await api.patch(role, { rules: rules.filter(({ verbs }) => verbs.join() !== 'patch') });
  const replica = await guard.addReplica({ wait: false });
  await guard.logged({
    cause: 'missing permission to patch validatingwebhookconfigurations.admissionregistration.k8s.io',
  });
  t.match(await replica.ops('/readyz'), { status: 503 });
  t.match(await replica.ops('/healthz'), { status: 200 });

  await api.patch(role, { rules });
  await guard.untilAnswering();
});

t.test('under load and failurePolicy: Fail, no call is lost', async (t) => {
  const clock = path.join(plane.folder, 'clock');
  const setClock = (days) => renameSync(plane.write('clock.new', String(days)), clock);
  const options = {
    command: [process.execPath, path.join(ROOT, 'test/sandbox/serve-with-clock.js')],
    env: { CLOCK_FILE: clock },
  };
  const authorities = async () =>
    certificatesIn((await bundles())[0]).map(({ fingerprint256 }) => fingerprint256);

  // The API server keeps real time, so the guard's starts in the past: an old CA, with a leaf that is valid today.
  await guard.stopReplicas();
  await api.delete(SECRET);
  await guard.editWebhooks(() => ({ clientConfig: { caBundle: null } }));
  setClock(-3300);
  await Promise.all([guard.addReplica(options), guard.addReplica(options)]);
  let leaf = await untilAgreed();
  setClock(-300);
  leaf = await untilAgreed(leaf);
  await guard.untilAnswering();
  const [oldAuthority] = await authorities();

  const renewAt = (days) =>
    lostDuring(t, async () => {
      setClock(days);
      leaf = await untilAgreed(leaf);
    });
  t.same(await renewAt(-54), [], 'to a renewal of the leaf');
  t.same(await authorities(), [oldAuthority]);

  t.same(await renewAt(0), [], 'to a renewal of the CA');
  const [newAuthority, ...others] = await authorities();
  t.same(others, [oldAuthority], 'the old CA is trusted beside the new');

  const lost = await lostDuring(t, async () => {
    setClock(2);
    await eventually('the old CA is dropped', async () => (await authorities()).join() === newAuthority);
    for (const old of [...guard.replicas]) {
      await guard.addReplica(options);
      t.equal(await old.stop('SIGTERM'), 0);
    }
  });
  t.same(lost, [], 'to the end of the overlap, or to a rolling restart');
});
