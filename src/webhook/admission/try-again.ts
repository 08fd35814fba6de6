// A slow or failing API server is no reason to let a match go.
import { fleets, releasedSets, type Scalable } from '../../agones/fleets.js';
import { isCachedController } from '../../agones/install/controller.js';
import { controllers } from '../../agones/install/parts.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import type { Cluster } from '../../kubernetes/client/reader.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { ALLOW_DELETION } from '../../names.js';
import { say } from '../../output/message.js';
import { setOverride } from '../../plan/kubectl/commands.js';
import type { Target } from '../../plan/kubectl/target.js';
import { waiting, type Verdict } from '../../rules/verdict.js';

/**
 * Whether the caches show a match in the object's namespace. For an object of the whole cluster, and for
 * Agones's own namespace, a match anywhere counts.
 */
export function seemsToEndMatch(
  { resource, names, namespace }: Target,
  user: string,
  cluster: Cluster,
): boolean {
  const all = <T>(kind: Kind<T>): T[] => cluster.cached.cache(kind)?.all() ?? [];
  const isNamespace = resource === RESOURCES.namespaces;
  const home = isNamespace ? names?.[0] : namespace;
  const anywhere = !home || (isNamespace && all(controllers).some((each) => each.namespace === home));
  const isPlayed = (each: Scalable): boolean => each.matches > 0 && (anywhere || each.namespace === home);
  return (
    !isCachedController(user, cluster) && (all(fleets).some(isPlayed) || all(releasedSets).some(isPlayed))
  );
}

/** One slow review is no overload, so it takes this many. */
const CROWD = 8;
const LONG_WAIT_MS = 1000;

/** The reviews that are being judged, oldest first. */
export class Backlog {
  private readonly waiting = new Set<{ since: number }>();

  get overloaded(): boolean {
    const [oldest] = this.waiting;
    return (
      oldest !== undefined && this.waiting.size >= CROWD && performance.now() - oldest.since > LONG_WAIT_MS
    );
  }

  track<T>(work: Promise<T>): Promise<T> {
    const entry = { since: performance.now() };
    this.waiting.add(entry);
    return work.finally(() => this.waiting.delete(entry));
  }
}

export const tryAgain = (target: Target, cause: string): Verdict => ({
  ...waiting('too-slow-to-check', `a match seems to be in progress, and ${cause}`),
  denial: {
    problem: [`This seems to end a match in progress, but ${cause}.`],
    outcome: say('Nothing was deleted. Try again in a moment.'),
    steps: [],
    override: {
      text: ['To proceed anyway, which may end matches, set the override:'],
      commands: [setOverride(target, ALLOW_DELETION)],
    },
  },
});
