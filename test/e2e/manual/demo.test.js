// Runs `npm run demo`'s script.
import path from 'node:path';
import t from 'tap';
import { must, ROOT } from '../../sandbox/processes.js';

t.test('the demo', async (t) => {
  const output = await must(process.execPath, [path.join(ROOT, 'scripts/demo.js')]);
  const inOrder = [
    'Namespace games holds',
    'owns the replicas',
    'arena is ready.*Older builds still run 1 match',
    '1 match in progress will run to the end',
    'still Allocated',
    'No resources found in games',
    'being moved off node node-1',
    'still Allocated',
    'node-1 drained',
    'hosts Agones',
    'still Allocated',
    'nothing is stuck',
  ];
  t.match(output, new RegExp(inOrder.join('[^]*')));
});
