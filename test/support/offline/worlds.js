import * as make from '../../sandbox/objects.js';
import { fleetWith, withMetadata, withPods } from './fake-cluster.js';

/** The Fleet `world`, with a match on its one server, which saves to the claim `save`. Nothing in it is shared. */
export function worldIn(namespace, mount) {
  const status = { replicas: 1, allocatedReplicas: 1 };
  const [fleet, set, server, pod] = withPods(fleetWith(namespace, 'world', ['Allocated'], status));
  const { spec } = make.savingTo(fleet, 'save', mount);
  const world = {
    namespace: make.namespace(namespace),
    fleet: { ...withMetadata(fleet, { uid: 'world' }), spec },
    set: { ...set, spec, status },
    server: { ...server, spec: spec.template.spec },
    pod,
    claim: make.claim(namespace, 'save'),
  };
  return JSON.parse(JSON.stringify(world));
}
