import { Registry } from 'prom-client';
import t from 'tap';
import { findingMetrics, MAX_FINDINGS } from '../../dist/doctor/rendering/metrics.js';

/** Each call is one run, and gives the series without the time. */
function monitor() {
  const registry = new Registry();
  const publish = findingMetrics(registry);
  return async (findings, skipped = []) => {
    publish({ findings, skipped, notes: [] });
    return (await registry.metrics()).match(/(?<=^agones_guard_)(?!last_run).*/gm);
  };
}
const finding = (name, id = 'fleet-full', severity = 'error') => ({
  id,
  severity,
  object: `Fleet/games/${name}`,
  cause: 'c',
});
const FULL = 'finding{id="fleet-full",severity="error",object="Fleet/games/a"} 1';
const NONE_OMITTED = 'findings_omitted 0';

t.test('a finding is one series, and leaves at the run after its repair', async (t) => {
  const run = monitor();
  t.same(await run([finding('a'), finding('a')]), [FULL, NONE_OMITTED]);
  t.same(await run([]), [NONE_OMITTED]);
});

t.test(
  'a read that fails repairs nothing, but a right that is missing holds no finding for ever',
  async (t) => {
    for (const [code, stays] of [
      ['unreachable', true],
      ['timeout', true],
      ['forbidden', false],
      ['privileged', false],
    ]) {
      const run = monitor();
      await run([finding('a'), finding('b', 'rollout-stalled')]);
      for (const round of [1, 2])
        t.same(
          await run([], [{ id: 'fleet-full', code }]),
          [...(stays ? [FULL] : []), NONE_OMITTED, `check_skipped{id="fleet-full",code="${code}"} 1`],
          `${code}, run ${round}`,
        );
      t.same(await run([]), [NONE_OMITTED]);
    }
  },
);

t.test('past the limit, errors come first, the same ones stay, and the rest are counted', async (t) => {
  const run = monitor();
  const many = [
    ...Array.from({ length: MAX_FINDINGS + 6 }, (_, index) => finding(index, 'a', 'warning')),
    finding('a'),
  ];
  const series = await run(many);
  t.same([series.length, series[0], series.at(-1)], [MAX_FINDINGS + 1, FULL, 'findings_omitted 7']);
  t.same(await run(many.toReversed()), series);
});

t.test('a name cannot add a label or a series', async (t) => {
  const [series, ...others] = await monitor()([finding('a"} 1\nagones_guard_x{a="')]);
  t.same([series.includes('a\\"} 1\\nagones'), others], [true, [NONE_OMITTED]]);
});
