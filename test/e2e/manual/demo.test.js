// Runs `npm run demo`'s script.
import path from 'node:path';
import t from 'tap';
import { must, ROOT } from '../../sandbox/processes.js';

t.test('the demo', async (t) => {
  const output = await must(process.execPath, [path.join(ROOT, 'scripts/demo.js')]);
  t.match(
    output,
    /"decision":"would-deny"[^]*owns the replicas[^]*Helm has deleted nothing[^]*being moved off node node-1[^]*still Allocated[^]*node-1 drained[^]*Removed Fleet[^]*hosts Agones[^]*still Allocated[^]*nothing is stuck/,
  );
});
