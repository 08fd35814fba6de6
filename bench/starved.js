// Many namespaces with matches are deleted at once, while the guard has a tenth of a core.
import { setTimeout as sleep } from 'node:timers/promises';
import * as make from '../test/sandbox/objects.js';
import { connect, tryDeleting } from './burst.js';
import { inParallel } from './cluster.js';
import { withCpuLimit } from './cpu-limit.js';
import { addFleetWithSet, serverOf } from './games.js';
import { scaled } from './options.js';
import { withReplica } from './replicas.js';

export const STARVED_NAMESPACES = scaled(500, 20);
const SHARE = 0.1;
const WARM_UP = scaled(50, 3);
const NAMES = Array.from({ length: STARVED_NAMESPACES }, (_, index) => `starved-${index}`);

const addNamespaces = (api) =>
  inParallel(NAMES.length, async (index) => {
    await api.create(make.namespace(NAMES[index]));
    const set = await addFleetWithSet(api, make.fleet(NAMES[index], 'arena', 1), 1);
    await api.create(serverOf(set, 0, 'Allocated'));
  });

/** `allowed` has the namespaces that the guard's log says it allowed, since that answer carries no warning. */
function outcomeOf({ status, text, headers }, name, allowed) {
  if (status === 200)
    return headers.warning || allowed.has(`Namespace/${name}`) ? 'slipped' : 'unansweredPassed';
  const outcome = { 403: 'denied', 429: 'retry', 500: 'unansweredRefused' }[status];
  if (!outcome || !text.includes('agones-guard.internal'))
    throw new Error(`unexpected answer: ${text.slice(0, 300)}`);
  return outcome;
}

/** Gives the number of each outcome, and the share of a core that the guard got. */
export async function measureStarved(cluster, { strict }) {
  const { api, guard } = cluster;
  await (cluster.starvedNamespaces ??= addNamespaces(api));
  // With the flag below, this is what the chart's `strict` sets.
  const onFailure = (failurePolicy) =>
    guard.editWebhooks((name) => (name.startsWith('namespaces.') ? { failurePolicy } : {}));

  if (strict) await onFailure('Fail');
  return withReplica(cluster, strict ? ['--strict'] : [], async (replica) => {
    for (const name of NAMES.slice(0, WARM_UP)) await tryDeleting(api, name);
    await connect(NAMES.length, [api]);
    const { result: answers, share } = await withCpuLimit(replica.child, SHARE, () =>
      Promise.all(NAMES.map((name) => tryDeleting(api, name))),
    );
    // Its log is a moment behind.
    await sleep(1000);
    const allowed = new Set(
      replica.lines.filter(({ decision }) => decision === 'allow').map(({ object }) => object),
    );
    const counts = { denied: 0, retry: 0, slipped: 0, unansweredPassed: 0, unansweredRefused: 0 };
    answers.forEach((answer, index) => counts[outcomeOf(answer, NAMES[index], allowed)]++);
    return { ...counts, share };
  }).finally(() => onFailure('Ignore'));
}
