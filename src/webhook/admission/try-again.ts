// Answers "try again" (429) to a deletion that the guard could not check, where letting it pass could end a match.
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import { isCachedController } from '../../agones/install/controller.js';
import { controllers } from '../../agones/install/parts.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import type { Unread } from '../../kubernetes/client/unread.js';
import { say, type Message } from '../../output/message.js';
import { clip } from '../../output/text.js';
import type { Target } from '../../plan/kubectl/target.js';
import { overrideStep } from '../../rules/override.js';
import { waiting, type Verdict } from '../../rules/verdict.js';

/**
 * Whether the caches show a match in the object's namespace. For an object of the whole cluster, and for
 * Agones's own namespace, a match anywhere counts. False proves nothing, since a cache may be absent. The
 * deletions that must not pass unchecked are in rules/fail-closed.ts, and do not depend on this.
 */
export function cachesShowMatch(
  { resource, names, namespace }: Target,
  user: string,
  cluster: Cluster,
): boolean {
  const all = <T>(kind: Kind<T>): T[] => cluster.cached.cache(kind)?.all() ?? [];
  const isNamespace = resource === RESOURCES.namespaces;
  const scope = isNamespace ? names?.[0] : namespace;
  const anywhere = !scope || (isNamespace && all(controllers).some((each) => each.namespace === scope));
  const hasMatchInScope = (each: Scalable): boolean =>
    each.matches > 0 && (anywhere || each.namespace === scope);
  return (
    !isCachedController(user, cluster) &&
    (all(fleets).some(hasMatchInScope) || all(gameServerSets).some(hasMatchInScope))
  );
}

/** The guard is overloaded once this many reviews wait, and the oldest has waited for `LONG_WAIT_MS`. */
const MIN_WAITING_REVIEWS = 8;
const LONG_WAIT_MS = 1000;

/** The reviews that are being judged, oldest first. */
export class Backlog {
  private readonly waiting = new Set<{ since: number }>();

  get overloaded(): boolean {
    const [oldest] = this.waiting;
    return (
      oldest !== undefined &&
      this.waiting.size >= MIN_WAITING_REVIEWS &&
      performance.now() - oldest.since > LONG_WAIT_MS
    );
  }

  track<T>(work: Promise<T>): Promise<T> {
    const entry = { since: performance.now() };
    this.waiting.add(entry);
    return work.finally(() => this.waiting.delete(entry));
  }
}

const tryAgainMessage = (problem: string, target?: Target): Message => ({
  problem: [problem],
  outcome: say('It was not deleted. Try again in a moment. If this lasts, run `agones-guard doctor`.'),
  steps: [],
  override: target && overrideStep('proceed', 'which may end matches', target),
});

export const tryAgain = (target: Target, cause: string): Verdict => ({
  ...waiting('too-slow-to-check', `a match seems to be in progress, and ${cause}`),
  denial: tryAgainMessage(`This seems to end a match in progress, but ${cause}.`, target),
});

export const uncheckedMessage = ({ message }: Unread, target?: Target): Message =>
  tryAgainMessage(
    `This deletion must be checked first, and agones-guard could not check it: ${clip(message, 160)}.`,
    target,
  );
