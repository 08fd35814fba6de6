// Replicas of the guard that serve one case.
import { FaultProxy } from '../test/sandbox/fault-proxy.js';
import { routeTo } from './contenders.js';

export const residentIn = async (replica) =>
  (await replica.metric('process_resident_memory_bytes')) / 2 ** 20;

/** A fresh replica gets every review during `work`. Unlike the usual one, it keeps its log. */
export async function withReplica({ guard, replica: usual }, args, work) {
  const replica = await guard.addReplica({ args });
  try {
    await replica.untilCached();
    await routeTo(guard, replica);
    return await work(replica);
  } finally {
    await replica.stop();
    await routeTo(guard, usual);
  }
}

/** The same, behind a proxy that records its requests. */
export async function withCountedReplica(cluster, work) {
  const { plane, guard } = cluster;
  const proxy = await FaultProxy.start(plane);
  proxy.requests = [];
  const kubeconfig = plane.writeKubeconfig('counted', { tokenFile: guard.tokenFile }, proxy.url);
  try {
    return await withReplica(cluster, [`--kubeconfig=${kubeconfig}`], (replica) => work(replica, proxy));
  } finally {
    proxy.stop();
  }
}
