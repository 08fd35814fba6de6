// A Fleet's `replicas` may not be changed while an active FleetAutoscaler owns it.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import type { Rule } from '../rule.js';
import { check } from './check.js';
import { gather, type FleetFacts } from './facts.js';
import { keepCount } from './keep.js';
import { fix } from './message.js';
import { parseWrite, type ReplicaWrite } from './write.js';

export const fleetRule: Rule<ReplicaWrite, FleetFacts> = {
  name: 'fleet',
  covers: 'Fleet writes',
  webhooks: ['fleets.agones-guard.internal', 'keep.agones-guard.internal'],
  takes: [
    { operation: 'UPDATE', resource: fleets.resource },
    { operation: 'UPDATE', resource: fleets.resource, subResource: 'scale' },
  ],
  reads: {
    cached: [autoscalers, controllers],
    listed: [],
    fetched: [autoscalers, fleets, controllers],
  },
  event: 'ReplicaWrite',
  parse: parseWrite,
  gather,
  check,
  fix,
  keepCount,
};
