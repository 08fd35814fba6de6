// Namespaces that are stuck for reasons of their own.
import t from 'tap';
import * as make from '../sandbox/objects.js';
import { ago, examine } from './world.js';

const terminating = (name, age, conditions = {}) => ({
  ...make.namespace(name, { deletionTimestamp: ago(age) }),
  status: {
    conditions: Object.entries(conditions).map(([type, message]) => ({ type, message, status: 'True' })),
  },
});
const heldBy = (finalizer) => ({
  NamespaceContentRemaining: 'Some resources are remaining: configmaps. has 1 resource instances',
  NamespaceFinalizersRemaining: `Some content in the namespace has finalizers remaining: ${finalizer} in 1 resource instances`,
});
const stuck = (age) => [
  terminating('config', age, heldBy('example.com/hold')),
  terminating('node', age, { NamespaceDeletionContentFailure: 'unexpected items still remain in namespace' }),
  terminating('own', age),
  terminating('pod', age),
  { kind: 'Pod', metadata: { name: 'held', namespace: 'pod', finalizers: ['example.com/hold'] } },
  terminating('volume', age, heldBy('kubernetes.io/pvc-protection')),
];

t.test('what may be only slow is no error, until five minutes have passed', async (t) => {
  const severities = async (age) =>
    (await examine(stuck(age))).findings.map(({ object, severity }) => `${object.split('/')[1]} ${severity}`);
  t.same(await severities(290), ['config warning', 'node error', 'pod warning']);
  t.same(await severities(310), ['config error', 'node error', 'own error', 'pod error', 'volume error']);
});

t.test('a failed read of its pods is listed as skipped, and the finding stays', async (t) => {
  const { skipped, ids } = await examine(stuck(0), { failing: { pods: 403 } });
  t.same(skipped, [{ id: 'namespace-stuck', reason: 'missing permission to list pods' }]);
  t.ok(ids.includes('namespace-stuck'));
});
