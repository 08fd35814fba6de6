// plan/ only describes. Everything that changes the cluster is in teardown/.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { ROOT } from '../sandbox/processes.js';
import {
  activeAutoscaler,
  controller,
  fleetWith,
  install,
  releasedBy,
} from '../support/offline/fake-cluster.js';
import { FakeCluster } from '../support/offline/fake-teardown.js';

t.test('plan/ imports nothing that can write to the cluster, or run a program', async (t) => {
  const folder = path.join(ROOT, 'src/plan');
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.ts'));
  const WRITERS =
    /'(node:[^']+|[^']*\/(client\/(client|writer|probes)|guard\/(own-objects|write-events))\.js)'/;
  t.ok(files.length > 10);
  t.same(
    files.filter((file) => WRITERS.test(readFileSync(path.join(folder, file), 'utf8'))),
    [],
  );
});

t.test('every action is plain data', async (t) => {
  const games = [...fleetWith('n', 'arena', ['Allocated']), activeAutoscaler('n', 'arena')];
  const annotations = releasedBy('agones', 'n');
  for (const agones of [install('n', { annotations }), install('n', { available: false }), controller('n')]) {
    const { plan } = await new FakeCluster([...agones, ...games]).agree({ namespace: 'n' });
    t.ok(plan.some(({ actions }) => actions?.length));
    // A function cannot be cloned.
    t.same(structuredClone(plan), plan);
  }
});
