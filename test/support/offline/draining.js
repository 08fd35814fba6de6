// What shows that deleting a Fleet drains it, and what such a deletion leaves behind.
import * as make from '../../sandbox/objects.js';
import { fleetWith, withMetadata } from './fake-cluster.js';

/** The parts of the guard's chart that exist while `match` enforces. */
export const releasing = (namespaceSelector = {}) => [
  make.webhookConfiguration('Validating', 'agones-guard', {
    name: 'releases.agones-guard.internal',
    clientConfig: {},
    namespaceSelector,
  }),
  {
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata: { name: 'agones-guard-matches' },
  },
];

/** The set of a deleted Fleet, and its matches. */
export function released(namespace, fleet, matches) {
  const [, set, ...servers] = fleetWith(namespace, fleet, Array(matches).fill('Allocated'));
  const labels = { ...set.metadata.labels, 'agones-guard/draining': 'true' };
  const status = { replicas: matches, allocatedReplicas: matches };
  return [
    { ...withMetadata(set, { labels, ownerReferences: [] }), spec: { ...set.spec, replicas: 0 }, status },
    ...servers,
  ];
}
