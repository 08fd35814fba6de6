// The state of a running teardown, and the reads and writes that its actions share.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Autoscaler } from '../../agones/autoscalers.js';
import type { Fleet, GameServerSet } from '../../agones/fleets.js';
import type { Games } from '../../agones/games.js';
import type { ServerWatch } from '../../agones/servers/server-watch.js';
import type { Resource } from '../../kubernetes/client/call.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import {
  inParallel,
  landed,
  type ObjectId,
  type ObjectWriter,
  type WriteCondition,
  type Written,
} from '../../kubernetes/client/writer.js';
import { after, noDeadline, timeLeft, type Deadline } from '../../deadline.js';
import { infoOf, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import type { Target } from '../../plan/kubectl/target.js';
import type { ClusterChoice } from '../../output/command.js';
import type { Journal } from '../journal.js';
import type { Progress } from '../progress.js';

/** The objects that decide how many servers the games have. */
export interface Owners {
  autoscalers: Autoscaler[];
  fleets: Fleet[];
  sets: GameServerSet[];
}

export interface Run {
  /** The games as they were when the user agreed. */
  games: Games;
  /** Reads the cluster anew. It throws if that now holds something that the user did not agree to remove. */
  readOwners(): Promise<Owners>;
  /** Throws if Flux or Argo CD would put one of these back. */
  checkOwners(objects: ObjectInfo[]): Promise<void>;
  servers: ServerWatch;
  live: LiveReader;
  writer: ObjectWriter;
  journal: Journal;
  progress: Progress;
  signal: AbortSignal;
  /** The end of the wait for matches. */
  deadline: Deadline;
  endMatches: boolean;
  /** The UIDs of the servers that were still there at the deadline. */
  serversAtDeadline?: Set<string | undefined>;
  target: ClusterChoice;
}

export class TimedOut extends Error {
  /** `advice` is set if another run would only time out again, and says what to do instead. */
  constructor(
    message: string,
    readonly advice?: string[],
  ) {
    super(message);
  }
}

/** Deletions may take this long, even once the time for matches is up. */
export const DELETION_MS = 5 * 60_000;

export function throwIfOverdue({ deadline }: Run, cause: string): void {
  if (timeLeft(deadline + DELETION_MS) === 0) throw new TimedOut(cause);
}

const MAX_TRIES = 50;

export const nextPoll = ({ signal }: Run): Promise<true> => sleep(200, true, { signal });

/** On a conflict, reads the object and tries again, unless it has been replaced or has a new owner. */
export function writeEach<T extends ObjectInfo & { operator?: string }>(
  run: Run,
  kind: Kind<T>,
  objects: T[],
  write: (object: T) => Promise<Written | undefined>,
): Promise<void> {
  const identity = (object?: T): string => JSON.stringify([object?.uid, object?.owner, object?.operator]);
  return inParallel(objects, async (first) => {
    let object: T | undefined = first;
    for (let tries = 1; object && identity(object) === identity(first) && !object.deleting; tries++) {
      if ((await write(object)) !== 'changed') return;
      if (tries === MAX_TRIES) throw new Error(`${kind.resource.plural} ${first.name} keeps changing`);
      object = await run.live.get(kind, noDeadline(), first.name, first.namespace || undefined);
    }
  });
}

export async function deleteOne(
  run: Run,
  resource: Resource,
  object: ObjectId,
  condition: WriteCondition,
  verb = 'deleted',
): Promise<Written> {
  const { journal, writer, signal } = run;
  signal.throwIfAborted();
  const written = await journal.trackDeletion(resource, object, writer.delete(resource, object, condition));
  if (landed(written)) journal.deleted(verb, resource, object);
  if (written === 'gone') journal.setUndo(resource, object);
  return written;
}

/** `firstPage` is enough to tell whether any object is left. */
export async function readTarget({ live }: Run, target: Target, firstPage = false): Promise<ObjectInfo[]> {
  const { resource, names, namespace, labelSelector, fieldSelector } = target;
  const selectors = { ...(labelSelector && { labelSelector }), ...(fieldSelector && { fieldSelector }) };
  const kind: Kind<ObjectInfo> = {
    resource,
    selectors,
    metadataOnly: true,
    parse: (raw) => infoOf(raw.metadata),
  };
  if (!names)
    return firstPage
      ? (await live.page(kind, noDeadline(), namespace)).items
      : live.all(kind, noDeadline(), namespace);
  const found = await Promise.all(names.map((name) => live.get(kind, noDeadline(), name, namespace)));
  return found.filter((object) => object !== undefined);
}

export async function untilGone(
  run: Run,
  { resource }: Target,
  left: () => Promise<ObjectInfo[]>,
): Promise<void> {
  const giveUp = Math.max(run.deadline, after(DELETION_MS));
  for (let object; (object = (await left())[0]); await nextPoll(run)) {
    if (timeLeft(giveUp) === 0)
      throw new TimedOut(
        `${resource.plural} ${object.name} is still there; \`agones-guard doctor\` looks for the cause`,
      );
  }
}
