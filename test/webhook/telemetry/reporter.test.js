import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { reporter } from '../../../dist/webhook/telemetry/reporter.js';

t.test('it reports after the answer, and a fault in that ends nothing', async (t) => {
  const lines = [];
  const log = { info: ({ decision }) => lines.push(decision), error: (_, message) => lines.push(message) };
  const brokenMetrics = {};
  reporter(log, brokenMetrics)(
    { object: {} },
    {},
    { outcome: { allowed: true, decision: 'allow' }, milliseconds: 0 },
  );
  t.same(lines, []);
  await setImmediate();
  t.same(lines, ['allow', 'could not report a verdict']);
});
