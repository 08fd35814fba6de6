// Part of the Agones stand-in: one pass of its controller. Each part acts on what the pass first read, so a
// status is a pass or two behind, as Agones's is. contract.test.js holds it to the real controller.
import { autoscale } from './stand-in-autoscaler.js';
import { syncFleet, syncSet } from './stand-in-fleets.js';
import { GAME_PODS, syncServer } from './stand-in-game-servers.js';

/**
 * `api` acts as the controller's ServiceAccount. `firstState` gives the state of a set's new server, and `onScale`
 * hears how each write of the autoscaler went. Says whether anything was written.
 */
export async function reconcile(api, { withPods, firstState, onScale }) {
  const [fleets, sets, servers, autoscalers, pods] = await Promise.all([
    ...['fleets', 'gameserversets', 'gameservers'].map((plural) => api.list(`/apis/agones.dev/v1/${plural}`)),
    api.list('/apis/autoscaling.agones.dev/v1/fleetautoscalers'),
    withPods ? api.list(GAME_PODS) : undefined,
  ]);
  const before = api.writes();
  // A lost race is made up for in the next pass.
  await Promise.allSettled([
    ...servers.map((server) => syncServer(api, server, pods)),
    ...sets.map((set) => syncSet(api, set, servers, firstState)),
    ...fleets.map((fleet) => syncFleet(api, fleet, sets)),
    ...autoscalers.map((autoscaler) => autoscale(api, autoscaler, fleets, onScale)),
  ]);
  return api.writes() > before;
}
