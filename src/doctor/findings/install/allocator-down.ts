// A matchmaker outside the cluster asks Agones's allocator for servers. It is optional, so its absence is no fault.
import { ALLOCATOR_DEPLOYMENT } from '../../../agones/install/parts.js';
import { deploymentsNamed } from '../../../kubernetes/kinds/deployments.js';
import { flatEach, type Diagnosis } from '../../run.js';
import { outageOf, type Component } from './controller-down.js';
import { installIncomplete } from './install-incomplete.js';

export const allocatorDown: Diagnosis = {
  id: 'allocator-down',
  async find(run) {
    const component: Component = {
      diagnosis: allocatorDown,
      name: 'allocator',
      effect: 'Matches go on, but whatever allocates through it gets no server.',
      causes: [installIncomplete],
    };
    const down = (await run.all(deploymentsNamed(ALLOCATOR_DEPLOYMENT))).filter(
      ({ available }) => !available,
    );
    return flatEach(down, (allocator) => outageOf(run, allocator, component));
  },
};
