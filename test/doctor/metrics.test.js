import { Registry } from 'prom-client';
import t from 'tap';
import { findingMetrics, MAX_FINDINGS, servingMetric } from '../../dist/doctor/rendering/metrics.js';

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
const FULL = 'finding{id="fleet-full",severity="error",object="Fleet/games/a",namespace="games",fleet="a"} 1';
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

t.test("a cause and its symptoms are one series, with the game's namespace and Fleet", async (t) => {
  const about = (object, more) => ({ id: 'a', severity: 'error', object, ...more });
  const [account, controller] = [about('ServiceAccount/games/sdk'), about('Deployment/agones-system/c')];
  const series = await monitor()([
    account,
    { ...finding('a', 'b', 'warning'), causedBy: account },
    { ...finding('b'), causedBy: account },
    controller,
    { ...finding('c'), causedBy: controller },
    about('GameServer/games/d-1', { fleet: 'd' }),
    about('Namespace/games'),
    about('Node/n'),
  ]);
  t.same(
    series.slice(0, -1).map((line) => /object=(.*)\}/.exec(line)[1].replaceAll('"', '')),
    [
      'Deployment/agones-system/c,namespace=agones-system',
      'GameServer/games/d-1,namespace=games,fleet=d',
      'Namespace/games,namespace=games',
      'Node/n',
      'ServiceAccount/games/sdk,namespace=games,fleet=b',
    ],
  );
});

t.test('a Fleet that is full, parked or gone has no series for whether it serves', async (t) => {
  const registry = new Registry();
  const publish = servingMetric(registry);
  const fleet = (state, name = state) => ({ fleet: { namespace: 'games', name }, availability: { state } });
  publish([fleet('serving', 'gone')]);
  publish(['serving', 'full', 'parked', 'not-serving'].map((state) => fleet(state)));
  t.same((await registry.metrics()).match(/^agones.*/gm), [
    'agones_guard_fleet_serving{namespace="games",fleet="serving"} 1',
    'agones_guard_fleet_serving{namespace="games",fleet="not-serving"} 0',
  ]);
});
