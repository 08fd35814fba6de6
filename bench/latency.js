// Times single requests through the API server. Every verdict is checked.
import { pathOf } from '../test/sandbox/http.js';
import * as make from '../test/sandbox/objects.js';
import { eventually } from '../test/sandbox/processes.js';
import { fleetPath } from '../test/support/cluster.js';
import { CONTENDERS } from './contenders.js';
import { median, quantile, timed } from './statistics.js';

const WARM_UP = 100;
const ALL = Object.keys(CONTENDERS);
const scale = (client, name, replicas) =>
  client.send('PATCH', fleetPath('games', name), { spec: { replicas } });
const deleting = (namespace, says) => ({
  contenders: ['guard'],
  says,
  send: ({ api }) => api.send('DELETE', `/api/v1/namespaces/${namespace}`),
});

const deletingFleet = (name) => ({
  contenders: ['guard'],
  says: 'now would end',
  send: ({ api }) => api.send('DELETE', fleetPath('games', name)),
});

export const CASES = {
  autoscaler: {
    title: "The autoscaler's write",
    contenders: ALL,
    send: ({ autoscale }, who, round) => autoscale(`scaled-${who}`, 3 + (round % 2)),
  },
  unchanged: {
    title: 'A write that leaves the count alone',
    contenders: ALL,
    send: ({ api }, who, round) =>
      api.send('PATCH', fleetPath('games', `same-${who}`), {
        metadata: { annotations: { round: String(round) } },
      }),
  },
  free: {
    title: 'A write to a Fleet with no autoscaler',
    contenders: ALL,
    send: ({ api }, who, round) => scale(api, `free-${who}`, 3 + (round % 2)),
  },
  unmutated: {
    title: 'The same, with no mutating webhook',
    contenders: ['guard'],
    send: ({ api }, _, round) => scale(api, 'free-unmutated', 3 + (round % 2)),
  },
  kept: {
    title: 'A write whose count is kept',
    contenders: ['guard'],
    warns: 'kept replicas',
    send: ({ api }, _, round) =>
      api.send('PATCH', fleetPath('games', 'kept'), {
        metadata: { annotations: { round: String(round) } },
        spec: { replicas: 5 },
      }),
  },
  release: {
    title: "The controller's deletion of a GameServer",
    contenders: ['none', 'guard'],
    send: ({ controller }, who) =>
      controller.send('DELETE', `/apis/agones.dev/v1/namespaces/games/gameservers/ended-${who}`, {
        dryRun: ['All'],
      }),
  },
  account: {
    title: "Another ServiceAccount's creation",
    contenders: ['none', 'guard'],
    send: ({ api }, who, round) =>
      api.send(
        'POST',
        '/api/v1/namespaces/games/serviceaccounts',
        make.serviceAccount('games', `${who}-${round}`, { contender: who }),
      ),
  },
  denied: {
    title: 'A denied Fleet write',
    contenders: ['policy', 'opa', 'guard'],
    says: 'owns the replicas',
    send: ({ api }, who) => scale(api, `denied-${who}`, 5),
  },
  read: {
    title: "One live read of an autoscaler, as the guard's account",
    contenders: ['guard'],
    send: ({ reader }) => reader.send('GET', pathOf(make.autoscaler('games', 'denied-guard'))),
  },
  ten: { title: 'A denied deletion of a Fleet of 10', ...deletingFleet('ten') },
  huge: { title: 'The same, with a quarter of all servers', ...deletingFleet('huge') },
  agones: {
    title: "A denied deletion of Agones's namespace",
    ...deleting('agones-system', 'Uninstall Agones'),
  },
  games: {
    title: 'A denied deletion of the namespace with the games',
    ...deleting('games', 'holds Agones GameServers'),
  },
};

/** Like Agones's autoscaler, it puts the whole Fleet, from its own copy. */
function autoscalerOf(client) {
  const copies = new Map();
  return async (name, replicas) => {
    const path = fleetPath('games', name);
    const fleet = copies.get(name) ?? (await client.get(path));
    const response = await client.send('PUT', path, { ...fleet, spec: { ...fleet.spec, replicas } });
    copies.set(name, response.body);
    return response;
  };
}

/** Gives `result[size][case][contender] = { median, p99 }`, in milliseconds. */
export async function measureLatency(clusters, rounds) {
  const series = [];
  for (const [size, cluster] of Object.entries(clusters)) {
    const controller = cluster.plane.client(
      await cluster.plane.tokenFor('agones-system', 'agones-controller'),
    );
    const reader = cluster.plane.client(await cluster.plane.tokenFor('agones-guard', 'agones-guard'));
    const autoscale = autoscalerOf(controller);
    for (const [name, { contenders, send, says, warns }] of Object.entries(CASES)) {
      for (const who of contenders) {
        const once = async (round) => {
          const { status, text, headers } = await send(
            { api: cluster.api, controller, autoscale, reader },
            who,
            round,
          );
          const right = says
            ? status === 403 && text.includes(says)
            : status < 300 && (warns ? headers.warning?.includes(warns) : !headers.warning);
          if (!right)
            throw new Error(
              `wrong verdict from ${who}, case ${name}, size ${size}: ${status} ${headers.warning ?? text.slice(0, 300)}`,
            );
        };
        series.push({ size, name, who, once, samples: [] });
      }
    }
    const denials = series.filter((each) => each.size === size && each.name === 'denied');
    await eventually('every contender is in force', () => Promise.all(denials.map(({ once }) => once(0))));
  }

  // A new order in each round, so that no request always inherits the same one's aftermath.
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647);
  for (let round = 0; round < WARM_UP + rounds; round++) {
    for (const each of series) each.turn = random();
    for (const { once, samples } of series.toSorted((a, b) => a.turn - b.turn)) {
      const milliseconds = await timed(() => once(round));
      if (round >= WARM_UP) samples.push(milliseconds);
    }
  }

  const result = {};
  for (const { size, name, who, samples } of series) {
    ((result[size] ??= {})[name] ??= {})[who] = { median: median(samples), p99: quantile(samples, 0.99) };
  }
  for (const { replica } of Object.values(clusters)) {
    // A webhook that fails open would pass for one that allows, and one that is called for one that is skipped.
    const allowed = await replica.metric('agones_guard_decisions_total{rule="fleet",decision="allow"}');
    if (allowed < 2 * (WARM_UP + rounds) || allowed > 2.2 * (WARM_UP + rounds))
      throw new Error(`the guard allowed ${allowed} writes`);
  }
  return result;
}
