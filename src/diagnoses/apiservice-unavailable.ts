// An unavailable APIService, anyone's, stops the namespace controller from finishing any deletion.
import { apiServices, type ApiService } from '../cluster/kinds.js';
import { one, remove, type Action, type Step } from '../plan/action.js';
import { backendOf, restore, type Backend } from './backend.js';
import type { Diagnosis } from './diagnosis.js';

export const apiServiceUnavailable: Diagnosis = {
  id: 'apiservice-unavailable',
  async find(run) {
    const broken = (await run.all(apiServices)).filter(({ outage }) => outage);
    return Promise.all(
      broken.map(async (api) => {
        const backend = await backendOf(run, api.service);
        const state = backend.gone
          ? 'is gone'
          : `does not answer (${api.outage?.reason ?? 'no reason given'})`;
        return {
          severity: 'error' as const,
          object: `APIService/${api.name}`,
          cause: `Its ${backend.label} ${state}. This holds up every namespace deletion in the cluster.`,
          steps: repair(api, backend),
        };
      }),
    );
  },
};

function repair(api: ApiService, backend: Backend): Step[] {
  if (backend.gone)
    return [
      { text: ['Delete it, since nothing serves it any more:'], actions: remove(one(apiServices, api)) },
    ];
  const wait: Action = { type: 'wait', target: one(apiServices, api), until: 'available' };
  return [
    ...restore(backend),
    { text: ['Wait until the API server has seen it come back:'], actions: [wait] },
  ];
}
