// `doctor` on namespaces that are stuck for reasons of their own, in a cluster with no Agones.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { diagnose, exists, TEN_MINUTES_ON, untilCondition } from '../../support/cluster.js';
import { clears } from '../../support/repairs.js';

const { plane, api, guard } = await startSandbox(t);
await guard.install();
const HOLD = { finalizers: ['example.com/hold'] };

const configMap = (namespace, metadata) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'held', namespace, ...metadata },
});
const pod = (namespace, metadata, spec) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'held', namespace, ...metadata },
  spec: { containers: [{ name: 'game', image: 'game' }], ...spec },
});
const held = {
  volume: configMap('volume', { finalizers: ['kubernetes.io/pvc-protection'] }),
  config: configMap('config', HOLD),
  pod: pod('pod', HOLD),
  node: pod('node', {}, { nodeName: 'dead', terminationGracePeriodSeconds: 1 }),
  own: make.namespace('own', HOLD),
};

// All at once, because the namespace controller waits five seconds before it starts on one.
for (const [name, object] of Object.entries(held)) {
  if (object.kind !== 'Namespace') {
    await api.create(make.namespace(name));
    await api.create(make.serviceAccount(name, 'default'));
  }
  await api.create(object);
  await api.delete(`/api/v1/namespaces/${name}`);
}
await untilCondition(api, 'volume', 'NamespaceFinalizersRemaining');
await untilCondition(api, 'config', 'NamespaceFinalizersRemaining');
await untilCondition(api, 'node', 'NamespaceDeletionContentFailure');
await eventually(
  'the pod is being deleted',
  async () => (await api.get(pathOf(held.pod))).metadata.deletionTimestamp,
);

const byNamespace = ({ findings }) =>
  Object.fromEntries(findings.map((finding) => [finding.object.split('/')[1], finding]));
const now = byNamespace(await diagnose(plane));
const later = byNamespace(await diagnose(plane, '', TEN_MINUTES_ON));

/** Runs the command that looks, lets go of the finalizer, and runs the one that waits. */
async function release(t, name, { steps: [look, wait] }, shown) {
  t.match(await plane.must(look.commands[0]), shown);
  await api.patch(pathOf(held[name]), { metadata: { finalizers: null } });
  await plane.must(wait.commands[0]);
  t.notOk(await exists(api, name));
}

t.test("the namespace controller's own conditions are understood", async (t) => {
  const severities = (found) => Object.entries(found).map(([name, { severity }]) => `${name} ${severity}`);
  t.same(severities(now), ['config warning', 'node error', 'pod warning']);
  t.same(severities(later), ['config error', 'node error', 'own error', 'pod error', 'volume error']);
});

t.test('a pod on a dead node', async (t) => {
  t.match(now.node.steps[0].text, 'No node has confirmed the end of 1 pod');
  await clears(t, plane, 'namespace-stuck', { object: 'Namespace/node' });
  t.notOk(await exists(api, 'node'));
});

t.test("someone else's finalizer", async (t) => {
  const check = (name) => {
    t.match(now[name].steps[0].text, 'should release example.com/hold');
    return release(t, name, now[name], /held +\[example.com\/hold\]/);
  };
  await Promise.all(['config', 'pod'].map(check));
});

t.test('a finalizer on the namespace itself', (t) =>
  release(t, 'own', later.own, /Namespace +own +\[example.com\/hold\]/),
);
