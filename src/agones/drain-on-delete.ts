// Whether deleting these Fleets would let their matches finish. That needs the guard's `releases` webhook,
// which keeps a deleted Fleet's sets, and the admission policy that keeps matches from the garbage collector.
import { groupBy } from '../collections.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import { metadataOf } from '../kubernetes/client/kind.js';
import { guardConfigurations, selects } from '../kubernetes/guard/configuration.js';
import { policyBindings } from '../kubernetes/guard/policies.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import type { Deadline } from '../deadline.js';
import { GUARD, MATCH_POLICY, RELEASE_WEBHOOK } from '../names.js';
import { hasOneServer, type Fleet, type GameServerSet } from './fleets.js';
import { namespacesOf } from './games.js';

/** The kinds that `drainsOnDelete` gets by name. For Fleets in several namespaces, it also lists the namespaces. */
export const DRAIN_ON_DELETE_KINDS = [guardConfigurations, policyBindings, namespaces];

/** Whether deleting the Fleet could be denied, or end a match. A server has its set's template, which may be older. */
export function mustBeScaled(fleet: Fleet, sets: GameServerSet[]): boolean {
  const own = sets.filter(
    (set) => set.fleet === fleet.name && set.namespace === fleet.namespace && set.servers > 0,
  );
  return (
    fleet.locked ||
    [fleet, ...own].some(
      ({ templateAllowsDeletion, mounts }) =>
        templateAllowsDeletion || (mounts.length > 0 && hasOneServer(fleet)),
    )
  );
}

/** True only where live reads show it. A failed read gives false, since scaling to 0 is safe either way. */
export async function drainsOnDelete(
  fleets: Fleet[],
  live: LiveReader,
  deadline: Deadline,
  sets: GameServerSet[],
): Promise<boolean> {
  // Grouped first, since a namespace's denial asks this of every Fleet and every set.
  const setsByFleet = groupBy(sets, (set) => set.fleet);
  if (fleets.some((fleet) => mustBeScaled(fleet, setsByFleet.get(fleet.name) ?? []))) return false;
  return releasesSetsIn(namespacesOf(fleets), live, deadline).catch(() => false);
}

async function releasesSetsIn(names: string[], live: LiveReader, deadline: Deadline): Promise<boolean> {
  const [first] = names;
  if (!first) return false;
  const [configuration, binding, found] = await Promise.all([
    live.get(guardConfigurations, deadline, GUARD),
    live.get(policyBindings, deadline, MATCH_POLICY),
    names.length > 1
      ? live.all(metadataOf(namespaces), deadline)
      : Promise.all([live.get(namespaces, deadline, first)]),
  ]);
  const release = configuration?.webhooks.find(({ name }) => name === RELEASE_WEBHOOK);
  if (!release || !binding) return false;
  return names.every((name) => {
    const namespace = found.find((each) => each?.name === name);
    if (!namespace || namespace.override.set) return false;
    return selects(release.namespaceSelector, namespace.labels);
  });
}
