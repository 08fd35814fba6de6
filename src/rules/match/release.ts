// A Fleet's deletion reaches its matches only through the garbage collector. When that comes for one of the
// Fleet's sets, the guard takes the set's owner away and scales it to 0, and Agones drains it like any other.
import { fleets, gameServerSets, RELEASE, type GameServerSet } from '../../agones/fleets.js';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import type { Metadata } from '../../kubernetes/client/metadata.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { landed } from '../../kubernetes/client/writer.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { notDeleted } from '../../output/message.js';
import type { Context } from '../rule.js';
import { allow, overridden, unchecked, waiting, type Verdict } from '../verdict.js';

const fleetMetadata: Kind<Metadata> = {
  resource: fleets.resource,
  metadataOnly: true,
  parse: ({ metadata }: RawObject) => metadata,
};

/** The garbage collector retries by itself, so after a transient failure it is told to wait, and the set stays. */
export async function judgeGarbageCollection(set: GameServerSet, context: Context): Promise<Verdict> {
  if (!context.enforces) return allow('by-kubernetes', 'the writer is the garbage collector');
  const verdict = await attempt(releaseIfFleetDeleted(set, context));
  if (!isUnread(verdict)) return verdict;
  return verdict.transient
    ? waiting('too-slow-to-check', verdict.message)
    : unchecked('the deletion', verdict);
}

/** Anyone who reaches the guard's port can send a review, so only the set's name is taken from the caller. */
export async function releaseIfFleetDeleted(
  { name, namespace }: GameServerSet,
  context: Pick<Context, 'cluster' | 'deadline' | 'writer'>,
): Promise<Verdict> {
  const { cluster, deadline, writer } = context;
  const [set, ownNamespace] = await Promise.all([
    cluster.live.get(gameServerSets, deadline, name, namespace),
    cluster.live.get(namespaces, deadline, namespace),
  ]);
  if (!set || set.deleting || !ownNamespace || ownNamespace.deleting)
    return allow('being-deleted', 'the set or its namespace is already being deleted');
  if (ownNamespace.override.set || set.templateAllowsDeletion)
    return overridden('override', `the namespace or the template has the override ${ALLOW_DELETION}`);
  // The API server may send the same deletion again, after the set has been patched.
  if (set.released) return waiting('already-released', 'the set is draining, and goes once it is empty');
  if (set.replicas + set.servers === 0) return allow('no-match', 'the set has no server, and wants none');
  if (!(await hasLostItsFleet(set, context))) return allow('not-cascaded', 'no deleted Fleet owns the set');

  const released = waiting('released', `Fleet ${set.fleet ?? ''} was deleted, so its set is left to drain`);
  if (!writer) return released;
  const written = await attempt(writer.patch(gameServerSets.resource, set, 'unchanged', RELEASE, deadline));
  if (isUnread(written)) {
    const reason = `the set could not be released: ${written.message}`;
    const failed = { ...unchecked('the deletion', written), code: 'release-failed', reason };
    const mustRetry = set.matches > 0 || written.transient;
    return mustRetry
      ? { ...failed, denial: { problem: [`${reason}.`], outcome: notDeleted('GameServerSet'), steps: [] } }
      : failed;
  }
  return landed(written) ? released : waiting('set-changed', 'the set has just changed');
}

async function hasLostItsFleet(
  { owners, namespace }: GameServerSet,
  { cluster, deadline }: Pick<Context, 'cluster' | 'deadline'>,
): Promise<boolean> {
  const [owner, ...others] = owners;
  if (owner?.kind !== 'Fleet' || others.length > 0) return false;
  const fleet = await cluster.live.get(fleetMetadata, deadline, owner.name, namespace);
  // A Fleet that only waits for another finalizer still owns its sets, and may be about to orphan them.
  const cascades = Boolean(fleet?.deletionTimestamp && fleet.finalizers?.includes('foregroundDeletion'));
  return fleet?.uid !== owner.uid || cascades;
}
