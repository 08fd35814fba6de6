// Part of the Agones stand-in: one pass of its controller. Each part acts on what the pass first read, so a
// status is a pass or two behind, as Agones's is. contract.test.js holds it to the real controller.
import { pathOf } from './http.js';
import { FINALIZER } from './objects.js';
import { autoscale } from './stand-in-autoscaler.js';
import { syncFleet, syncSet } from './stand-in-fleets.js';

/**
 * `api` acts as the controller's ServiceAccount. `onScale` hears how each write of the autoscaler went.
 * Says whether anything was written.
 */
export async function reconcile(api, hasSdkAccount, onScale) {
  const [fleets, sets, servers, autoscalers] = await Promise.all([
    ...['fleets', 'gameserversets', 'gameservers'].map((plural) => api.list(`/apis/agones.dev/v1/${plural}`)),
    api.list('/apis/autoscaling.agones.dev/v1/fleetautoscalers'),
  ]);
  const before = api.writes();
  // A lost race is made up for in the next pass.
  await Promise.allSettled([
    ...servers.map((server) => finish(api, server)),
    ...sets.map((set) => syncSet(api, set, servers, hasSdkAccount)),
    ...fleets.map((fleet) => syncFleet(api, fleet, sets)),
    ...autoscalers.map((autoscaler) => autoscale(api, autoscaler, fleets, onScale)),
  ]);
  return api.writes() > before;
}

async function finish(api, server) {
  const { deletionTimestamp, finalizers = [] } = server.metadata;
  if (deletionTimestamp && finalizers.includes(FINALIZER)) {
    await api.patch(pathOf(server), {
      metadata: { finalizers: finalizers.filter((name) => name !== FINALIZER) },
    });
  } else if (!deletionTimestamp && server.status?.state === 'Shutdown') {
    await api.delete(pathOf(server));
  }
}
