// Whether deleting these Fleets would let their matches finish. That takes the guard's release and its policy.
import type { LiveReader } from '../kubernetes/client/reader.js';
import { metadataOf } from '../kubernetes/client/kind.js';
import { guardConfigurations, selects } from '../kubernetes/guard/configuration.js';
import { policyBindings } from '../kubernetes/guard/policies.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import type { Deadline } from '../deadline.js';
import { GUARD, MATCH_POLICY, RELEASE_WEBHOOK } from '../names.js';
import { mayHostWorld, type Fleet } from './fleets.js';
import { namespacesOf } from './games.js';

/** What it reads by name. For Fleets in several namespaces, it also lists the namespaces. */
export const DRAIN_ON_DELETE_KINDS = [guardConfigurations, policyBindings, namespaces];

/** True only where live reads show it. A failed read gives false, since scaling to 0 is safe either way. */
export const drainsOnDelete = (fleets: Fleet[], live: LiveReader, deadline: Deadline): Promise<boolean> =>
  isShown(fleets, live, deadline).catch(() => false);

async function isShown(fleets: Fleet[], live: LiveReader, deadline: Deadline): Promise<boolean> {
  const names = namespacesOf(fleets);
  const [first] = names;
  const mustBeScaled = (fleet: Fleet): boolean =>
    fleet.locked || fleet.templateAllowsDeletion || mayHostWorld(fleet);
  if (!first || fleets.some(mustBeScaled)) return false;
  const [configuration, binding, homes] = await Promise.all([
    live.get(guardConfigurations, deadline, GUARD),
    live.get(policyBindings, deadline, MATCH_POLICY),
    names.length > 1
      ? live.all(metadataOf(namespaces), deadline)
      : Promise.all([live.get(namespaces, deadline, first)]),
  ]);
  const release = configuration?.webhooks.find(({ name }) => name === RELEASE_WEBHOOK);
  if (!release || !binding) return false;
  return names.every((name) => {
    const home = homes.find((each) => each?.name === name);
    if (!home || home.override.set) return false;
    return selects(release.namespaceSelector, home.labels);
  });
}
