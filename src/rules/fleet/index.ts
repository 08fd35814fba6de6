// A Fleet's `replicas` may not be changed while an active FleetAutoscaler owns it.
import { autoscalers } from '../../agones/autoscalers.js';
import { fleets } from '../../agones/fleets.js';
import { controllers } from '../../agones/install/parts.js';
import { handler, type Context, type Handler, type Rule } from '../rule.js';
import { allow, type Verdict } from '../verdict.js';
import { check } from './check.js';
import { gather } from './facts.js';
import { keepCount } from './keep.js';
import { parseWrite, type ReplicaWrite } from './write.js';

const UPDATE: Handler['operations'][number] = { operation: 'UPDATE', resource: fleets.resource };

export const fleetRule: Rule = {
  name: 'fleet',
  covers: 'Fleet writes',
  webhooks: ['fleets.agones-guard.internal', 'keep.agones-guard.internal'],
  reads: {
    cached: [autoscalers, controllers],
    listed: [],
    fetched: [autoscalers, fleets, controllers],
  },
  event: 'ReplicaWrite',
  handlers: () => [
    { ...handler([UPDATE], parseWrite, mutate), route: 'mutate' },
    handler([UPDATE, { ...UPDATE, subResource: 'scale' }], parseWrite, validate),
  ],
};

/** If the count is not kept, the write goes on to `validate`, and is logged there. */
const mutate = async (write: ReplicaWrite, context: Context): Promise<Verdict | undefined> =>
  context.enforces ? keepCount(write, context) : undefined;

async function validate(write: ReplicaWrite, context: Context): Promise<Verdict> {
  // In `warn` and `dry-run` nothing is mutated. Report that the count would be kept, and not that it would be denied.
  const kept = context.enforces ? undefined : await keepCount(write, context);
  if (kept) return kept.patch ? allow('would-keep', `in enforce mode, ${kept.reason}`) : kept;
  return check(write, await gather(write, context.cluster, context.deadline));
}
