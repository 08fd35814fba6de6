// How soon `monitor` and `wait` notice that a server has become Ready, or has stopped being so.
import { setTimeout as sleep } from 'node:timers/promises';
import { FaultProxy } from '../../test/sandbox/fault-proxy.js';
import * as make from '../../test/sandbox/objects.js';
import { eventually } from '../../test/sandbox/processes.js';
import { Replica } from '../../test/sandbox/replica.js';
import { rendered } from '../../test/support/chart.js';
import { addFleet } from '../games.js';
import { scaled } from '../options.js';
import { timed, upTo } from '../statistics.js';
import { peakMebibytes } from '../usage.js';

const MONITOR = 'agones-guard-monitor';

/** Gives the function that sets the state of the new Fleet's first server. */
async function addSwitchedFleet(api, name, replicas) {
  await addFleet(api, make.fleet('games', name, replicas));
  const server = `/apis/agones.dev/v1/namespaces/games/gameservers/${name}-set-0`;
  return (state) => api.patch(server, { status: { state } });
}

/** Gives each change's milliseconds until the metric showed it, and the peak memory in MiB. */
export async function measureMonitor({ large: { plane, api } }) {
  const objects = await rendered({ monitor: { enabled: true } });
  await plane.apply(
    objects.filter(({ kind, metadata }) => metadata.name === MONITOR && /Account|Role/.test(kind)),
  );
  const kubeconfig = plane.writeKubeconfig('monitor', {
    token: await plane.tokenFor('agones-guard', MONITOR),
  });
  const setState = await addSwitchedFleet(api, 'monitored', 1);
  const monitor = await Replica.start(['monitor', `--kubeconfig=${kubeconfig}`]);
  try {
    const untilShown = (value) => {
      const series = `agones_guard_fleet_serving{namespace="games",fleet="monitored"} ${value}`;
      return eventually(
        series,
        async () => (await monitor.ops('/metrics')).text.includes(series),
        90_000,
        500,
      );
    };
    const runs = () => monitor.lines.filter(({ msg }) => msg === 'checked');
    await untilShown(1);
    // Each change comes just after the metric was updated, which is the worst moment.
    const ms = [];
    while (ms.length < 2 || runs().length < scaled(3, 1))
      for (const [state, value] of [
        ['Scheduled', 0],
        ['Ready', 1],
      ])
        ms.push(await timed(() => setState(state).then(() => untilShown(value))));
    const failed = runs().flatMap((run) => run.failed);
    if (failed.length > 0) throw new Error(`monitor skipped ${JSON.stringify(failed)}`);
    return { ms, peak: [peakMebibytes(monitor.child.pid)] };
  } finally {
    await monitor.stop();
  }
}

/** Gives each round's milliseconds from the last server's becoming Ready to the exit. */
export async function measureWait({ large: { plane, api } }) {
  const setState = await addSwitchedFleet(api, 'awaited', 10);
  const proxy = await FaultProxy.start(plane);
  const kubeconfig = plane.writeKubeconfig('wait', { token: plane.token }, proxy.url);
  const ms = [];
  try {
    for (const round of upTo(scaled(5, 1))) {
      await setState('Scheduled');
      proxy.requests = [];
      const waiting = plane.sh(`agones-guard wait awaited --namespace games --kubeconfig ${kubeconfig}`);
      await eventually('it watches the servers', () =>
        proxy.requests.some((line) => /gameservers\?watch/.test(line)),
      );
      await sleep(1000 + round * 730);
      await setState('Ready');
      ms.push(await timed(() => waiting));
      const { code, stdout, stderr } = await waiting;
      if (code !== 0) throw new Error(`wait said: ${stdout}${stderr}`);
      const outside = proxy.requests.find((line) => !/\/namespaces\/games\b/.test(line));
      if (outside) throw new Error(`wait left its namespace: ${outside}`);
    }
  } finally {
    proxy.stop();
  }
  return ms;
}
