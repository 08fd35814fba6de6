// A drain's evictions of a full node, which kubectl sends all at once.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { addServer, connect, evict, expectAnswer, inParallel } from '../games.js';
import { scaled } from '../options.js';
import { timed, upTo } from '../statistics.js';

/** The kubelet's default limit. */
export const PODS_ON_A_NODE = scaled(110, 5);
const ROUNDS = scaled(5, 2);

/** Gives each round's milliseconds until the last answer. */
export async function measureDrain({ large: { api, idle } }) {
  const times = [];
  for (const round of upTo(ROUNDS)) {
    const node = `full-${round}`;
    await api.create({ ...make.node(node), spec: { unschedulable: true } });
    const servers = [];
    await inParallel(PODS_ON_A_NODE, async (index) =>
      servers.push(await addServer(api, idle.set, `${node}-${index}`, 'Ready', node)),
    );
    await connect(api, PODS_ON_A_NODE);
    times.push(
      await timed(() =>
        Promise.all(servers.map(({ metadata }) => expectAnswer(evict(api, metadata.name), 429))),
      ),
    );
    // The Fleet can spare them all, so any other outcome means that the guard did not do its work.
    for (const server of servers) {
      const { metadata } = await api.get(pathOf(server));
      if (!metadata.deletionTimestamp) throw new Error(`${metadata.name} was not moved`);
    }
  }
  return times;
}
