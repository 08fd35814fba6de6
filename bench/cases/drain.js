// What a drain asks of the guard.
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { connect } from '../burst.js';
import { inParallel } from '../cluster.js';
import { evict, podOf, serverOf } from '../games.js';
import { scaled } from '../options.js';
import { residentIn, withCountedReplica } from '../replicas.js';
import { median, timed } from '../statistics.js';

/** The kubelet's default limit. */
export const PODS_ON_A_NODE = scaled(110, 10);
const OTHER_PODS = 20;

/** Evicts a cordoned node's idle servers, all of the largest Fleet, at once. Each call needs a new `number`. */
export async function measureDrain({ api, sets, replica }, number) {
  const nodeName = `full-${number}`;
  await api.create({ ...make.node(nodeName), spec: { unschedulable: true } });
  const servers = [];
  await inParallel(PODS_ON_A_NODE, async (index) => {
    const path = pathOf(serverOf(sets.busy, number * PODS_ON_A_NODE + index));
    const server = await api.patch(path, { status: { nodeName } });
    await api.create(podOf(server));
    servers.push(server);
  });

  await connect(PODS_ON_A_NODE, [api]);
  let answers;
  const ms = await timed(async () => {
    answers = await Promise.all(servers.map(({ metadata }) => evict(api, metadata.name)));
  });
  // The Fleet can spare them all, so any other outcome means that the guard did not do its work.
  for (const [index, { status, text }] of answers.entries()) {
    const { metadata } = await api.get(pathOf(servers[index]));
    if (status !== 429 || !metadata.deletionTimestamp)
      throw new Error(`${metadata.name} was not moved: ${status} ${text.slice(0, 300)}`);
  }
  return { ms, resident: await residentIn(replica) };
}

/** The live reads that the eviction of a pod that is no game's takes, and the watches on pods or GameServers. */
export const measureReads = (cluster) =>
  withCountedReplica(cluster, async (replica, { requests }) => {
    const counts = [];
    for (let sent = 0; sent < OTHER_PODS; sent++) {
      const before = requests.length;
      const { status, text } = await evict(cluster.api, 'other-guard', { query: '?dryRun=All' });
      if (status !== 201) throw new Error(`wrong verdict: ${status} ${text.slice(0, 300)}`);
      counts.push(requests.slice(before).filter((request) => !request.includes('watch=true')).length);
    }
    const judged = await replica.metric('agones_guard_decisions_total{rule="drain",decision="allow"}');
    if (judged < OTHER_PODS) throw new Error(`the guard judged ${judged} of ${OTHER_PODS} evictions`);
    const watches = requests.filter((request) => /\/(pods|gameservers)\?.*watch=true/.test(request));
    return { reads: median(counts), watches: watches.length };
  });
